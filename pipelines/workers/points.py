"""The files in which the join keeps a catalog's projected patches. Tasks map them instead of loading them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class PointFiles:
    """A crop's patches are consecutive points. Products that share a crop share its points; the first owns them."""

    folder: Path

    def save(self, **arrays: Tensor) -> None:
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array.cpu().numpy())

    def load(self, name: str) -> Tensor:
        """`vectors`, `owners`, `patches` and `cells` have a row a point; `starts` and `counts` one a crop."""
        with warnings.catch_warnings(action="ignore"):  # torch warns that a read-only map cannot be written.
            return torch.from_numpy(np.load(self.folder / f"{name}.npy", mmap_mode="r"))

    @cached_property
    def crops(self) -> pa.Table:
        """The crops table in order of product, with the numbers `product` and `crop`."""
        return pq.ParquetFile(self.folder / "crops.parquet").read()

    @cached_property
    def first_rows(self) -> NDArray[np.int64]:
        """For each crop, its owner's row in `crops`."""
        return np.unique(self.crops["crop"].to_numpy(), return_index=True)[1]

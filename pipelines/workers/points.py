"""The files in which the join keeps a catalog's projected patches. Tasks map them instead of loading them."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from attr_core.ranking import patch_table
from pipelines.product_finder import Product, products_of
from pipelines.workspace.files import Place, atomic, on_disk, open_parquet


@dataclass(frozen=True)
class Points:
    """One extractor's. A crop's patches are consecutive points, and products that share a crop share its points."""

    folder: Place

    def save(self, **arrays: Tensor) -> None:
        for name, array in arrays.items():
            with atomic(self.folder / f"{name}.npy") as partial, partial.open("wb") as file:
                np.save(file, array.cpu().numpy())

    def load(self, name: str) -> Tensor:
        """`vectors`, `styles` and `patches` have a row a point, and `starts` and `counts` one a crop.

        `cells` has one for each point in the join. In a large catalog those are only the first.
        """
        with warnings.catch_warnings(action="ignore"):  # torch warns that a read-only map cannot be written.
            return torch.from_numpy(np.load(on_disk(self.folder / f"{name}.npy"), mmap_mode="r"))

    def table(self, crops: Tensor | slice) -> Tensor:
        """The points of each of these crops."""
        return patch_table(self.load("starts")[crops], self.load("counts")[crops])

    def crops_of(self, points: Tensor) -> NDArray[np.int64]:
        return np.searchsorted(self.load("starts").numpy(), points.numpy(), side="right") - 1

    @property
    def space_id(self) -> str:
        return on_disk(self.folder / "space_id").read_text()


@dataclass(frozen=True)
class Joined:
    """The catalog's crops, and a folder of `Points` for each extractor."""

    folder: Place

    def points(self, extractor: int) -> Points:
        return Points(self.folder / str(extractor))

    @cached_property
    def crops(self) -> pa.Table:
        """The crops table in order of product, with the numbers `product` and `crop`."""
        return open_parquet(on_disk(self.folder / "crops.parquet")).read()

    @cached_property
    def first_rows(self) -> NDArray[np.int64]:
        """For each crop, its first row in `crops`."""
        return np.unique(self.crops["crop"].to_numpy(), return_index=True)[1]

    @cached_property
    def keys(self) -> list[str]:
        """For each crop, the key of its descriptors."""
        keys: list[str] = self.crops["key"].take(self.first_rows).to_pylist()
        return keys

    @cached_property
    def product_rows(self) -> NDArray[np.int64]:
        """For each product, its first row in `crops`."""
        return np.unique(self.crops["product"].to_numpy(), return_index=True)[1]

    @cached_property
    def product_styles(self) -> NDArray[np.int64]:
        points = self.points(0)
        of_crops = points.load("styles")[points.load("starts")].numpy()
        return np.asarray(of_crops[self.crops["crop"].to_numpy()[self.product_rows]])

    @cached_property
    def products(self) -> list[Product]:
        """By number."""
        return products_of(self.crops.take(self.product_rows))

    @cached_property
    def one_of_each_style(self) -> NDArray[np.int64]:
        """As product numbers."""
        return np.unique(self.product_styles, return_index=True)[1]

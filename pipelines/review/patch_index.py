"""The whole catalog's patches in one space, ready to be ranked."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.ops import box_iou

from attr_core.grids import patch_boxes, patch_in_photo
from attr_core.ranking import attribute_distances, coverage, nearest_crops
from attr_core.space import distance
from pipelines.database.connection import Row
from pipelines.errors import PinstripeError
from pipelines.product_finder import key_of
from pipelines.workers.descriptors import load_space, projected_patches
from pipelines.workspace.layout import Workspace
from pipelines.workspace.spaces import Origin

OUTLINES = 3
# A patch is outlined if it is no further than this many times the best one's distance.
NEARLY_BEST = 1.05

Rows = NDArray[np.int64]


class PatchIndex:
    """A row is one of `crops`: a product's photo. A product's rows are consecutive."""

    def __init__(self, workspace: Workspace, space_id: str, crops: Sequence[Row]) -> None:
        self.space_id, self.origin = space_id, Origin.of(workspace, space_id)
        keys = [crop["key"] for crop in crops]
        space = load_space(workspace, space_id)
        self._patches = projected_patches(self.origin.cache(workspace), self.origin.number, keys, space)
        place_of = {key: place for place, key in enumerate(self._patches.keys)}
        self.crops = [crop for crop in crops if crop["key"] in place_of]
        if not self.crops:
            raise PinstripeError("No photo has been described with this attribute's model. Run the feeds again.")
        self.dimensions = space.projection.shape[1]
        self._places = torch.tensor([place_of[crop["key"]] for crop in self.crops])
        self._boxes, self._kind = patch_boxes(self.origin.extractor.grids), self.origin.extractor.distance
        owners = list(map(key_of, self.crops))
        number_of = {product: number for number, product in enumerate(dict.fromkeys(owners))}
        self.products, self.owners = list(number_of), np.array([number_of[product] for product in owners])
        self._row_of = {(*owners[row], crop["photo_hash"]): row for row, crop in enumerate(self.crops)}

    def row_of(self, photo: Row) -> int | None:
        return self._row_of.get((*key_of(photo), photo["photo_hash"]))

    def measure(self, queries: Tensor) -> tuple[NDArray[np.float64], Rows]:
        """Each row's distance, and each product's best row, nearest first."""
        of_crops = attribute_distances(self._patches.vectors, self._patches.counts, [queries], self._kind)
        distances = of_crops[self._places, 0].double().numpy().round(6)
        best = nearest_crops(distances, self.owners)
        return distances, best[distances[best].argsort(kind="stable")]

    def coverage(self, rows: Rows, queries: Tensor, threshold: float) -> list[float]:
        places = self._places[rows]
        shares = coverage(self._patches.vectors[places], self._patches.counts[places], queries, self._kind, threshold)
        return [round(share, 6) for share in shares.tolist()]

    def _patch_distances(self, rows: Rows, queries: Tensor) -> Tensor:
        places = self._places[rows]
        found = distance(self._patches.vectors[places] @ queries.T).mean(2)
        return found.masked_fill(torch.arange(found.shape[1]) >= self._patches.counts[places, None], torch.inf)

    def outlines(self, rows: Rows, queries: Tensor) -> list[list[list[float]]]:
        """The boxes of the patches that match best in each row, as fractions of its crop."""
        found = self._patch_distances(rows, queries)
        best, places = found.topk(min(OUTLINES, found.shape[1]), largest=False)
        numbers = self._patches.numbers[self._places[rows]].gather(1, places)
        shown = numbers.masked_fill(best > NEARLY_BEST * best[:, :1], -1).tolist()
        rounded = np.round(self._boxes, 3).tolist()
        return [[rounded[number] for number in each if number >= 0] for each in shown]

    def patch_nearest(self, row: int, queries: Tensor) -> Row:
        return self._patch(row, int(self._patch_distances(np.array([row]), queries).argmin()))

    def patch_under(self, row: int, box: Sequence[float]) -> Row | None:
        """The described patch that fits a box in the photo best, if any touches it."""
        numbers = self._patches.numbers[self._places[row]].tolist()
        boxes = [patch_in_photo(self.crops[row]["crop"], self._boxes[number]) for number in numbers]
        overlaps = box_iou(torch.tensor([box], dtype=torch.float32), torch.tensor(boxes))[0]
        return self._patch(row, int(overlaps.argmax())) if overlaps.max() > 0 else None

    def _patch(self, row: int, place: int) -> Row:
        crop, at = self.crops[row], (self._places[row], place)
        box = patch_in_photo(crop["crop"], self._boxes[int(self._patches.numbers[at])])
        return {name: crop[name] for name in ("merchant", "product_id", "photo_hash", "crop")} | {
            "box": [round(edge, 6) for edge in box],
            "vector": self._patches.vectors[at].double().numpy().round(6).tolist(),
        }

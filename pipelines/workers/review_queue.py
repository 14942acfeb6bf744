"""The task that turns ranked clusters into the review queue's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from torch import Tensor

from attr_core.candidates import merit_of, review_order, suggest_threshold
from attr_core.grids import patch_in_photo
from attr_core.labels import Labels, category_levels, novelty, suggest_name, words_of
from attr_core.ranking import coverage, nearest_crops
from pipelines.settings import ProposeSettings
from pipelines.tables import CORNERS, TABLES
from pipelines.workers.points import PointFiles
from pipelines.workers.propose import load_clusters, load_distances
from pipelines.workspace.files import fingerprint
from pipelines.workspace.state import read_tables

NEAREST_PRODUCTS = 256


@dataclass(frozen=True)
class _Ranked:
    """A cluster, with each product's distance to it and the row of the crops table that gave that distance."""

    examples: Tensor
    patches: int
    distances: NDArray[np.float64]
    rows: NDArray[np.int64]
    threshold: float
    novelty: float
    closest_label: str | None

    @property
    def members(self) -> NDArray[np.bool_]:
        return self.distances <= self.threshold


def write_queue(
    device: torch.device, points: Path, products: Sequence[Path], settings: ProposeSettings, scratch: Path, output: Path
) -> tuple[int, dict[str, int]]:
    """Returns the number of candidates, and the drops."""
    files = PointFiles(points)
    labels, words = _catalog_text(files.crops, products)
    ranked = _rank_products(files, scratch, labels)
    new = [each for each in ranked if 1 - each.novelty <= settings.max_label_correlation]
    recurring = [each for each in new if each.members.sum() >= settings.min_products]
    order = []
    if recurring:
        merit = np.array([merit_of(each.novelty, each.patches) for each in recurring])
        order = review_order(merit, np.stack([each.members for each in recurring]))
    queue = [recurring[index] for index in order[: settings.max_candidates]]
    if queue:
        _write_tables(queue, files, words, device, output)
    return len(queue), {
        "known_label": len(ranked) - len(new),
        "too_few_members": len(new) - len(recurring),
        "same_members": len(recurring) - len(order),
        "beyond_queue": len(order) - len(queue),
    }


def _catalog_text(crops: pa.Table, products: Sequence[Path]) -> tuple[Labels, Labels]:
    """The labels and the words of the products that have crops, by product number."""
    rows = {(row["merchant"], row["product_id"]): row for row in read_tables(products).to_pylist()}
    keys = dict.fromkeys(zip(crops["merchant"].to_pylist(), crops["product_id"].to_pylist(), strict=True))
    described = [rows[key] for key in keys]
    return (
        Labels.of(
            [[*row["tags"], *(x for each in row["categories"] for x in category_levels(each))] for row in described]
        ),
        Labels.of([words_of(" ".join([row["title"], row["description"], *row["tags"]])) for row in described]),
    )


def _rank_products(files: PointFiles, scratch: Path, labels: Labels) -> list[_Ranked]:
    crops, products = (files.crops[name].to_numpy() for name in ("crop", "product"))
    clusters = (load_clusters(scratch, name) for name in ("examples", "owners"))
    ranked = []
    for examples, owners, to_crops in zip(*clusters, load_distances(scratch).T.numpy(), strict=True):
        rows = nearest_crops(to_crops[crops], products)
        distances = to_crops[crops[rows]].astype(np.float64).round(6)
        threshold = suggest_threshold(distances, np.isin(products[rows], owners))
        ranked.append(_Ranked(examples, len(owners), distances, rows, threshold, *novelty(labels, distances)))
    return ranked


def _write_tables(
    queue: Sequence[_Ranked], files: PointFiles, words: Labels, device: torch.device, output: Path
) -> None:
    candidates, patches, matches = [], [], []
    space_id = (files.folder / "space_id").read_text()
    for rank, each in enumerate(queue):
        examples = _example_rows(each.examples, files)
        candidate_id = fingerprint(sorted([row["photo_hash"], *(row[c] for c in CORNERS)] for row in examples))[:16]
        patches += [row | {"candidate_id": candidate_id} for row in examples]
        matches.append(_matches(candidate_id, each, files, device))
        candidates.append(
            {
                "candidate_id": candidate_id,
                "rank": rank,
                "suggested_name": suggest_name(words, each.members) or f"look {candidate_id[:6]}",
                "suggested_threshold": each.threshold,
                "novelty": round(each.novelty, 6),
                "closest_label": each.closest_label,
                "members": int(each.members.sum()),
                "space_id": space_id,
            }
        )
    for name, rows in (("candidates", candidates), ("candidate_patches", patches)):
        pq.write_table(pa.Table.from_pylist(rows, TABLES[name]), output / f"{name}.parquet")
    pq.write_table(pa.concat_tables(matches), output / "candidate_matches.parquet")


def _example_rows(examples: Tensor, files: PointFiles) -> list[dict[str, Any]]:
    crops = np.searchsorted(files.load("starts").numpy(), examples.numpy(), side="right") - 1
    rows: list[dict[str, Any]] = files.crops.take(files.first_rows[crops]).to_pylist()
    for row, patch in zip(rows, files.load("patches")[examples].tolist(), strict=True):
        crop = [row[corner] for corner in CORNERS]
        for corner, outer, inner in zip(CORNERS, crop, patch_in_photo(crop, patch), strict=True):
            row[f"crop_{corner}"], row[corner] = outer, round(inner, 6)
    return rows


def _matches(candidate_id: str, ranked: _Ranked, files: PointFiles, device: torch.device) -> pa.Table:
    nearest = ranked.distances.argsort(kind="stable")[: max(NEAREST_PRODUCTS, int(ranked.members.sum()))]
    rows, vectors = files.crops.take(ranked.rows[nearest]), files.load("vectors")
    crops = torch.tensor(rows["crop"].to_numpy())
    examples = vectors[ranked.examples].to(device, torch.float32)
    shares = coverage(vectors, files.load("starts")[crops], files.load("counts")[crops], examples, ranked.threshold)
    columns = {name: rows[name] for name in ("merchant", "product_id", "photo_hash")} | {
        "candidate_id": [candidate_id] * len(rows),
        "distance": ranked.distances[nearest],
        "coverage": shares.double().numpy().round(6),
        "is_member": ranked.members[nearest],
    }
    return pa.table(columns, TABLES["candidate_matches"])

"""The review queue as its three tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from attr_core.candidates import Reach
from attr_core.grids import Distance, Grids, patch_boxes, patch_in_photo
from attr_core.ranking import coverage
from pipelines.tables import CORNERS, TABLES
from pipelines.workers.jobs import Crowd, Look, Queueing
from pipelines.workers.points import Joined, Points
from pipelines.workspace.files import fingerprint, write_parquet

NEAREST_PRODUCTS = 256


@dataclass
class Candidate:
    """`rows` has, for each of its nearest products, the row of the crops table that gave its distance."""

    look: Look
    reach: Reach
    rows: NDArray[np.int64]
    novelty: float
    closest_label: str | None
    names: Sequence[str] = ()
    clarity: float = 1
    of_the_product: bool = True
    crowd: Crowd | None = None


def write_tables(queue: Sequence[Candidate], joined: Joined, job: Queueing, device: torch.device) -> None:
    candidates, patches, matches = [], [], []
    for rank, each in enumerate(queue):
        points, extractor = joined.points(each.look.extractor), job.settings.describe.extractors[each.look.extractor]
        examples = _example_rows(torch.tensor(each.look.examples), joined, points, extractor.grids)
        candidate_id = fingerprint(sorted([row["photo_hash"], *(row[c] for c in CORNERS)] for row in examples))[:16]
        patches += [row | {"candidate_id": candidate_id} for row in examples]
        matches.append(_matches(candidate_id, each, joined, points, extractor.distance, device))
        candidates.append(
            {
                "candidate_id": candidate_id,
                "rank": rank,
                "suggested_name": each.names[0] if each.names else f"look {candidate_id[:6]}",
                "alternative_names": each.names[1:],
                "suggested_threshold": each.reach.threshold,
                "novelty": round(each.novelty, 6),
                "closest_label": each.closest_label,
                "members": int(each.reach.members.sum()),
                "extractor": str(extractor),
                "space_id": points.space_id,
                "crowd_baskets": each.crowd and each.crowd.baskets,
                "crowd_support": each.crowd and each.crowd.support,
            }
        )
    for name, rows in (("candidates", candidates), ("candidate_patches", patches)):
        write_parquet(pa.Table.from_pylist(rows, TABLES[name]), job.output / f"{name}.parquet")
    write_parquet(pa.concat_tables(matches), job.output / "candidate_matches.parquet")


def _example_rows(examples: Tensor, joined: Joined, points: Points, grids: Grids) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = joined.crops.take(joined.first_rows[points.crops_of(examples)]).to_pylist()
    boxes = patch_boxes(grids)
    for row, patch in zip(rows, points.load("patches")[examples].tolist(), strict=True):
        crop = [row[corner] for corner in CORNERS]
        for corner, outer, inner in zip(CORNERS, crop, patch_in_photo(crop, boxes[patch]), strict=True):
            row[f"crop_{corner}"], row[corner] = outer, round(inner, 6)
    return rows


def _matches(
    candidate_id: str, candidate: Candidate, joined: Joined, points: Points, kind: Distance, device: torch.device
) -> pa.Table:
    reach = candidate.reach
    rows, vectors = joined.crops.take(candidate.rows), points.load("vectors")
    crops = torch.tensor(rows["crop"].to_numpy())
    examples = vectors[candidate.look.examples].to(device, torch.float32)
    shares = coverage(vectors[points.table(crops)], points.load("counts")[crops], examples, kind, reach.threshold)
    columns = {name: rows[name] for name in ("merchant", "product_id", "photo_hash")} | {
        "candidate_id": [candidate_id] * len(rows),
        "distance": reach.distances,
        "coverage": shares.double().numpy().round(6),
        "is_member": reach.members[reach.nearest],
    }
    return pa.table(columns, TABLES["candidate_matches"])

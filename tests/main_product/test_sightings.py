import numpy as np
import torch

from mpd_core.boxes import map_within
from pipelines.tables import CORNERS
from pipelines.workers.jobs import Photo
from pipelines.workers.sightings import as_stored, stored_evidence
from pipelines.workspace.cache import Cache


def test_evidence_is_used_only_for_the_boxes_that_it_was_stored_with(tmp_path):
    boxes, evidence, cache = np.array([[0.1, 0.2, 0.5, 0.6], [0, 0, 1, 1]]), torch.eye(2, 3), Cache(tmp_path)
    cache.add(["a"], {"evidence": [as_stored(evidence)]} | {name: [boxes[:, n]] for n, name in enumerate(CORNERS)})
    shard = cache.locate(["a"])["a"]
    cases = ((boxes, None), (boxes, shard), (boxes[::-1], shard), (boxes[:1], shard))
    found = stored_evidence([Photo("a", own, np.ones(len(own)), False, sighting) for own, sighting in cases])
    assert {number: rows.tolist() for number, rows in found.items()} == {1: evidence.tolist()}


def test_a_map_is_cut_to_a_box():
    values = torch.arange(8.0).view(4, 2)
    assert map_within(values, torch.tensor([0.5, 0, 1, 1]), 2, 2).tolist() == [[2, 2], [6, 6]]

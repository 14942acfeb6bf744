import torch

from mpd_core.detection import Proposals, keep_proposals
from mpd_core.vocabulary import WHOLE_PHOTO


def proposals(*found):
    boxes, scores, labels = zip(*found, strict=True)
    return Proposals(torch.tensor(boxes), torch.tensor(scores), list(labels))


def test_the_whole_photo_is_proposed_when_nothing_is_detected():
    kept = keep_proposals(proposals(([0.1, 0.1, 0.5, 0.5], 0.001, "hat")), 0.02, 24)
    assert (kept.labels, kept.boxes.tolist()) == ([WHOLE_PHOTO], [[0, 0, 1, 1]])


def test_confident_small_things_do_not_crowd_out_a_large_garment():
    trinkets = [([i / 20, 0.9, i / 20 + 0.04, 0.94], 0.3, f"trinket {i}") for i in range(15)]
    kept = keep_proposals(proposals(*trinkets, ([0.3, 0.4, 0.7, 0.9], 0.12, "pants")), 0.02, 5)
    assert len(kept.labels) == 5
    assert "pants" in kept.labels


def test_repeats_and_boxes_outside_the_photo_go():
    kept = keep_proposals(
        proposals(
            ([0.1, 0.1, 0.5, 1.2], 0.5, "dress"), ([0.1, 0.12, 0.5, 1.0], 0.4, "coat"), ([1.1, 0, 1.2, 1], 0.9, "hat")
        ),
        0.02,
        24,
    )
    assert kept.labels == ["dress", WHOLE_PHOTO]
    assert kept.boxes.max() == 1

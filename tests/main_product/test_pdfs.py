import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mpd_core.evidence import CHANNELS, TOKEN_GRID, TOKEN_WIDTH, box_evidence, box_masks, split_evidence
from mpd_core.kinds import KINDS
from mpd_core.model import GalleryScorer, MainProductModel
from mpd_core.titles import TITLE_WIDTH
from mpd_core.training import LabelledGallery, LabelledPhoto, box_targets, fit_scorer, product_accuracy


def evidence_of(kinds, boxes):
    return box_evidence(torch.randn(*TOKEN_GRID, TOKEN_WIDTH), torch.rand(*TOKEN_GRID, 3), kinds, kinds.amax(-1), boxes)


def random_evidence(boxes):
    corners = torch.rand(boxes, 2, 2).sort(dim=1).values.flatten(1)
    return evidence_of(torch.rand(*TOKEN_GRID, len(KINDS)), corners)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=4))
def test_batched_galleries_do_not_leak_into_each_other(sizes):
    torch.manual_seed(sum(sizes))
    scorer, titles = GalleryScorer().eval(), torch.rand(len(sizes), CHANNELS)
    galleries = [random_evidence(size) for size in sizes]
    for together, gallery, title in zip(scorer(galleries, titles), galleries, titles, strict=True):
        torch.testing.assert_close(together, scorer([gallery], title[None])[0])


def test_a_box_is_scored_by_the_other_boxes_but_not_by_their_order():
    torch.manual_seed(0)
    scorer, gallery, title = GalleryScorer().eval(), random_evidence(9), torch.rand(1, CHANNELS)
    order, (scores,) = torch.randperm(9), scorer([gallery], title)
    torch.testing.assert_close(scorer([gallery[order]], title)[0], scores[order])
    assert not torch.allclose(scorer([gallery[:3]], title)[0], scores[:3], atol=1e-6, rtol=0)


@given(st.lists(st.floats(0, 1, width=32, allow_subnormal=False), min_size=4, max_size=4))
def test_any_box_has_a_mask_of_its_area_and_finite_evidence(edges):
    (x0, x1), (y0, y1) = sorted(edges[:2]), sorted(edges[2:])
    box = torch.tensor([[x0, y0, x1, y1]])
    assert float(box_masks(box, *TOKEN_GRID).mean()) == pytest.approx((x1 - x0) * (y1 - y0), abs=1e-5)
    evidence = evidence_of(torch.zeros(*TOKEN_GRID, len(KINDS)), box)
    assert evidence.isfinite().all()


def skirt_photo(top):
    """A skirt from height `top`, with a tight box, a loose one and one that misses."""
    boxes = torch.tensor(
        [[0.2, top, 0.8, top + 0.3], [0, 0, 1, 1], [0.2, (top + 0.35) % 0.7, 0.8, (top + 0.35) % 0.7 + 0.3]]
    )
    kinds = torch.zeros(*TOKEN_GRID, len(KINDS))
    kinds[..., KINDS.index("skirt")] = box_masks(boxes[:1], *TOKEN_GRID)[0]
    evidence = evidence_of(kinds, boxes)
    return LabelledPhoto(evidence, boxes, boxes[0], box_targets(boxes, boxes[0], paired=False))


def test_the_tight_box_fits_its_kind_best():
    tight, loose, missing = split_evidence(skirt_photo(0.2).evidence)[1][:, 0, KINDS.index("skirt")].tolist()
    assert (tight, loose, missing) == pytest.approx((1, 0.18, 0), abs=0.02)


def test_training_learns_which_box_is_main():
    torch.manual_seed(0)
    galleries = [
        LabelledGallery([skirt_photo(float(top))], torch.zeros(0, TITLE_WIDTH)) for top in 0.7 * torch.rand(280)
    ]
    model = MainProductModel()
    assert product_accuracy(model, galleries[:40]) < 0.9
    fit_scorer(model, galleries[60:], galleries[40:60], epochs=15)
    assert product_accuracy(model, galleries[:40]) == 1

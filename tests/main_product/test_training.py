from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou

from mpd_core.boxes import box_masks
from mpd_core.design import FROM_SCRATCH, Design, recipe_for
from mpd_core.edges import EdgeFitter
from mpd_core.evidence import Evidence, box_evidence
from mpd_core.fitting import HeadTargets, epochs_of, fit_edge_fitter, fit_garment_head
from mpd_core.garments import MAPS, TOKEN_GRID, TOKEN_WIDTH, GarmentHead, Garments, find_garments
from mpd_core.metrics import LabelledGallery, LabelledPhoto
from mpd_core.model import DefaultModel, Reading
from mpd_core.titles import TITLE_WIDTH
from mpd_core.training import box_targets, product_accuracy, train_epochs

SKIRT = MAPS.index("skirt")


def skirt_maps(box):
    maps = torch.zeros(*TOKEN_GRID, len(MAPS))
    maps[..., SKIRT] = box_masks(box[None], *TOKEN_GRID)[0]
    return maps


def evidence_of(skirt, boxes):
    maps = skirt_maps(skirt)
    garments = Garments(maps, skirt.expand(len(MAPS), 4), maps.amax((0, 1)), torch.ones(len(MAPS)))
    tokens, colours = torch.randn(*TOKEN_GRID, TOKEN_WIDTH), torch.rand(*TOKEN_GRID, 3)
    return box_evidence(tokens, colours, garments, maps.amax(-1), boxes)


def skirt_boxes(top):
    """A tight box around a skirt from height `top`, a loose one and one that misses."""
    miss = (top + 0.35) % 0.7
    return torch.tensor([[0.2, top, 0.8, top + 0.3], [0, 0, 1, 1], [0.2, miss, 0.8, miss + 0.3]])


@given(st.lists(st.floats(0, 1, width=32, allow_subnormal=False), min_size=4, max_size=4))
def test_any_box_has_a_mask_of_its_area_and_finite_evidence(edges):
    (x0, x1), (y0, y1) = sorted(edges[:2]), sorted(edges[2:])
    box = torch.tensor([[x0, y0, x1, y1]])
    assert float(box_masks(box, *TOKEN_GRID).mean()) == pytest.approx((x1 - x0) * (y1 - y0), abs=1e-5)
    assert evidence_of(box[0], box).isfinite().all()


def test_the_tight_box_fits_its_kind_best():
    boxes = skirt_boxes(0.2)
    fit = Evidence.of_rows(evidence_of(boxes[0], boxes)).fit
    assert fit[:, 0, SKIRT].tolist() == pytest.approx((1, 0.18, 0), abs=0.02)


def test_each_part_of_a_pair_is_a_better_target_than_one_box_around_both():
    boxes = torch.tensor([[0.1, 0.7, 0.3, 1], [0.7, 0.7, 0.9, 1], [0.1, 0.7, 0.9, 1], [0.2, 0, 0.8, 0.5]])
    assert box_targets(LabelledPhoto(boxes, boxes[:2])).tolist() == [1, 1, 0.75, 0]
    assert not box_targets(LabelledPhoto(boxes, boxes[:0])).any()


def test_the_garment_head_learns_where_a_kind_is():
    torch.manual_seed(0)
    boxes, look = [skirt_boxes(float(top))[0] for top in 0.7 * torch.rand(48)], torch.randn(TOKEN_WIDTH)
    tokens = [skirt_maps(box)[..., SKIRT, None] * look + torch.randn(*TOKEN_GRID, TOKEN_WIDTH) / 4 for box in boxes]
    head, targets = GarmentHead(), [HeadTargets(skirt_maps(box), box[None], torch.tensor([SKIRT])) for box in boxes]
    fit_garment_head(head, tokens[8:], targets[8:], epochs=20)
    for garments, box in zip(find_garments([head], torch.stack(tokens[:8])), boxes, strict=False):
        assert garments.proposals().labels == ["skirt"]
        assert box_iou(garments.proposals().boxes, box[None]) > 0.6


def test_the_edge_fitter_learns_to_tighten_a_box():
    torch.manual_seed(0)
    truth = torch.stack([skirt_boxes(float(top))[0] for top in 0.1 + 0.5 * torch.rand(30)])
    loose = truth[:, None] + 0.04 * torch.randn(30, 20, 4)
    rows, fitter = torch.cat(list(map(evidence_of, truth, loose))), EdgeFitter()
    loose, truth = loose.flatten(0, 1), truth.repeat_interleave(20, 0)
    fit_edge_fitter(fitter, loose[100:], rows[100:], truth[100:], epochs=60)
    before, after = (box_iou(each, truth[:100]).diagonal().mean() for each in (loose[:100], fitter(loose, rows)[:100]))
    assert after > before + 0.05


@pytest.mark.parametrize(("kind", "parts"), [("skirt", 1), ("set", 2)])
def test_only_a_set_has_main_boxes_of_two_families(kind, parts):
    boxes, maps = skirt_boxes(0.5)[::2], skirt_maps(skirt_boxes(0.5)[0])
    maps[..., MAPS.index("top")] = skirt_maps(boxes[1])[..., SKIRT]
    garments = Garments(maps, boxes[0].expand(len(MAPS), 4), maps.amax((0, 1)), torch.ones(len(MAPS)))
    rows = box_evidence(
        torch.randn(*TOKEN_GRID, TOKEN_WIDTH), torch.rand(*TOKEN_GRID, 3), garments, maps.amax(-1), boxes
    )
    title = torch.eye(len(MAPS))[MAPS.index(kind)]
    scores = DefaultModel().finish(torch.tensor([2.0, 1]), Reading([rows], rows[:0]), title)
    assert (scores > 0.5).sum() == parts


def test_training_learns_which_box_is_main_and_passes_over_unlabelled_photos():
    def gallery(top):
        boxes = skirt_boxes(float(top))
        read = partial(Reading, [evidence_of(boxes[0], boxes) for _ in range(3)], torch.zeros(0, TITLE_WIDTH))
        return LabelledGallery([LabelledPhoto(boxes, truth) for truth in (None, boxes[:1], None)], read)

    torch.manual_seed(0)
    galleries, model = list(map(gallery, 0.7 * torch.rand(200))), DefaultModel().eval()
    assert product_accuracy(model, galleries[:40]) < 0.9
    list(train_epochs(model, galleries[60:], galleries[40:60], replace(FROM_SCRATCH, epochs=15)))
    assert product_accuracy(model, galleries[:40]) == 1
    assert all(photo[0] > 0.5 for photo in model.score(galleries[0].read()))


def test_the_best_validated_epoch_is_kept_and_text_has_its_own_rate():
    text, rest = torch.nn.Linear(1, 1, bias=False), torch.nn.Linear(1, 1, bias=False)
    both, recipe = torch.nn.ModuleList([text, rest]), replace(recipe_for(Design("paper")), epochs=3)
    for layer in both:
        torch.nn.init.zeros_(layer.weight)
    scores = iter([0.2, 0.9, 0.5])
    list(epochs_of(both, lambda _: -(text.weight + rest.weight).sum(), 6, recipe, text, lambda: next(scores)))
    assert [text.weight.item(), rest.weight.item()] == pytest.approx([2 * 3e-6, 2 * 1e-4])

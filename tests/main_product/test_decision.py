import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mpd_core.closer_look import closer_frame, is_small, refit
from mpd_core.decision import decide
from mpd_core.garments import MAPS, Garments
from mpd_core.marks import Marks
from mpd_core.metrics import LabelledPhoto, mark, photo_is_right

LEFT, RIGHT, BOTH, COAT = [0.2, 0.8, 0.45, 1], [0.55, 0.8, 0.8, 1], [0.2, 0.8, 0.8, 1], [0.2, 0.1, 0.8, 0.7]
BOXES = torch.tensor([LEFT, RIGHT, BOTH, COAT])


def decided(*photos):
    return decide([BOXES] * len(photos), list(torch.tensor(photos)))


def chosen(*photos):
    return [mask.nonzero()[:, 0].tolist() for mask in decided(*photos).is_main]


def test_both_shoes_of_a_pair_are_main_but_not_their_outer_box_as_well():
    assert chosen([0.9, 0.8, 0.7, 0.1]) == [[0, 1]]
    assert chosen([0.7, 0.8, 0.9, 0.1]) == [[2]]
    torch.testing.assert_close(decided([0.9, 0.8, 0.7, 0.1]).main_boxes[0], BOXES[:2])


def test_a_photo_that_lacks_the_product_has_no_main_box():
    assert chosen([0.01, 0.01, 0.01, 0.9], [0.001, 0.002, 0.001, 0.003]) == [[3], []]


def test_a_doubtful_gallery_still_gets_its_best_box_but_a_hopeless_one_none():
    assert chosen([0.01, 0.01, 0.01, 0.03]) == [[3]]
    assert chosen([0, 0, 0, 1e-6]) == [[]]


def test_confidence_falls_with_the_score_with_a_rival_and_with_the_worst_photo():
    sure, weak, rivalled, hopeless = [0, 0, 0, 0.9], [0, 0, 0, 0.3], [0, 0, 0.45, 0.9], [0.0] * 4
    galleries = ([sure], [rivalled], [sure, weak], [sure, hopeless], [hopeless])
    assert [decided(*each).confidence for each in galleries] == pytest.approx([0.9, 0.6, 0.3, 0.9, 0])


def test_boxes_around_the_same_thing_are_averaged():
    boxes = torch.tensor([[0.2, 0.1, 0.8, 0.7], [0.3, 0.1, 0.8, 0.6], LEFT])
    (fitted,) = decide([boxes], [torch.tensor([0.8, 0.8, 0.4])]).main_boxes
    torch.testing.assert_close(fitted, torch.tensor([[0.25, 0.1, 0.8, 0.65]]))


@given(st.integers(0, 10**6))
def test_main_boxes_are_always_proper_boxes_in_the_photo(seed):
    torch.manual_seed(seed)
    boxes = torch.rand(12, 2, 2).sort(dim=1).values.flatten(1)
    decision = decide([boxes], [torch.rand(12)])
    (fitted,) = decision.main_boxes
    assert len(fitted) == decision.is_main[0].sum() > 0
    assert ((fitted[:, :2] >= 0) & (fitted[:, :2] < fitted[:, 2:]) & (fitted[:, 2:] <= 1)).all()
    assert 0 <= decision.confidence <= 1


def test_a_closer_look_draws_a_small_box_towards_what_it_shows_and_ignores_other_things():
    box, real = torch.tensor([[0.4, 0.0, 0.5, 0.06]]), torch.tensor([0.42, 0.02, 0.5, 0.06])
    assert (is_small(box), is_small(BOXES[3:]), is_small(BOXES[:0])) == (True, False, False)
    frame = closer_frame(box, 2 / 3)
    in_frame = (real - frame[:2].tile(2)) / (frame[2:] - frame[:2]).tile(2)

    def seeing(found):
        return Garments(torch.zeros(0), found.expand(len(MAPS), 4), *torch.ones(2, len(MAPS)))

    assert torch.dist(refit(box, frame, seeing(in_frame)), real) < torch.dist(box, real) / 2
    assert refit(box, frame, seeing(torch.tensor([0, 0.8, 1, 1]))).equal(box)


def test_a_photo_is_right_only_with_the_whole_product_and_nothing_else():
    choices = ([0, 1], [2], [0], [2, 3], [])
    assert [photo_is_right(BOXES[main], BOXES[2:3]) for main in choices] == [True, True, False, False, False]
    assert photo_is_right(BOXES[:0], BOXES[:0])
    assert not photo_is_right(BOXES[:1], BOXES[:0])


def test_the_ranking_is_of_the_whole_gallery_and_counts_the_detectors_misses():
    decision = decided([0.1, 0.1, 0.2, 0.9], [0.1, 0.1, 0.8, 0.7])
    coat, unproposed = BOXES[3:], torch.tensor([[0, 0, 0.1, 0.1]])

    def marks(*truths):
        return mark([LabelledPhoto(BOXES, truth) for truth in truths], decision)

    assert marks(coat, coat) == Marks(2, False, 1, 0.5, pytest.approx((1 + 2 / 3) / 2))
    assert marks(coat, unproposed) == Marks(2, False, 1, 0.5, 0.5)
    assert marks(coat, None) == Marks(2, True, 1, 1, 1)
    assert marks(coat[:0], None) == Marks(2, False)

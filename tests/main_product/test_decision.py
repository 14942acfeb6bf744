import torch

from mpd_core.decision import choose_main, photo_is_right, weigh

LEFT, RIGHT, BOTH, COAT = [0.2, 0.8, 0.45, 1], [0.55, 0.8, 0.8, 1], [0.2, 0.8, 0.8, 1], [0.2, 0.1, 0.8, 0.7]
BOXES = torch.tensor([LEFT, RIGHT, BOTH, COAT])


def chosen(*photos):
    return [mask.nonzero()[:, 0].tolist() for mask in choose_main([BOXES] * len(photos), list(torch.tensor(photos)))]


def test_both_shoes_of_a_pair_are_main_but_not_their_outer_box_as_well():
    assert chosen([0.9, 0.8, 0.7, 0.1]) == [[0, 1]]
    assert chosen([0.7, 0.8, 0.9, 0.1]) == [[2]]


def test_a_photo_that_lacks_the_product_has_no_main_box():
    assert chosen([0.01, 0.01, 0.01, 0.9], [0.001, 0.002, 0.001, 0.003]) == [[3], []]


def test_a_doubtful_gallery_still_gets_its_best_box():
    assert chosen([0.01, 0.01, 0.01, 0.03]) == [[3]]


def test_the_detector_settles_a_close_call_but_does_not_overrule_a_clear_one():
    assert weigh(torch.tensor([0.7, 0.6]), torch.tensor([0.06, 0.3])).argmax() == 1
    assert weigh(torch.tensor([0.9, 0.02]), torch.tensor([0.0, 0.9])).argmax() == 0


def test_a_photo_is_right_only_with_the_whole_product_and_nothing_else():
    truth = torch.tensor(BOTH)
    assert [photo_is_right(BOXES[main], truth) for main in ([0, 1], [2], [0], [2, 3], [])] == [True, True, *[False] * 3]
    assert photo_is_right(BOXES[:0], None)
    assert not photo_is_right(BOXES[:1], None)

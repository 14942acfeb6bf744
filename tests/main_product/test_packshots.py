import pytest
import torch

from mpd_core.detection import Proposals
from mpd_core.garments import MAPS, Garments
from mpd_core.packshots import SIDE, lone_garment

LOOSE, SHOES = [0.2, 0.2, 0.8, 0.8], [0.4, 0.7, 0.6, 0.75]


def outline(seen, top=16):
    pixels = torch.full((3, SIDE, SIDE), 0.9) + 0.02 * torch.rand(SIDE, SIDE)
    pixels[0, top:48, 16:48] = 0.2
    return lone_garment(pixels, Proposals(torch.tensor(list(seen.values())), torch.ones(len(seen)), list(seen)))


def test_a_lone_garment_gets_its_exact_outline():
    found = outline({"top": LOOSE, "featured": LOOSE})
    assert (found.boxes.tolist(), found.labels) == ([[0.25, 0.25, 0.75, 0.75]], ["top"])


@pytest.mark.parametrize(
    ("seen", "top"),
    [({"top": LOOSE}, 0), ({"top": LOOSE}, 3), ({"top": LOOSE, "shoes": SHOES}, 16), ({"shoes": LOOSE}, 16), ({}, 16)],
    ids=["cut by the edge", "a head above it", "an outfit", "a pair", "nothing seen"],
)
def test_anything_else_is_left_to_the_detector(seen, top):
    assert outline(seen, top) is None


def test_the_heads_are_sure_only_if_they_agree_on_all_that_they_see():
    def sure(**seen):
        boxes, presence, agreement = torch.zeros(len(MAPS), 4), *torch.zeros(2, len(MAPS))
        for name, (side, iou) in seen.items():
            index = MAPS.index(name)
            boxes[index, 2:], presence[index], agreement[index] = side, 0.9, iou
        return Garments(torch.zeros(0), boxes, presence, agreement).is_sure()

    assert sure(top=(0.6, 0.95), skirt=(0.5, 0.9))
    assert not sure(top=(0.6, 0.95), skirt=(0.5, 0.7))
    assert not sure(top=(0.6, 0.95), ring=(0.1, 0.95))
    assert not sure(featured=(0.6, 0.95))

import pytest
import torch

from mpd_core.detection import Proposals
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

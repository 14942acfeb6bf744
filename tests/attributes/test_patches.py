import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from attr_core.grids import PAPER_GRIDS, patch_boxes, patch_in_photo
from attr_core.patches import foreground_patches, pool_patches
from attr_core.space import fit_space


@given(*[st.integers(1, 7)] * 4)
def test_each_descriptor_is_the_mean_of_the_tokens_in_its_box(rows, columns, down, across):
    tokens = torch.randn(2, rows, columns, 5)
    pooled, fine = (
        pool_patches(tokens, [(across, down)]),
        tokens.repeat_interleave(down, 1).repeat_interleave(across, 2),
    )
    assert pooled.shape == (2, 1 + down * across, 5)
    for patch, box in enumerate(patch_boxes([(across, down)])):
        x0, y0, x1, y1 = (
            round(edge * size) for edge, size in zip(box, (columns * across, rows * down) * 2, strict=True)
        )
        torch.testing.assert_close(pooled[:, patch], fine[:, y0:y1, x0:x1].mean((1, 2)))


def test_background_patches_go_and_the_whole_crop_stays():
    foreground = torch.zeros(1, 16, 12)
    foreground[:, :, :4] = 1
    kept = foreground_patches(foreground, PAPER_GRIDS, 0.5)[0].nonzero()[:, 0].tolist()
    assert kept == [0, *(patch for patch, box in enumerate(patch_boxes(PAPER_GRIDS)) if box[2] <= 1 / 3)]


def test_a_patch_is_placed_in_its_photo():
    assert patch_in_photo([0.2, 0.1, 0.8, 0.9], patch_boxes(PAPER_GRIDS)[-1]) == pytest.approx([0.7, 0.8, 0.8, 0.9])


def test_whitening_evens_out_the_directions():
    torch.manual_seed(0)
    sample = torch.randn(4000, 4) * torch.tensor([5, 2, 1, 0.01]) + 7
    projected = fit_space(sample, 3).project(sample)
    torch.testing.assert_close(projected.norm(dim=1), torch.ones(4000))
    torch.testing.assert_close(projected.var(0), torch.full((3,), 1 / 3), atol=0.02, rtol=0)


def test_identical_descriptors_give_a_usable_space():
    assert fit_space(torch.ones(5, 8), 4).project(torch.ones(2, 8)).isfinite().all()

import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file
from torchvision.models import AlexNet_Weights, alexnet, resnet34

from attr_core.vocabulary import vocabulary
from pinstripe import PinstripeError
from pipelines.models import precision
from pipelines.models.extractors import Crops, load_network
from pipelines.models.hub import model_folder
from pipelines.models.names import BACKBONE, IMAGE_TEXT_MODEL, RESNET
from pipelines.models.pixels import as_imagenet, to_pixels
from pipelines.models.terms import SHIPPED_PROMPTS, run_text_model
from pipelines.settings import Extractor

CPU = torch.device("cpu")
PHOTO = Image.effect_mandelbrot((120, 160), (-2, -1.5, 1, 1.5), 50).convert("RGB")
RIGHT_HALF = as_imagenet(to_pixels([PHOTO.crop((60, 0, 120, 160))], 224, 224))


@torch.no_grad()
def described(**settings):
    extractor = Extractor.model_validate({"grids": [[2, 1]]} | settings)
    return Crops([PHOTO]).descriptors(load_network(extractor.backbone, extractor.layer, CPU), extractor)[0]


def test_the_papers_preset_crops_each_patch_and_takes_a_layers_maximum():
    network = resnet34().eval()
    network.load_state_dict(load_file(model_folder(RESNET) / "model.safetensors"))
    expected = torch.nn.Sequential(*list(network.children())[:7])(RIGHT_HALF).amax((2, 3))
    torch.testing.assert_close(
        described(preset="paper", backbone=RESNET, layer="layer3")[2:], expected, atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(("layer", "modules", "width"), [("conv3", 8, 384), ("conv4", 10, 256), (None, 12, 256)])
def test_alexnet_comes_from_torchvisions_cache(tmp_path_factory, monkeypatch, layer, modules, width):
    """With seeded weights in the place of the published ones."""
    home = tmp_path_factory.getbasetemp() / "torch"
    file = home / "hub" / "checkpoints" / AlexNet_Weights.IMAGENET1K_V1.url.rpartition("/")[2]
    monkeypatch.setenv("TORCH_HOME", str(home))
    torch.manual_seed(1)
    network = alexnet().eval()
    file.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), file)
    found = described(preset="paper", layer=layer)
    assert found.shape == (3, width)
    torch.testing.assert_close(found[2], network.features[:modules](RIGHT_HALF).amax((2, 3))[0])


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05), (torch.float16, 0.01)])
def test_siglips_whole_crop_is_its_image_embedding_and_a_patch_is_not(dtype, tolerance, monkeypatch):
    if dtype == torch.bfloat16 and precision.working_type(torch.device("cpu")) != dtype:
        pytest.skip("this processor has no bfloat16 instructions")
    monkeypatch.setattr(precision, "working_type", lambda _: dtype)
    model = transformers.SiglipVisionModel.from_pretrained(model_folder(IMAGE_TEXT_MODEL))
    found = described(backbone=IMAGE_TEXT_MODEL)
    torch.testing.assert_close(
        found[:1], model(2 * to_pixels([PHOTO], 224, 224) - 1).pooler_output, atol=tolerance, rtol=0
    )
    assert torch.cosine_similarity(found[1], found[2], dim=0) < 0.99


def test_a_layer_can_be_chosen():
    assert not torch.allclose(described(layer=6), described(layer=9), atol=0.01)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"backbone": BACKBONE, "layer": 13}, f"{BACKBONE} has no layer 13: choose from 1 to 12"),
        ({"backbone": RESNET, "layer": "conv5"}, "choose from act1, layer1"),
        ({"preset": "paper", "layer": 3}, "choose from conv1"),
        ({"backbone": "google-bert/bert-base-uncased"}, "neither a vision transformer"),
    ],
)
def test_a_wrong_layer_or_backbone_is_a_clear_error(settings, cause):
    with pytest.raises(PinstripeError, match=cause):
        described(**settings)


def test_the_shipped_prompts_are_the_vocabularys_and_the_models():
    shipped, prompts = load_file(SHIPPED_PROMPTS), [term.prompt for term in vocabulary()]
    assert set(shipped) == set(prompts)
    for prompt, vector in run_text_model(IMAGE_TEXT_MODEL, prompts[::150], CPU).items():
        torch.testing.assert_close(vector, shipped[prompt], atol=1e-3, rtol=0)

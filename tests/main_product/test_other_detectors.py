import pytest
import torch
import transformers
from PIL import Image
from torchvision.ops import box_convert, box_iou

from mpd_core.vocabulary import FASHION_VOCABULARY, WHOLE_PHOTO
from pinstripe import PinstripeError
from pipelines.models.detectors import load_detector
from pipelines.models.hub import model_folder, model_version
from pipelines.photos.decode import decode
from pipelines.settings import DetectSettings

CPU = torch.device("cpu")
TINY = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def detect(photo, **settings):
    (found,) = load_detector(DetectSettings(**settings), CPU)([photo])
    assert found.labels[-1] == WHOLE_PHOTO
    assert 0 <= found.boxes.min() <= found.boxes.max() <= 1
    return found


def test_a_detector_with_its_own_classes_by_name(shared_data):
    outfit = decode((shared_data / "training" / "street" / "images" / "0001.jpg").read_bytes())
    wide = Image.new("RGB", (2 * outfit.width, outfit.height), "white")
    wide.paste(outfit, (outfit.width, 0))
    found = detect(wide, model="facebook/detr-resnet-50")
    assert found.labels[0] == "person"
    assert box_iou(found.boxes[:1], torch.tensor([[0.63, 0.05, 0.87, 0.95]])) > 0.5


def test_a_folder_with_a_pickled_checkpoint(tmp_path):
    torch.manual_seed(0)
    config = transformers.YolosConfig(**TINY, image_size=(64, 64), id2label={0: "sari", 1: "turban"})
    config.save_pretrained(tmp_path)
    transformers.YolosImageProcessor(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    versions = set()
    for _ in range(2):
        torch.save(transformers.YolosForObjectDetection(config).state_dict(), tmp_path / "pytorch_model.bin")
        versions.add(model_version(str(tmp_path)))
    assert len(versions) == 2
    assert set(detect(Image.new("RGB", (90, 60)), model=str(tmp_path)).labels[:-1]) & {"sari", "turban"}


def test_another_open_vocabulary_detector_is_given_the_vocabulary(tmp_path):
    torch.manual_seed(0)
    vision = TINY | {"image_size": 64, "patch_size": 16}
    config = transformers.Owlv2Config(text_config=TINY, vision_config=vision, projection_dim=32, initializer_factor=0.1)
    transformers.Owlv2ForObjectDetection(config).save_pretrained(tmp_path)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder(DetectSettings().model))
    images = transformers.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    transformers.Owlv2Processor(images, tokenizer).save_pretrained(tmp_path)
    found = detect(Image.effect_noise((60, 90), 60).convert("RGB"), model=str(tmp_path), min_score=0)
    assert set(found.labels[:-1]) & set(FASHION_VOCABULARY)


def test_owl_vits_boxes_do_not_drift_at_a_smaller_size(shared_data):
    photos = sorted((shared_data / "training" / "street" / "images").iterdir())[:4]
    photos = [decode(path.read_bytes()) for path in photos]
    own, smaller = (load_detector(DetectSettings(size=size), CPU)(photos) for size in (768, 512))
    drifts = []
    for first, second in zip(own, smaller, strict=True):
        iou, nearest = box_iou(first.boxes[:-1], second.boxes).max(1)
        pairs = (second.boxes[nearest], first.boxes[:-1])
        found, wanted = (box_convert(each[iou > 0.5], "xyxy", "cxcywh") for each in pairs)
        scale = (found[:, 2:] / wanted[:, 2:]).prod(1, keepdim=True).sqrt()
        drifts.append(torch.cat([found[:, :2] - wanted[:, :2], scale - 1], dim=1))
    drift = torch.cat(drifts).median(0).values.abs()
    # Uncorrected, centres move by a hundredth of the photo and sizes by a tenth.
    assert drift[:2].max() < 0.005
    assert drift[2] < 0.05


def test_a_model_that_is_no_detector_is_a_clear_error():
    with pytest.raises(PinstripeError, match="not an object detector"):
        load_detector(DetectSettings(model="facebook/dinov2-small"), CPU)

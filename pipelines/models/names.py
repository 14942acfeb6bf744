"""The pretrained models that Pinstripe knows by name."""

# The shipped weights were trained on these two models' outputs, so they are not settings.
BACKBONE = "facebook/dinov2-small"
TITLE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

IMAGE_TEXT_MODEL = "google/siglip-base-patch16-224"

# The papers'. AlexNet comes from torchvision, and all the others from Hugging Face.
ALEXNET = "alexnet"
RESNET = "timm/resnet34.a1_in1k"
BERTS = {"english": "google-bert/bert-base-uncased", "multilingual": "google-bert/bert-base-multilingual-cased"}

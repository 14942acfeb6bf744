"""Image networks, wrapped to give a descriptor for each patch of a crop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor, nn
from torchvision.models import AlexNet_Weights, alexnet
from torchvision.transforms.functional import normalize

from attr_core.grids import Grids, patch_boxes
from attr_core.patches import patch_weights, pool_patches
from pipelines.batches import batches
from pipelines.errors import PinstripeError
from pipelines.models.hub import model_folder, model_type
from pipelines.models.names import ALEXNET
from pipelines.models.pixels import as_imagenet, crop, to_pixels
from pipelines.models.precision import quicken
from pipelines.models.pretrained import load_pretrained
from pipelines.settings import Extractor

SIDE = 224
# DINOv2 takes any size. As (rows, columns) of tokens: garments are upright, and the paper's grids divide this.
DINO_TOKENS = (16, 12)
PATCHES_AT_ONCE = 16
# How many of AlexNet's modules lead up to each convolution's activation.
_ALEXNET_LAYERS = {"conv1": 2, "conv2": 5, "conv3": 8, "conv4": 10, "conv5": 12}

Layer = int | str | None


class Network:
    def tokens(self, photos: Sequence[Image.Image]) -> Tensor:
        """As (photos, rows, columns, channels)."""
        raise NotImplementedError

    def pool(self, tokens: Tensor, grids: Grids) -> Tensor:
        return pool_patches(tokens, grids)


def _no_such_layer(name: str, layer: Layer, known: Any) -> PinstripeError:
    return PinstripeError(f"describe.extractors: {name} has no layer {layer!r}: choose from {known}")


class _Transformer(Network):
    def __init__(self, name: str, layer: Layer, device: torch.device) -> None:
        whole = load_pretrained(transformers.AutoModel, name, torch.device("cpu"))
        self._model = getattr(whole, "vision_model", whole).to(device)
        config = self._model.config
        if not isinstance(getattr(config, "patch_size", None), int) or not hasattr(config, "num_attention_heads"):
            raise PinstripeError(f"describe.extractors: {name} is neither a vision transformer nor a timm network")
        if layer is not None and layer not in range(1, config.num_hidden_layers + 1):
            raise _no_such_layer(name, layer, f"1 to {config.num_hidden_layers}")
        self._layer, self._device = layer, device
        quicken(getattr(self._model, "encoder", self._model))
        square = (config.image_size // config.patch_size,) * 2
        self._grid = DINO_TOKENS if config.model_type.startswith("dino") else square
        processor = transformers.AutoImageProcessor.from_pretrained(model_folder(name))
        self._statistics = processor.image_mean, processor.image_std
        self._head = self._model.head if layer is None and config.model_type.startswith("siglip") else None
        if self._head:
            quicken(self._head.mlp)

    def tokens(self, photos: Sequence[Image.Image]) -> Tensor:
        (rows, columns), side = self._grid, self._model.config.patch_size
        pixels = normalize(to_pixels(photos, columns * side, rows * side).to(self._device), *self._statistics)
        outputs = self._model(pixels, output_hidden_states=self._layer is not None)
        tokens: Tensor = outputs.last_hidden_state if self._layer is None else outputs.hidden_states[self._layer]
        return tokens[:, -rows * columns :].float().reshape(len(photos), rows, columns, -1)

    def pool(self, tokens: Tensor, grids: Grids) -> Tensor:
        """SigLIP's own pooling, shown one patch at a time, puts each patch where its text model can describe it."""
        if self._head is None:
            return super().pool(tokens, grids)
        bias, flat = patch_weights(grids, *self._grid).log().to(tokens), tokens.flatten(1, 2)
        probes = self._head.probe.expand(len(tokens), len(bias), -1)
        seen: Tensor = self._head.attention(probes, flat, flat, attn_mask=bias, need_weights=False)[0]
        return seen.add(self._head.mlp(self._head.layernorm(seen)))


class _Convolutional(Network):
    def __init__(self, layers: nn.Module, device: torch.device) -> None:
        self._layers, self._device = layers.to(device).eval(), device

    def tokens(self, photos: Sequence[Image.Image]) -> Tensor:
        maps = self._layers(as_imagenet(to_pixels(photos, SIDE, SIDE).to(self._device)))
        last: Tensor = maps[-1] if isinstance(maps, list) else maps
        return last.permute(0, 2, 3, 1)


def _alexnet(layer: Layer) -> nn.Module:
    if (modules := _ALEXNET_LAYERS.get(str(layer or "conv5"))) is None:
        raise _no_such_layer(ALEXNET, layer, ", ".join(_ALEXNET_LAYERS))
    try:
        layers: nn.Module = alexnet(weights=AlexNet_Weights.IMAGENET1K_V1, progress=False).features[:modules]
    except OSError as error:
        raise PinstripeError(f"cannot get AlexNet's weights from torchvision: {error}") from error
    return layers


def _timm(name: str, layer: Layer) -> nn.Module:
    import timm

    source = f"local-dir:{model_folder(name)}"
    stages: Any = timm.create_model(source, features_only=True).feature_info
    if layer is not None and layer not in stages.module_name():
        raise _no_such_layer(name, layer, ", ".join(stages.module_name()))
    index = -1 if layer is None else stages.module_name().index(layer)
    return timm.create_model(source, pretrained=True, features_only=True, out_indices=[index])


def load_network(name: str, layer: Layer, device: torch.device) -> Network:
    if name == ALEXNET:
        return _Convolutional(_alexnet(layer), device)
    return _Transformer(name, layer, device) if model_type(name) else _Convolutional(_timm(name, layer), device)


@dataclass(frozen=True)
class Crops:
    """A batch of products' crops, which goes through each network once however many extractors ask."""

    photos: Sequence[Image.Image]
    _tokens: dict[Network, Tensor] = field(default_factory=dict)

    def tokens(self, network: Network) -> Tensor:
        if network not in self._tokens:
            self._tokens[network] = network.tokens(self.photos)
        return self._tokens[network]

    def descriptors(self, network: Network, extractor: Extractor) -> Tensor:
        """As (crops, patches, channels)."""
        if not extractor.crop_patches:
            return network.pool(self.tokens(network), extractor.grids)
        patches = [crop(photo, box) for photo in self.photos for box in patch_boxes(extractor.grids)]
        pooled = [network.tokens(some).amax((1, 2)) for some in batches(patches, PATCHES_AT_ONCE)]
        return torch.cat(pooled).view(len(self.photos), -1, pooled[0].shape[1])

"""Making a frozen transformer quick: nearly all of its time goes to its linear layers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# transformers' activations as oneDNN knows them, and a gain: CLIP's is swish(1.702 x) / 1.702.
_FUSED = {
    "GELUActivation": ("gelu", "none", 1),
    "GELUTanh": ("gelu", "tanh", 1),
    "QuickGELUActivation": ("swish", "", 1.702),
}
_USUAL_ROWS = 256


def working_type(device: torch.device) -> torch.dtype:
    """Sixteen bits where the processor has instructions for them."""
    if device.type == "cuda":
        return torch.float16
    native = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class _Cast(nn.Module):
    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight = layer.weight.detach().to(dtype)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs.to(self.weight.dtype), self.weight, self.bias)


class _Packed(_Cast):
    """oneDNN, with the weights laid out once. torch's default, MKL, runs at half the speed on AMD's processors."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, activation: tuple[str, str] = ("none", "")) -> None:
        super().__init__(layer, dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, _USUAL_ROWS)
        self.activation = activation

    def forward(self, inputs: Tensor) -> Tensor:
        (name, variant), inputs = self.activation, inputs.to(self.weight.dtype)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, name, [], variant)
        return outputs


@torch.no_grad()
def _fuse_activation(block: nn.Module, dtype: torch.dtype) -> None:
    """In a block of `fc1`, an activation and `fc2`, the first layer takes the activation over."""
    children = dict(block.named_children())
    first, second = children.get("fc1"), children.get("fc2")
    for name, child in children.items():
        if type(child).__name__ in _FUSED and isinstance(first, nn.Linear) and isinstance(second, nn.Linear):
            function, variant, gain = _FUSED[type(child).__name__]
            if gain != 1:
                first.weight.mul_(gain)
                first.bias.mul_(gain)
                second.weight.div_(gain)
            block.fc1 = _Packed(first, dtype, (function, variant))
            setattr(block, name, nn.Identity())


def quicken(layers: nn.Module, dtype: torch.dtype | None = None) -> None:
    """For inference only. The residual stream and the norms stay in single precision."""
    device = next(layers.parameters()).device
    dtype = dtype or working_type(device)
    packs = device.type == "cpu" and dtype != torch.float16 and torch.backends.mkldnn.is_available()
    for module in list(layers.modules()):
        if packs:
            _fuse_activation(module, dtype)
        for name, child in list(module.named_children()):
            if type(child) is nn.Linear:
                setattr(module, name, (_Packed if packs else _Cast)(child, dtype))


def quicken_attention(model: Any) -> None:
    """In bfloat16, plain products beat torch's fused kernel, at about twice the error. Boxes can bear that."""
    if working_type(model.device) == torch.bfloat16:
        model.set_attn_implementation("eager")

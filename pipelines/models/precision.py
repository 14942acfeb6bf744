"""Making a frozen transformer quick: nearly all of its time goes to its linear layers."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# transformers' names for activations, as oneDNN knows them.
_FUSED = {"GELUActivation": ("gelu", "none"), "GELUTanh": ("gelu", "tanh")}
_NOT_FUSED = ("none", "")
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

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__(layer, dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, _USUAL_ROWS)
        self.activation = _NOT_FUSED

    def forward(self, inputs: Tensor) -> Tensor:
        (name, variant), inputs = self.activation, inputs.to(self.weight.dtype)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, name, [], variant)
        return outputs


def quicken(layers: nn.Module) -> None:
    """For inference only. The residual stream and the norms stay in single precision."""
    device = next(layers.parameters()).device
    dtype = working_type(device)
    packs = device.type == "cpu" and dtype != torch.float16 and torch.backends.mkldnn.is_available()
    for module in list(layers.modules()):
        children = dict(module.named_children())
        for name, child in children.items():
            if type(child) is nn.Linear:
                setattr(module, name, (_Packed if packs else _Cast)(child, dtype))
        for name, child in children.items():
            if isinstance(first := getattr(module, "fc1", None), _Packed) and type(child).__name__ in _FUSED:
                first.activation = _FUSED[type(child).__name__]
                setattr(module, name, nn.Identity())

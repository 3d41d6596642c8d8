"""The layers and the loss of `subband.torch`."""

import math
import operator
from collections.abc import Sequence

import torch

from .._coefficients import Coefficients
from .._plan import plan_for
from .._samples import common_type, linear_type
from .._transforms import Dwt, Transform, Wavelet, layout_of
from . import ops
from .level import level_for, level_spec
from .library import TORCH, is_plain


def decomposed(image: torch.Tensor, transform: Transform) -> Coefficients:
    # Channels come before the rows here, however narrow the picture is.
    dims = transform._dims
    channel_axis = -1 - dims if image.ndim > dims else None
    return plan_for(transform, tuple(image.shape), channel_axis, None, None).forward(image)


class _Resampling(torch.nn.Module):
    def __init__(self, wavelet: Wavelet = "haar", scaling: str = "standard") -> None:
        super().__init__()
        self.transform = Dwt(wavelet, 1, "periodization", scaling)
        layout_of(self.transform)

    def _level(self, inverse: bool, planes: torch.Tensor, size: Sequence[int]) -> torch.Tensor:
        """`size` is that of the finer side."""
        planes, size = TORCH.adopt(planes), tuple([operator.index(side) for side in size])
        planes = TORCH.dense(planes, linear_type(TORCH, planes))
        if is_plain(planes) and planes.numel():
            level = level_for(self.transform, tuple(planes.shape[: -3 if inverse else -2]), size)
            result: torch.Tensor = level._apply(TORCH, inverse, False, [planes], None)[0]
            return result
        return ops.call(inverse, False, [planes], level_spec(self.transform, size))[0]

    def extra_repr(self) -> str:
        return f"wavelet={self.transform.wavelet!r}, scaling={self.transform.scaling!r}"


def _check_channels(maps: torch.Tensor) -> None:
    if maps.ndim < 3:
        raise ValueError(f"feature maps are [batch..., channels, rows, cols], not {tuple(maps.shape)}")


def _in_format_of(given: torch.Tensor, result: torch.Tensor) -> torch.Tensor:
    # Asking for the format itself is not allowed under `vmap`.
    if given.ndim == 4 and given.stride(1) == 1 and given.stride(3) > 1:
        return result.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
    return result


class DwtDownsample(_Resampling):
    """One wavelet level, from `[batch..., C, H, W]` to `[batch..., 4C, H/2, W/2]`, rounded up. Nothing is lost.

    Channels `4c` to `4c + 3` are PyWavelets' cA, cH, cV and cD of channel `c`, in the mode periodization.
    `scaling` is as in `subband.Dwt`.
    """

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """The bands, in the type and the memory format of `maps`."""
        _check_channels(maps)
        return _in_format_of(maps, self._level(False, maps, maps.shape[-2:]).flatten(-4, -3))


class DwtUpsample(_Resampling):
    """The inverse of `DwtDownsample`, from `[batch..., 4C, H, W]` to `[batch..., C, 2H, 2W]`."""

    def forward(self, bands: torch.Tensor, size: Sequence[int] | None = None) -> torch.Tensor:
        """The maps, in the type and the memory format of `bands`. `size` gives their rows and columns if one is odd."""
        _check_channels(bands)
        channels, rows, cols = bands.shape[-3:]
        if channels % 4:
            raise ValueError(f"each map needs 4 channels for its bands, but there are {channels}")
        size = (2 * rows, 2 * cols) if size is None else tuple(size)
        if [(side + 1) // 2 for side in size] != [rows, cols]:
            raise ValueError(f"bands of {rows}x{cols} do not come from maps of size {size}")
        return _in_format_of(bands, self._level(True, bands.unflatten(-3, (channels // 4, 4)), size))


class BandLoss(torch.nn.Module):
    """The mean error in each scale of any linear `transform`, weighted and summed.

    `weights` is one number, or one for each scale from the finest. `lowpass` is the weight of the lowpass.
    `norm` is l1 for the magnitudes of the errors, or l2 for their squares.
    """

    def __init__(
        self,
        transform: Transform,
        weights: float | Sequence[float] = 1.0,
        lowpass: float = 1.0,
        norm: str = "l1",
    ) -> None:
        super().__init__()
        # The transform of a module such as `Contourlet()` serves as well.
        self.transform = getattr(transform, "transform", transform)
        layout = layout_of(self.transform)
        scales = len(layout.scales)
        own = torch.as_tensor(weights, dtype=torch.float64, device="cpu").tolist()
        own = own if isinstance(own, list) else [own] * scales
        if len(own) != scales:
            raise ValueError(f"give one weight, or one for each of the {scales} scales, not {len(own)}")
        self.weights = tuple(map(float, [*own, *([lowpass] if layout.lowpass else [])]))
        if not all(math.isfinite(weight) and weight >= 0 for weight in self.weights):
            raise ValueError(f"the weights must be finite and not negative, but are {self.weights}")
        if norm not in ("l1", "l2"):
            raise ValueError(f"norm must be l1 or l2, not {norm!r}")
        self.norm = norm

    def forward(self, prediction: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        """The loss, in float32 unless the inputs need float64."""
        if prediction.shape != target.shape:
            raise ValueError(
                f"the prediction is {tuple(prediction.shape)}, but the target {tuple(target.shape)}"
            )
        # As PyTorch's own losses under autocast, it leaves 16 bits, whose squares and gradients would lose their range.
        dtype = getattr(
            torch, common_type(["float32", linear_type(TORCH, prediction), linear_type(TORCH, target)])
        )
        # The transform is linear, so it is enough to transform the difference.
        errors = decomposed(prediction.to(dtype) - target.to(dtype), self.transform)._groups
        means = [(error.abs() if self.norm == "l1" else error.abs().square()).mean() for error in errors]
        return torch.stack([weight * mean for weight, mean in zip(self.weights, means)]).sum()

    def extra_repr(self) -> str:
        return f"{self.transform}, weights={self.weights}, norm={self.norm!r}"

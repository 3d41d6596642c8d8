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
    # Channels come before the rows here, however narrow the image is.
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
    """A layer that halves the rows and columns by one wavelet level, and loses nothing.

    It maps `[batch..., C, H, W]` to `[batch..., 4C, H/2, W/2]`, with odd sides rounded up. Channels `4c` to
    `4c + 3` are PyWavelets' cA, cH, cV and cD of channel `c`, in the mode "periodization".

    Parameters
    ----------
    wavelet : str, pywt.Wavelet or four sequences of float
        The wavelet, as in `subband.dwt`.
    scaling : {"standard", "half-sum"}
        "half-sum" keeps the lowpass in the range of the input.

    See Also
    --------
    DwtUpsample : The inverse.

    Examples
    --------
    >>> import torch, subband.torch
    >>> subband.torch.DwtDownsample("db2")(torch.rand(2, 3, 64, 64)).shape
    torch.Size([2, 12, 32, 32])
    """

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        """Splits each channel into its four bands.

        Parameters
        ----------
        maps : torch.Tensor
            The feature maps, as `[batch..., C, H, W]`.

        Returns
        -------
        torch.Tensor
            The bands, as `[batch..., 4C, H/2, W/2]`, in the type and the memory format of `maps`.
        """
        _check_channels(maps)
        return _in_format_of(maps, self._level(False, maps, maps.shape[-2:]).flatten(-4, -3))


class DwtUpsample(_Resampling):
    """A layer that doubles the rows and columns, as the inverse of `DwtDownsample`.

    It maps `[batch..., 4C, H, W]` to `[batch..., C, 2H, 2W]`.

    Parameters
    ----------
    wavelet, scaling
        The settings of the `DwtDownsample` to invert.

    Examples
    --------
    >>> import torch, subband.torch
    >>> maps = torch.rand(2, 3, 63, 64)
    >>> bands = subband.torch.DwtDownsample("db2")(maps)
    >>> restored = subband.torch.DwtUpsample("db2")(bands, size=(63, 64))
    >>> torch.allclose(restored, maps, atol=1e-5)
    True
    """

    def forward(self, bands: torch.Tensor, size: Sequence[int] | None = None) -> torch.Tensor:
        """Merges each four channels into one.

        Parameters
        ----------
        bands : torch.Tensor
            The bands, as `[batch..., 4C, H, W]`, in the order that `DwtDownsample` gives them.
        size : (int, int), optional
            The rows and columns of the result, which are needed if one is odd. None means `(2H, 2W)`.

        Returns
        -------
        torch.Tensor
            The feature maps, in the type and the memory format of `bands`.
        """
        _check_channels(bands)
        channels, rows, cols = bands.shape[-3:]
        if channels % 4:
            raise ValueError(f"each map needs 4 channels for its bands, but there are {channels}")
        size = (2 * rows, 2 * cols) if size is None else tuple(size)
        if [(side + 1) // 2 for side in size] != [rows, cols]:
            raise ValueError(f"bands of {rows}x{cols} do not come from maps of size {size}")
        return _in_format_of(bands, self._level(True, bands.unflatten(-3, (channels // 4, 4)), size))


class BandLoss(torch.nn.Module):
    """A loss that takes the mean error in each scale of a transform, and sums those with weights.

    Parameters
    ----------
    transform : subband.Transform or Decomposition
        Any linear transform, or its module.
    weights : float or sequence of float
        One weight for all the scales, or one for each from the finest. No weight may be negative.
    lowpass : float
        The weight of the lowpass, if the transform has one.
    norm : {"l1", "l2"}
        "l1" averages the magnitudes of the errors, and "l2" averages their squares.

    Examples
    --------
    An error in the brightness alone is all in the lowpass:

    >>> import torch, subband.torch
    >>> transform = subband.Dwt("haar", 2, scaling="half-sum")
    >>> target = torch.rand(2, 1, 64, 64)
    >>> round(subband.torch.BandLoss(transform)(target + 0.5, target).item(), 3)
    0.5
    >>> round(subband.torch.BandLoss(transform, lowpass=0)(target + 0.5, target).item(), 3)
    0.0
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
        """Computes the loss.

        Parameters
        ----------
        prediction, target : torch.Tensor
            Two batches of the same shape.

        Returns
        -------
        torch.Tensor
            The loss as a scalar, in float32 unless the inputs need float64.
        """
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

"""The transforms as PyTorch modules, whose backward pass is the exact adjoint, and layers that are made of them.

A module has no parameters. It takes `[batch..., rows, cols]` of any size, on the CPU or on CUDA, and
returns `Coefficients`, whose bands and `inverse` pass gradients too.

Importing this registers the ops `torch.ops.subband`, which loading an exported program needs.
"""

from collections.abc import Sequence

import torch

from . import _transforms
from ._coefficients import Coefficients
from ._tensors.layers import BandLoss, DwtDownsample, DwtUpsample, decomposed
from ._transforms import Wavelet

__all__ = [
    "Atrous",
    "BandLoss",
    "Contourlet",
    "Decomposition",
    "Dwt",
    "DwtDownsample",
    "DwtUpsample",
    "Nsct",
    "Swt",
]


class Decomposition(torch.nn.Module):
    """Any linear transform, such as `subband.Pyramid()`."""

    def __init__(self, transform: _transforms.Transform) -> None:
        super().__init__()
        _transforms.layout_of(transform)
        self.transform = transform

    def forward(self, image: torch.Tensor) -> Coefficients:
        """The coefficients, in the input's type if that is a float or complex."""
        return decomposed(image, self.transform)

    def inverse(self, coefficients: Coefficients) -> torch.Tensor:
        """The picture, in its original shape."""
        image: torch.Tensor = coefficients.inverse()
        return image

    def extra_repr(self) -> str:
        return str(self.transform)


class Contourlet(Decomposition):
    """`subband.Contourlet` has the choices."""

    def __init__(
        self,
        depths: Sequence[int] = (4, 3, 2),
        pyramid: str = "9-7",
        directional: str = "pkva",
        boundary: str = "periodic",
    ) -> None:
        super().__init__(_transforms.Contourlet(depths, pyramid, directional, boundary))


class Nsct(Decomposition):
    """`subband.Nsct` has the choices."""

    def __init__(
        self,
        depths: Sequence[int] = (3, 3, 2),
        pyramid: str = "maxflat",
        directional: str = "dmaxflat7",
        tree: str = "wedge",
    ) -> None:
        super().__init__(_transforms.Nsct(depths, pyramid, directional, tree))


class Dwt(Decomposition):
    """`subband.Dwt` has the choices."""

    def __init__(
        self,
        wavelet: Wavelet = "haar",
        levels: int = 3,
        mode: str = "symmetric",
        scaling: str = "standard",
        dims: int = 2,
    ) -> None:
        super().__init__(_transforms.Dwt(wavelet, levels, mode, scaling, dims))


class Swt(Decomposition):
    """`subband.Swt` has the choices."""

    def __init__(
        self,
        wavelet: Wavelet = "haar",
        levels: int = 3,
        mode: str = "periodic",
        scaling: str = "standard",
        dims: int = 2,
    ) -> None:
        super().__init__(_transforms.Swt(wavelet, levels, mode, scaling, dims))


class Atrous(Decomposition):
    """The gradient's dx and dy at each of `levels` scales."""

    def __init__(self, levels: int = 3) -> None:
        super().__init__(_transforms.Atrous(levels))

"""One wavelet level with its four bands in one array, where a network takes them for channels."""

import math

from .. import _native
from .._devices import cached
from .._linear import Linear, spec_of
from .._transforms import Dwt, layout_of


def level_spec(transform: Dwt, size: tuple[int, ...]) -> str:
    return spec_of("level", transform._settings, size)


class _Level(Linear):
    def __init__(self, transform: Dwt, batch: tuple[int, ...], size: tuple[int, ...]) -> None:
        self._transform, self._size = transform, size
        self._layout = layout_of(transform, shape=[math.prod(batch), *size])
        bands = (*batch, 4, *self._layout.scales[0][0])
        self._picture_shapes, self._group_shapes = [(*batch, *size)], [bands]
        self._device, self._work, self._kernels = None, math.prod(bands), {}

    def _spec(self) -> str:
        return level_spec(self._transform, self._size)

    def _compile(self, inverse: bool, adjoint: bool, dtype: str, device: _native.Device) -> _native.Kernel:
        return self._layout.stacked_kernel(inverse, adjoint, dtype, device)

    @property
    def nbytes(self) -> int:
        return sum(kernel.nbytes for kernel in list(self._kernels.values()))


level_for = cached(_Level)

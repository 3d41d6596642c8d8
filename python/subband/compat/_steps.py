"""One level along one axis of any array, and the types and axes that PyWavelets takes."""

import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._devices import cached
from .._libraries import NUMPY, Array, Library, adopt, library_of
from .._linear import Linear, spec_of
from ._wavelets import Filters, as_wavelet, mode_name

AxisError: type[Exception] = getattr(np, "exceptions", np).AxisError

_WORKING = {
    **dict.fromkeys(("float16", "bfloat16", "float32"), "float32"),
    **dict.fromkeys(("complex32", "complex64"), "complex64"),
    **dict.fromkeys(("complex128", "complex192", "complex256"), "complex128"),
}
_READY = (np.dtype(np.float64), np.dtype(np.float32))


class Bank(NamedTuple):
    """What is done along an axis. It samples by two, unless it is a stationary level, which has a `scale`."""

    filters: Filters
    taps: int
    mode: str
    scale: int | None = None
    scaling: str = "standard"

    def merged_len(self, band_len: int) -> int:
        if self.scale is not None:
            return band_len
        return 2 * band_len - (0 if self.mode == "periodization" else self.taps - 2)


@functools.lru_cache(256)
def _bank(wavelet: Any, mode: str | int) -> Bank:
    own = as_wavelet(wavelet)
    return Bank(own._filters, own.dec_len, mode_name(mode))


def bank_of(wavelet: Any, mode: str | int) -> Bank:
    if isinstance(wavelet, str):
        return _bank(wavelet, mode)
    return _bank.__wrapped__(wavelet, mode)


def for_each_axis(what: str, setting: Any, count: int) -> list[Any]:
    """A wavelet or a mode for each of `count` axes, from one or from a sequence of them."""
    if isinstance(setting, str) or hasattr(setting, "filter_bank") or not isinstance(setting, Iterable):
        return [setting] * count
    settings = list(setting)
    if len(settings) not in (1, count):
        raise ValueError(f"give one {what}, or one for each of the {count} axes, not {len(settings)}")
    return settings * (count // len(settings))


def banks_of(wavelet: Any, mode: Any, count: int) -> list[Bank]:
    if isinstance(wavelet, str) and isinstance(mode, str):
        return [_bank(wavelet, mode)] * count
    return list(map(bank_of, for_each_axis("wavelet", wavelet, count), for_each_axis("mode", mode, count)))


def axis_of(axis: int, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise AxisError(f"axis {axis} is out of range for an array of {ndim} dimensions")
    return int(axis % ndim)


def axes_of(axes: Any, ndim: int, *, unique: bool = True) -> tuple[int, ...]:
    """Each counted from the start. None stands for all."""
    if ndim < 1:
        raise ValueError("the data must have at least one dimension")
    if axes is None:
        return tuple(range(ndim))
    own = tuple([axis_of(axis, ndim) for axis in (axes if isinstance(axes, Iterable) else [axes])])
    if unique and len(set(own)) < len(own):
        raise ValueError(f"the axes {axes} name one twice")
    return own


def two_axes(axes: Any, ndim: int, *, unique: bool = True) -> tuple[int, ...]:
    if ndim < 2 or len(axes) != 2:
        raise ValueError(f"two axes are needed, but the data has {ndim} dimensions and the axes are {axes}")
    if type(axes) is tuple and axes == (-2, -1):
        return ndim - 2, ndim - 1
    return axes_of(axes, ndim, unique=unique)


def _working_type(library: Library, array: Array) -> str:
    if library is NUMPY and array.dtype.kind not in "biufcO":
        raise TypeError(f"samples must be numbers, not {array.dtype}")
    return _WORKING.get(library.type_name(array), "float64")


def samples(data: Any) -> Array:
    """Dense, and in the type of PyWavelets' results: single precision for short floats, and otherwise double."""
    if type(data) is np.ndarray and data.dtype in _READY and data.flags.carray:
        return data
    library, array = adopt(data)
    return library.dense(array, _working_type(library, array))


def alike(arrays: Sequence[Any]) -> list[Array]:
    """`samples` of each, in the widest of their types. None stays."""
    own = [None if array is None else samples(array) for array in arrays]
    known = [array for array in own if array is not None]
    if all(array.dtype == known[0].dtype for array in known):
        return own
    widest = np.result_type(*[library_of(array).type_name(array) for array in known]).name
    return [None if array is None else library_of(array).dense(array, widest) for array in own]


def is_complex(library: Library, array: Array) -> bool:
    return library.type_name(array)[0] == "c"


def filled(like: Array, shape: Sequence[int], value: Any = 0) -> Array:
    library = library_of(like)
    [array] = library.empty(like, [shape], library.type_name(like))
    array[...] = value
    return array


class _Step(Linear):
    """Between an array of `shape` and its two bands."""

    def __init__(self, bank: Bank, shape: tuple[int, ...], axis: int) -> None:
        self._bank, self._lines = bank, shape[axis:]
        self._step = _native.AxisStep(bank.filters, bank.mode, bank.scale, bank.scaling)
        self._folded = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
        band = (*shape[:axis], self._step.band_len(shape[axis]), *shape[axis + 1 :])
        self._picture_shapes, self._group_shapes = [shape], [band, band]
        self._device, self._work, self._kernels = None, 2 * math.prod(band), {}

    def _spec(self) -> str:
        return spec_of("step", tuple(self._bank), self._lines)

    def _compile(self, inverse: bool, adjoint: bool, dtype: str, device: _native.Device) -> _native.Kernel:
        return self._step.kernel(self._folded, inverse, adjoint, dtype, device)


# A step holds no scratch, and each level of a signal has its own.
step_for = cached(_Step, 256)


def _run(
    bank: Bank, axis: int, shape: Sequence[int], inverse: bool, inputs: Sequence[Array]
) -> Sequence[Array]:
    library = library_of(inputs[0])
    if is_complex(library, inputs[0]):
        # The taps are real, so the two parts are one more axis.
        pairs = _run(bank, axis, (*shape, 2), inverse, [library.as_pairs(array) for array in inputs])
        return [library.from_pairs(array) for array in pairs]
    step = step_for(bank, tuple(shape), axis)
    if not step._work:
        return [filled(inputs[0], own) for own in (step._picture_shapes if inverse else step._group_shapes)]
    return step._apply(library, inverse, False, inputs, None)


def split(array: Array, bank: Bank, axis: int) -> Sequence[Array]:
    """The lowpass and the highpass band of `samples`."""
    shape = array.shape
    if shape[axis] < 2 and (shape[axis] < 1 or bank.mode in ("reflect", "antireflect")):
        raise ValueError(f"an axis of {shape[axis]} samples is too short for the mode {bank.mode}")
    return _run(bank, axis, shape, False, [array])


def merge(low: Array, high: Array, bank: Bank, axis: int) -> Array:
    """The array of two bands that are `alike`. One may be None, which stands for zeros."""
    low = filled(high, high.shape) if low is None else low
    high = filled(low, low.shape) if high is None else high
    if low.shape != high.shape:
        raise ValueError(f"bands must have one shape, not {tuple(low.shape)} and {tuple(high.shape)}")
    shape = list(low.shape)
    shape[axis] = bank.merged_len(shape[axis])
    if shape[axis] < 1:
        raise ValueError(
            f"bands of {low.shape[axis]} samples are too short for a wavelet of {bank.taps} taps"
        )
    return _run(bank, axis, shape, True, [low, high])[0]

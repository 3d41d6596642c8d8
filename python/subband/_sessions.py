"""Runs a job on host arrays of any size in the library's session, which chooses the precision and the strips."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._devices import Device, cached, place
from ._holes import with_nan
from ._interrupt import interruptible
from ._libraries import NUMPY, Array
from ._samples import Axes, optional_whole, stored_type

_R = TypeVar("_R")

#: The types that a session reads where they are.
_IN_PLACE = ("float32", "float64", "int32", "uint8", "int8", "uint16", "int16")


def _is_dense(array: Array) -> bool:
    return bool(array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative)


class Source:
    """A NumPy array as a session reads it: where it is, or else a few converted rows at a time."""

    bands = False

    def __init__(
        self, array: Array, axes: Axes, layout: _native.Layout | None = None, mask: Array = None
    ) -> None:
        self.layout, self.masked = layout, mask is not None and bool(mask.any())
        self._mask = axes.to_planes(NUMPY, mask) if self.masked else None
        self._axes = axes
        self._planes = planes = axes.to_planes(NUMPY, array)
        self.picture = axes.describe(stored_type(NUMPY, array))
        in_place = NUMPY.type_name(planes) in _IN_PLACE and _is_dense(planes) and not self.masked
        self.memory = [planes] if in_place else None

    def read(self, plane: int, first: int, end: int, dtype: str) -> Array:
        rows = self._axes.rows(plane, first, end)
        if self._mask is None:
            return NUMPY.dense(self._planes[rows], dtype)
        return with_nan(self._planes[rows], self._mask[rows], "float64")


class Bands:
    """The dense arrays of some coefficients, as a session's source or its target."""

    bands, masked = True, False
    #: A session sets it, when these are its target.
    has_holes = False

    def __init__(self, layout: _native.Layout, axes: Axes, groups: Sequence[Array], pending: int = 0) -> None:
        self.layout, self.memory, self.pending = layout, groups, pending
        self.picture = axes.describe(NUMPY.type_name(groups[0]))

    def begin(self, shape: Sequence[int], dtype: str) -> Sequence[Array]:
        return self.memory


def _share_memory(one: Array, other: Array) -> bool:
    def file(array: Any) -> object:
        while array is not None and not isinstance(array, np.memmap):
            array = getattr(array, "base", None)
        return array is not None and array.filename

    return np.may_share_memory(one, other) or bool(file(one) and file(one) == file(other))


class Target:
    """Takes a session's result, in `out` or in a new array.

    `arrange` says what the axes of the result are, from its planes, rows and columns. `dtype` is that of a new
    array, unless it is the job's own.
    """

    def __init__(
        self,
        arrange: Callable[[Sequence[int]], Axes],
        out: Array = None,
        inputs: Sequence[Array] = (),
        dtype: str | None = None,
    ) -> None:
        if out is not None:
            if not isinstance(out, np.ndarray) or not out.flags.writeable:
                raise ValueError("out must be a writable NumPy array or memory map")
            if any(_share_memory(out, one) for one in inputs):
                raise ValueError("out must not share memory or a file with the input")
        self._arrange, self._dtype = arrange, dtype
        self.array = out
        #: The bytes of a new array, which the job has yet to fill.
        self.pending = 0

    def begin(self, shape: Sequence[int], dtype: str) -> list[Array] | None:
        axes, kind = self._arrange(shape), self._dtype or dtype
        if self.array is None:
            self.array = axes.from_planes(NUMPY, np.empty((*axes.leading, *axes.size), kind))
            self.pending = self.array.nbytes
        elif self.array.shape != axes.shape(axes.size):
            raise ValueError(f"out must be an array of shape {axes.shape(axes.size)}")
        # Floats may be rounded to a narrower float, but nothing may wrap round or be cut to a whole number.
        elif not np.can_cast(kind, self.array.dtype, "same_kind" if "float" in kind else "safe"):
            raise ValueError(f"out must be able to hold {kind}, which {self.array.dtype} is not")
        self._axes = axes
        self._planes = planes = axes.to_planes(NUMPY, self.array)
        return [planes] if self._dtype is None and planes.dtype == dtype and _is_dense(planes) else None

    def write(self, plane: int, first: int, end: int, samples: Array) -> None:
        rows = samples.reshape(end - first, -1)
        with np.errstate(over="raise", under="ignore"):
            self._planes[self._axes.rows(plane, first, end)] = rows > 0 if self._dtype == "bool" else rows


class _Idle(list[_native.Session]):
    """The sessions that no thread is using."""

    @property
    def nbytes(self) -> int:
        return sum(session.nbytes for session in self)


@cached
def _idle(device: _native.Device, limit: int | None) -> _Idle:
    return _Idle()


def in_session(
    call: Callable[[_native.Session], _R],
    work: int,
    device: Device | str | None,
    memory_limit: int | None,
    gpu: int | None = None,
) -> _R:
    """`work` is as `interruptible` counts it. `gpu` is the CUDA device that the caller's array came from."""
    limit, narrow = optional_whole("memory_limit", memory_limit), place(device, gpu, "float32")
    idle = _idle(narrow, limit)
    try:
        session = idle.pop()
    except IndexError:
        session = _native.Session(narrow, place(device, gpu, "float64"), limit)
    # One that was interrupted may still be at work, so only one that has ended well is kept.
    result = interruptible(lambda: call(session), work, session.cancellation)
    idle.append(session)
    return result

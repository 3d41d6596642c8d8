"""Runs an application: in a session, or on a tensor where that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import _native
from ._devices import Device, cached, launch, place
from ._holes import adopt_with_mask, holes_of
from ._libraries import NUMPY, Array, Library
from ._samples import Axes, chosen_precision, precision, refuse_gradients, stored_type
from ._sessions import Source, Target, in_session

_R = TypeVar("_R")

Recipe: TypeAlias = tuple[Any, ...]
"""A function that makes a `_native.Job`, and its arguments, which are hashable."""

Arrange: TypeAlias = Callable[[Sequence[int]], Axes]
"""Gives the axes of a result, from its planes, rows and columns."""


def _plain(recipe: Recipe) -> Recipe:
    if any(hasattr(setting, "shape") and setting.shape for setting in recipe):
        raise TypeError("a setting must be one number, not an array")
    return tuple(setting.item() if hasattr(setting, "shape") else setting for setting in recipe)


def job(recipe: Recipe) -> _native.Job:
    make, *settings = _plain(recipe)
    made: _native.Job = make(*settings)
    return made


@dataclass(frozen=True)
class _Prepared:
    kernel: _native.Kernel
    shape: list[int]

    @property
    def nbytes(self) -> int:
        return self.kernel.nbytes


@cached
def _prepared(
    recipe: Recipe, picture: tuple[tuple[int, ...], str, int], dtype: str, device: _native.Device
) -> _Prepared:
    return _Prepared(*job(recipe).kernel(picture, dtype, device))


class Input:
    """An image, with the arguments that every application has. `cost` is the work on a sample, against a wavelet's."""

    def __init__(
        self,
        image: Array,
        channel_axis: int | None,
        dtype: Any,
        device: Device | str | None,
        memory_limit: int | None = None,
        out: Array = None,
        cost: int = 32,
        mask: Array = None,
        dims: int = 2,
    ) -> None:
        self.library: Library
        self.library, self.array, self.mask = adopt_with_mask(image, mask)
        self.axes = Axes.of(self.array.shape, channel_axis, dims)
        self.chosen = chosen_precision(dtype)
        self.dtype = precision(self.library, self.array, self.chosen)
        self._device, self._limit, self._out, self._work = device, memory_limit, out, cost * self.axes.samples

    @property
    def stays(self) -> bool:
        """Whether it is a tensor that a kernel takes where it is."""
        return self.library is not NUMPY and self._limit is None and self._out is None

    def source(self) -> Source:
        return Source(self.library.to_host(self.array), self.axes, mask=self.mask)

    def probes(self) -> Array:
        """A few thousand of its samples, which is all that leaves a GPU."""
        places = np.unravel_index(_native.probes(self.axes.samples), self.array.shape)
        found = self.array[tuple(self.library.from_host(self.array, at) for at in places)]
        return np.nan_to_num(self.library.to_host(found).astype(np.float64), posinf=0, neginf=0)

    def in_session(self, call: Callable[[_native.Session], _R]) -> _R:
        return in_session(call, self._work, self._device, self._limit, self.library.gpu(self.array))

    def like(self, result: Array) -> Array:
        """A NumPy result, in the library and on the device of the image."""
        return self.library.from_host(self.array, result)

    def alike(self, shape: Sequence[int]) -> Axes:
        """The axes of a result that has a plane for each of these."""
        return Axes(self.axes.leading, (*self.axes.size[:-2], shape[1], shape[2]), self.axes.channel_axis)

    def through_host(
        self, made: _native.Job, arrange: Arrange, others: Sequence["Input"] = (), dtype: str | None = None
    ) -> Array:
        """The result of a job on this image and the `others`. `dtype` is its type, unless that is the job's own.

        If any of them has a mask, it is a masked array.
        """
        inputs = [self, *others]
        sources = [one.source() for one in inputs]
        on_host = [one.library.to_host(one.array) for one in inputs if one.library.gpu(one.array) is None]
        target = Target(arrange, self._out, on_host, dtype)
        self.in_session(lambda session: session.run(made, sources, target, self.chosen))
        if self._out is not None:
            return self._out
        result = target.array
        if all(one.mask is None for one in inputs):
            return self.like(result)
        if dtype == "bool":
            return np.ma.masked_array(result, holes_of(self.array, self.mask))
        return np.ma.masked_array(result, result < 0 if result.dtype == np.int32 else np.isnan(result))

    def run(
        self,
        recipe: Recipe,
        arrange: Arrange | None = None,
        *,
        squares: bool = False,
        dtype: str | None = None,
    ) -> Array:
        """The result of a job that `squares` its samples or not. `dtype` is bool or int32 for marks or labels."""
        if dtype != "int32":
            refuse_gradients(self.array)
        library, arrange = self.library, arrange or self.alike
        if not self.stays:
            return self.through_host(job(recipe), arrange, dtype="bool" if dtype == "bool" else None)
        stored, working = stored_type(library, self.array), self.dtype
        if squares and stored == "float32" and self.chosen is None and self.axes.samples:
            working = _native.precision_for_squares(self.probes().astype(np.float32))
        planes = self.axes.dense(library, self.array, working)
        gpu = library.gpu(planes)
        prepared = _prepared(
            _plain(recipe), self.axes.describe(stored), working, place(self._device, gpu, working)
        )
        axes = arrange(prepared.shape)
        [result] = library.empty(
            planes, [(*axes.leading, *axes.size)], dtype if dtype == "int32" else working
        )
        launch(prepared.kernel, library, gpu, [planes], [result], self._work)
        result = axes.from_planes(library, result)
        return result > 0 if dtype == "bool" else result

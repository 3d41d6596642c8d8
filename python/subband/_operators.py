"""Runs an application that stays on its device from start to end."""

from collections.abc import Callable
from typing import Any, TypeAlias

from . import _native
from ._devices import Device, cached, launch, place
from ._libraries import Array, Library, adopt, library_of
from ._samples import Axes, chosen_precision, precision, refuse_gradients

Recipe: TypeAlias = tuple[Any, ...]
"""A function that makes a `_native.Operator`, and its arguments, which are hashable."""


def operator(recipe: Recipe) -> _native.Operator:
    make: Callable[..., _native.Operator] = recipe[0]
    return make(*recipe[1:])


@cached
def _kernel(
    recipe: Recipe, axes: Axes, dtype: str, device: _native.Device
) -> tuple[_native.Kernel, list[int]]:
    return operator(recipe).kernel((axes.planes, *axes.size), dtype, device)


class Input:
    """The planes of a picture, where they are."""

    def __init__(self, image: Array, channel_axis: int | None, dtype: Any) -> None:
        self.library: Library
        self.library, self.array = adopt(image)
        self.axes = Axes.of(self.array.shape, channel_axis)
        self.dtype = precision(self.library, self.array, chosen_precision(dtype))

    def run(self, recipe: Recipe, device: Device | str | None, *, labels: bool = False) -> Array:
        """The result, as `[planes, rows, cols]`."""
        library = self.library
        if not labels:
            refuse_gradients(self.array)
        if any(hasattr(setting, "shape") and setting.shape for setting in recipe):
            raise TypeError("a setting must be one number, not an array")
        recipe = tuple(setting.item() if hasattr(setting, "shape") else setting for setting in recipe)
        planes = self.axes.dense(library, self.array, self.dtype)
        gpu = library.gpu(planes)
        kernel, shape = _kernel(recipe, self.axes, self.dtype, place(device, gpu, self.dtype))
        [result] = library.empty(planes, [shape], "int32" if labels else self.dtype)
        launch(kernel, library, gpu, [planes], [result])
        if library.checks_values and not _native.all_finite(result):
            raise OverflowError(f"the result overflowed {self.dtype}: rescale the picture")
        return result

    def pictures(self, result: Array) -> Array:
        """A result with a plane for each of these, arranged as these were."""
        return self.axes.from_planes(self.library, result.reshape(*self.axes.leading, *result.shape[1:]))


def host_place(image: Array, planes: Array, device: Device | str | None) -> _native.Device:
    """For an application that takes `image` through the host, as the NumPy array `planes`."""
    return place(device, library_of(image).gpu(image), planes.dtype.name)

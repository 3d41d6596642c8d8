"""Arrays as users have them, turned into the planes that a kernel takes."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._holes import adopt_with_mask, with_nan
from ._libraries import NUMPY, Array, Library, adopt, is_compiling, library_of

_PRECISIONS = {
    **dict.fromkeys(
        ("bool", "uint8", "int8", "uint16", "int16", "float16", "bfloat16", "float32"), "float32"
    ),
    **dict.fromkeys(("uint32", "int32", "uint64", "int64", "float64", "float96", "float128"), "float64"),
}
#: The type of the real and imaginary parts that each complex type is worked on in.
PARTS = {
    **dict.fromkeys(("complex32", "complex64"), "float32"),
    **dict.fromkeys(("complex128", "complex192", "complex256"), "float64"),
}
_COMPLEX = {"float32": "complex64", "float64": "complex128"}
_KINDS = {
    1: ("signal", "samples"),
    2: ("image", "rows and columns"),
    3: ("volume", "slices, rows and columns"),
}


def whole(name: str, value: int) -> int:
    """A setting that counts something. The library checks its real range."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not 0 <= number < 1 << 63:
        raise ValueError(f"{name} is out of range: {number}")
    return number


def _side(side: int) -> int:
    """As `whole`, but a side that PyTorch is tracing as a symbol stays one."""
    if (isinstance(side, int) and side >= 0 and is_compiling()) or type(side).__name__ == "SymInt":
        return side
    return whole("a side", side)


def optional_whole(name: str, value: int | None) -> int | None:
    return None if value is None else whole(name, value)


def chosen_precision(dtype: Any) -> str | None:
    if dtype is None:
        return None
    name = str(dtype).removeprefix("torch.")
    if name not in ("float32", "float64"):
        name = np.dtype(dtype).name if name == str(dtype) else name
    if name not in ("float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, not {name}")
    return name


def precision(library: Library, array: Array, chosen: str | None = None) -> str:
    name = library.type_name(array)
    if name not in _PRECISIONS:
        raise TypeError(f"samples must be real numbers, not {name}")
    return chosen or _PRECISIONS[name]


def linear_type(library: Library, array: Array, chosen: str | None = None) -> str:
    """The type of a transform's results. Unlike `precision`, it keeps complex numbers, and a tensor's 16 bits."""
    name = library.type_name(array)
    if name in PARTS and chosen != "int32":
        return _COMPLEX[chosen or PARTS[name]]
    return name if chosen is None and name in library.halves else precision(library, array, chosen)


def common_type(names: Sequence[str]) -> str:
    """The `linear_type` that holds all of these."""
    if all(name == names[0] for name in names):
        return names[0]
    part = "float64" if any(name in ("float64", "complex128") for name in names) else "float32"
    return _COMPLEX[part] if any(name in PARTS for name in names) else part


def stored_type(library: Library, array: Array) -> str:
    """The name of its type, or of the nearest that the library knows."""
    working, name = precision(library, array), library.type_name(array)
    return working if name in ("bfloat16", "float96", "float128") else name


def integers(library: Library, array: Array) -> Array:
    """As int32, which must hold them exactly."""
    precision(library, array)
    converted = library.dense(array, "int32")
    fits = library.type_name(array) in ("bool", "uint8", "int8", "uint16", "int16", "int32")
    if not fits and not bool((converted == array).all()):
        raise ValueError("the samples must be whole numbers that int32 holds")
    return converted


def converted(array: Array, like: Array) -> Array:
    """In the type of `like`, with no fraction or imaginary part lost."""
    library, array = adopt(array)
    dtype = library_of(like).type_name(like)
    if dtype not in PARTS:
        precision(library, array)
    return integers(library, array) if dtype == "int32" else library.dense(array, dtype)


def all_finite(dense: Array) -> bool:
    return _native.all_finite(NUMPY.as_pairs(dense) if dense.dtype.kind == "c" else dense)


def check_finite(array: Array, what: str = "the image", planes: Array = None, holes: bool = False) -> None:
    """`planes` is the dense form of `array`, unless it is dense itself. With `holes`, NaN is allowed."""
    dense = array if planes is None else planes
    if all_finite(dense) or (holes and not np.isinf(dense).any()):
        return
    faults = np.argwhere(np.isinf(array) if holes else ~np.isfinite(array))
    if len(faults) == 0:
        raise ValueError(f"{what} has values beyond the range of {planes.dtype}")
    at = tuple(faults[0].tolist())
    raise ValueError(f"{what} has {array[at]} at {list(at)}, which is not finite: replace it first")


def black_and_white(given: Sequence[float] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    if len(given) != 2:
        raise ValueError(f"value_range must be black and white, not {given!r}")
    return float(given[0]), float(given[1])


def has_channels_last(shape: Sequence[int]) -> bool:
    return len(shape) > 2 and shape[-1] in (1, 3, 4) and shape[-2] > 4 and shape[-3] > 4


def refuse_gradients(*arrays: Array) -> None:
    if any(library_of(array).needs_gradient([array]) for array in arrays):
        raise ValueError("only the transforms have gradients: detach the tensor first")


@dataclass(frozen=True, slots=True)
class Axes:
    """What the axes of an array mean. Planes have the colours as the last of the `leading` axes.

    A plane is a signal, an image or a volume, as `size` has one, two or three sides.
    """

    leading: tuple[int, ...]
    size: tuple[int, ...]
    #: Counted from the end.
    channel_axis: int | None

    @staticmethod
    def of(shape: Sequence[int], channel_axis: int | None, dims: int = 2) -> "Axes":
        if dims not in _KINDS:
            raise ValueError(f"dims must be 1, 2 or 3, not {dims}")
        sides = [_side(side) for side in shape]
        if len(sides) < dims + (channel_axis is not None):
            kind, needed = _KINDS[dims]
            needed = needed if channel_axis is None else f"{needed.replace(' and', ',')} and channels"
            raise ValueError(f"an array of shape {tuple(sides)} is no {kind}: it needs {needed}")
        if channel_axis is not None:
            if not -len(sides) <= operator.index(channel_axis) < len(sides):
                raise ValueError(f"channel_axis {channel_axis} is no axis of shape {tuple(sides)}")
            channel_axis = channel_axis % len(sides) - len(sides)
            channels = sides.pop(channel_axis)
            sides.insert(len(sides) - dims, channels)
        elif len(sides) > dims > 1 and has_channels_last(sides):
            kind = _KINDS[dims][0]
            raise ValueError(
                f"an array of shape {tuple(sides)} seems to be one {kind} with its channels last: "
                f"give channel_axis=-1, or channel_axis={-1 - dims} for a batch of narrow {kind}s"
            )
        # A kernel serves one size of plane, so a tracer must fix that.
        size = tuple([operator.index(side) for side in sides[-dims:]])
        return Axes(tuple(sides[:-dims]), size, channel_axis)

    @property
    def dims(self) -> int:
        return len(self.size)

    @property
    def planes(self) -> int:
        return math.prod(self.leading)

    @property
    def samples(self) -> int:
        return self.planes * math.prod(self.size)

    @property
    def colour(self) -> bool:
        return self.channel_axis is not None and self.leading[-1] == 3 and self.dims > 1

    def describe(self, stored: str) -> tuple[tuple[int, ...], str, int]:
        """An image of samples with this type, as the native half is told of it."""
        channels = 1 if self.channel_axis is None or self.dims == 1 else self.leading[-1]
        return (self.planes, *self.size), stored, channels

    def rows(self, plane: int, first: int, end: int) -> tuple[Any, ...]:
        """The index into the planes of some rows, which the native half counts in slices, or in signals."""
        if self.dims == 1:
            return np.unravel_index(range(first, end), self.leading) if self.leading else (None,)
        return (*np.unravel_index(plane, (*self.leading, *self.size[:-2])), slice(first, end))

    def shape(self, size: Sequence[int]) -> tuple[int, ...]:
        """Of the user's arrays, for planes of `size`."""
        sides = [*self.leading, *size]
        if self.channel_axis is not None:
            sides.insert(len(sides) + self.channel_axis, sides.pop(-1 - self.dims))
        return tuple(sides)

    def to_planes(self, library: Library, array: Array) -> Array:
        if self.channel_axis is None or self.channel_axis == -1 - self.dims:
            return array
        return library.move_axis(array, self.channel_axis, -1 - self.dims)

    def from_planes(self, library: Library, planes: Array) -> Array:
        if self.channel_axis is None or self.channel_axis == -1 - self.dims:
            return planes
        return library.move_axis(planes, -1 - self.dims, self.channel_axis)

    def dense(self, library: Library, array: Array, dtype: str) -> Array:
        """Its planes, checked and ready for a kernel."""
        planes = self.to_planes(library, array)
        if dtype == "int32":
            return integers(library, planes)
        planes = library.dense(planes, dtype)
        if library.checks_values:
            check_finite(array, planes=planes)
        return planes


def host_planes(image: Array, channel_axis: int | None, dtype: Any) -> tuple[Axes, Array]:
    """For what works on host arrays: `[planes, rows, cols]` in NumPy, with NaN in the holes."""
    library, array, mask = adopt_with_mask(image)
    axes, array = Axes.of(array.shape, channel_axis), library.to_host(array)
    working = precision(NUMPY, array, chosen_precision(dtype))
    array = array if mask is None else with_nan(array, mask, working)
    planes = NUMPY.dense(axes.to_planes(NUMPY, array), working)
    check_finite(array, planes=planes, holes=True)
    if planes.size == 0:
        raise ValueError(f"the image is empty: its shape is {array.shape}")
    return axes, planes.reshape(axes.planes, *axes.size)


def like(image: Array, result: Array) -> Array:
    """A NumPy result, in the library and on the device of `image`."""
    library, array, _ = adopt_with_mask(image)
    return library.from_host(array, result)

"""What differs between NumPy, PyTorch and CuPy. The last two are imported only once the caller has."""

import sys
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, TypeAlias, TypeVar

import numpy as np

Array: TypeAlias = Any
"""A NumPy array, a PyTorch tensor or a CuPy array."""

_F = TypeVar("_F", bound=Callable[..., Any])

#: GPU kernels load this many bytes at once.
ALIGNMENT = 16


class Library:
    """NumPy, and the defaults for the others."""

    #: Whether NaN is a hole and infinity is refused. In tensors they propagate, as mixed precision needs.
    checks_values = True
    #: The types of 16 bits that the transforms keep.
    halves: tuple[str, ...] = ()

    def __init__(self, module: Any) -> None:
        self.module = module

    def adopt(self, array: object) -> Array:
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise ValueError("this takes no masked samples: fill them first")
        return np.asarray(array)

    def type_name(self, array: Array) -> str:
        return _type_names[array.dtype]

    def dense(self, array: Array, dtype: str) -> Array:
        """In row-major order and aligned. It is a copy only if it must be."""
        # What overflows becomes infinite, which is refused later.
        if array.dtype != dtype:
            with np.errstate(over="ignore", invalid="ignore"):
                return array.astype(dtype, order="C")
        return array if array.flags.c_contiguous and array.flags.aligned else array.copy()

    def empty(self, like: Array, shapes: Sequence[Sequence[int]], dtype: str) -> list[Array]:
        return [np.empty(shape, dtype) for shape in shapes]

    def copy(self, array: Array) -> Array:
        return array.copy()

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        return self.module.moveaxis(array, source, destination)

    def split(self, array: Array, lengths: Sequence[int]) -> Sequence[Array]:
        """Views of the last axis."""
        return [array[..., end - n : end] for n, end in zip(lengths, accumulate(lengths))]

    def unstack(self, array: Array, dims: int) -> Sequence[Array]:
        """Views of the axis before the last `dims`."""
        if array.ndim == dims + 1:
            return list(array)
        rest = (slice(None),) * dims
        return [array[(..., n, *rest)] for n in range(array.shape[-1 - dims])]

    def as_pairs(self, array: Array) -> Array:
        """A dense complex array as real numbers, with a last axis for the two parts."""
        return array.view(array.real.dtype).reshape(*array.shape, 2)

    def from_pairs(self, pairs: Array) -> Array:
        return pairs.view(np.result_type(pairs.dtype, np.complex64))[..., 0]

    def gpu(self, array: Array) -> int | None:
        return None

    def stream(self, gpu: int) -> int:
        return 0

    def lend(self, arrays: Sequence[Array]) -> Sequence[object]:
        """As a kernel takes them. Work on them is ordered by `stream`."""
        return arrays

    def to_host(self, array: Array) -> Array:
        return array

    def from_host(self, like: Array, array: Array) -> Array:
        return array

    def needs_gradient(self, arrays: Sequence[Array]) -> bool:
        return False

    def is_tracked(self, array: Array) -> bool:
        """Whether the library records what is made of it, so that its results should not be written in place."""
        return False

    def is_aligned(self, arrays: Sequence[Array]) -> bool:
        """Whether a kernel can write where they start."""
        return True

    def applied(
        self,
        linear: Any,
        inverse: bool,
        adjoint: bool,
        inputs: Sequence[Array],
        outputs: Sequence[Array] | None,
    ) -> Sequence[Array]:
        """Runs a `Linear`, in whatever way the library must to keep track of it."""
        results: Sequence[Array] = linear._run(self, inverse, adjoint, inputs, outputs)
        return results

    def overwritten(self, arrays: Sequence[Array]) -> None:
        """Is told of arrays that a kernel has changed."""


class _TypeNames(dict[Any, str]):
    """Asking a dtype for its name takes longer than a small transform."""

    def __missing__(self, dtype: Any) -> str:
        name = self[dtype] = getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")
        return name


_type_names = _TypeNames()


class _CuPy(Library):
    checks_values = False

    def adopt(self, array: object) -> Array:
        return array

    def dense(self, array: Array, dtype: str) -> Array:
        if array.dtype == dtype and array.flags.c_contiguous and not array.data.ptr % ALIGNMENT:
            return array
        with array.device:
            return array.astype(dtype, order="C")

    def empty(self, like: Array, shapes: Sequence[Sequence[int]], dtype: str) -> list[Array]:
        with like.device:
            return [self.module.empty(shape, dtype) for shape in shapes]

    def is_aligned(self, arrays: Sequence[Array]) -> bool:
        return not any(array.data.ptr % ALIGNMENT for array in arrays)

    def gpu(self, array: Array) -> int:
        return int(array.device.id)

    def stream(self, gpu: int) -> int:
        return int(self.module.cuda.get_current_stream(gpu).ptr)

    def lend(self, arrays: Sequence[Array]) -> Sequence[object]:
        return [array.__dlpack__(stream=-1) for array in arrays]

    def to_host(self, array: Array) -> Array:
        return array.get()

    def from_host(self, like: Array, array: Array) -> Array:
        with like.device:
            return self.module.asarray(array)


NUMPY = Library(np)
KNOWN: dict[type, Library] = {np.ndarray: NUMPY}


def library_of(array: object) -> Library:
    """Whatever is not a tensor or a CuPy array goes through NumPy."""
    if (known := KNOWN.get(type(array))) is not None:
        return known
    if (torch := sys.modules.get("torch")) is not None and isinstance(array, torch.Tensor):
        from ._tensors.library import TORCH

        return TORCH
    if (cupy := sys.modules.get("cupy")) is not None and isinstance(array, cupy.ndarray):
        return KNOWN.setdefault(type(array), _CuPy(cupy))
    return NUMPY


def is_compiling() -> bool:
    """Whether PyTorch's compiler is reading the caller, which must then keep away from caches and from native code."""
    return (torch := sys.modules.get("torch")) is not None and torch.compiler.is_compiling()


def constant(function: _F) -> _F:
    """As `torch.compiler.assume_constant_result`, without importing PyTorch. The compiler then calls it, and does not read it."""
    vars(function)["_dynamo_marked_constant"] = True
    return function


def adopt(array: object) -> tuple[Library, Array]:
    library = library_of(array)
    return library, library.adopt(array)

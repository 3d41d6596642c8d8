"""What differs between NumPy, PyTorch and CuPy. The last two are never imported from here."""

import sys
from collections.abc import Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array, a PyTorch tensor or a CuPy array."""

# GPU kernels load this many bytes at once.
_ALIGNMENT = 16


class Library:
    """NumPy, and the defaults for the others."""

    #: Whether NaN is a hole and infinity is refused. In tensors they propagate, as mixed precision needs.
    checks_values = True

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
        if array.dtype == dtype and array.flags.c_contiguous and not array.data.ptr % _ALIGNMENT:
            return array
        with array.device:
            return array.astype(dtype, order="C")

    def empty(self, like: Array, shapes: Sequence[Sequence[int]], dtype: str) -> list[Array]:
        with like.device:
            return [self.module.empty(shape, dtype) for shape in shapes]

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


_requires_grad = attrgetter("requires_grad")


class _Torch(Library):
    checks_values = False

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        # Later versions have no tracer.
        self._is_tracing = getattr(getattr(module, "jit", None), "is_tracing", bool)
        self._forward_mode = module.autograd.forward_ad
        # The public way makes an object, which takes microseconds.
        self._raw_stream = getattr(module._C, "_cuda_getCurrentRawStream", None)

    def adopt(self, array: Any) -> Array:
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"a tensor must be on the CPU or on CUDA, not on {array.device}")
        if self._is_tracing():
            raise RuntimeError("torch.jit.trace cannot record subband's kernels: call the module itself")
        return array.resolve_neg()

    def dense(self, array: Array, dtype: str) -> Array:
        wanted = getattr(self.module, dtype)
        if array.dtype is wanted and array.is_contiguous() and not array.data_ptr() % _ALIGNMENT:
            return array
        return array.to(wanted, memory_format=self.module.contiguous_format, copy=True).contiguous()

    def empty(self, like: Array, shapes: Sequence[Sequence[int]], dtype: str) -> list[Array]:
        wanted, new = getattr(self.module, dtype), like.new_empty
        if like.dtype is wanted:
            # Naming the type takes as long as the allocation, and a tuple of sides is slower to parse.
            return [new(*shape) for shape in shapes]
        return [new(shape, dtype=wanted) for shape in shapes]

    def copy(self, array: Array) -> Array:
        return array.clone()

    def split(self, array: Array, lengths: Sequence[int]) -> Sequence[Array]:
        # Its gradient is one concatenation, where each slice's would be a whole array.
        parts: Sequence[Array] = array.split(lengths, -1)
        return parts

    def unstack(self, array: Array, dims: int) -> Sequence[Array]:
        parts: Sequence[Array] = array.unbind(-1 - dims)
        return parts

    def as_pairs(self, array: Array) -> Array:
        return self.module.view_as_real(array.resolve_conj())

    def from_pairs(self, pairs: Array) -> Array:
        return self.module.view_as_complex(pairs)

    def gpu(self, array: Array) -> int | None:
        return array.get_device() if array.is_cuda else None

    def stream(self, gpu: int) -> int:
        raw = self._raw_stream
        return int(raw(gpu) if raw else self.module.cuda.current_stream(gpu).cuda_stream)

    def lend(self, arrays: Sequence[Array]) -> Sequence[object]:
        return list(map(self.module.to_dlpack, arrays))

    def to_host(self, array: Array) -> Array:
        array = array.detach().cpu()
        return (array.float() if array.dtype is self.module.bfloat16 else array).numpy()

    def from_host(self, like: Array, array: Array) -> Array:
        return self.module.from_numpy(np.array(array, order="C")).to(like.device)

    def needs_gradient(self, arrays: Sequence[Array]) -> bool:
        if any(map(_requires_grad, arrays)) and self.module.is_grad_enabled():
            return True
        forward = self._forward_mode
        # Asking each tensor takes microseconds.
        dual = getattr(forward, "_current_level", 0) >= 0
        return dual and any(forward.unpack_dual(one).tangent is not None for one in arrays)

    def overwritten(self, arrays: Sequence[Array]) -> None:
        # Autograd then refuses a backward pass that needs their old values.
        for array in arrays:
            self.module.autograd.graph.increment_version(array)


NUMPY = Library(np)
_known: dict[type, Library] = {np.ndarray: NUMPY}


def library_of(array: object) -> Library:
    """Whatever is not a tensor or a CuPy array goes through NumPy."""
    if (known := _known.get(type(array))) is not None:
        return known
    for name, kind, library in (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy)):
        module = sys.modules.get(name)
        if module is not None and isinstance(array, getattr(module, kind)):
            return _known.setdefault(type(array), library(module))
    return NUMPY


def adopt(array: object) -> tuple[Library, Array]:
    library = library_of(array)
    return library, library.adopt(array)

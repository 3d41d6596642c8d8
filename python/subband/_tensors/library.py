"""Tensors as a `Library`. Plain ones go straight to a kernel, and all others through PyTorch's dispatcher."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack, _len_torch_function_stack
from torch.compiler import is_compiling

from .._libraries import ALIGNMENT, KNOWN, Array, Library
from . import autograd, ops, pytree

_PLAIN = (torch.Tensor, torch.nn.Parameter)
_TYPE_NAMES = {
    dtype: str(dtype).removeprefix("torch.")
    for dtype in vars(torch).values()
    if isinstance(dtype, torch.dtype)
}
_TYPES = {name: dtype for dtype, name in _TYPE_NAMES.items()}
# Later versions have no tracer.
_is_tracing = getattr(torch._C, "_is_tracing", bool)


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether it has memory, and no compiler, tracer or transform of functions needs to see what is done to it."""
    return not (
        is_compiling()
        or type(tensor) not in _PLAIN
        or tensor.is_meta
        or _len_torch_dispatch_stack()
        or _len_torch_function_stack()
        or _are_functorch_transforms_active()
    )


def _refuse_tracing(tensors: Sequence[torch.Tensor]) -> None:
    """A tracer would take what a kernel writes behind its back for a constant."""
    if torch.compiler.is_dynamo_compiling():
        return
    from torch._subclasses.fake_tensor import is_fake
    from torch.fx.experimental.proxy_tensor import get_proxy_mode

    is_wrapped = torch._C._functorch.is_functorch_wrapped_tensor
    if get_proxy_mode() is not None or any(one.is_meta or is_fake(one) or is_wrapped(one) for one in tensors):
        raise RuntimeError(
            "only subband's transforms can be traced, run on the meta device or go through torch.func: "
            "call this outside, on a tensor that has samples"
        )


class _Torch(Library):
    checks_values = False
    halves = ("float16", "bfloat16")

    def adopt(self, array: Any) -> Array:
        if not (array.is_cuda or array.is_cpu or array.is_meta):
            raise ValueError(f"a tensor must be on the CPU or on CUDA, not on {array.device}")
        if is_compiling():
            return array
        if _is_tracing():
            raise RuntimeError("torch.jit.trace cannot record subband's kernels: use torch.export")
        return array.resolve_neg()

    def type_name(self, array: Array) -> str:
        return _TYPE_NAMES[array.dtype]

    def dense(self, array: Array, dtype: str) -> Array:
        wanted = _TYPES[dtype]
        if not is_plain(array):
            return array.to(wanted).contiguous()
        return self.aligned(array, wanted)

    @staticmethod
    def aligned(array: Array, dtype: torch.dtype) -> Array:
        """`dense`, for a tensor that has memory."""
        if array.dtype is dtype and array.is_contiguous() and not array.data_ptr() % ALIGNMENT:
            return array
        return array.to(dtype, memory_format=torch.contiguous_format, copy=True).contiguous()

    def is_tracked(self, array: Array) -> bool:
        return not is_plain(array) or autograd.needs_gradient([array])

    def is_aligned(self, arrays: Sequence[Array]) -> bool:
        return not any(array.data_ptr() % ALIGNMENT for array in arrays)

    def empty(self, like: Array, shapes: Sequence[Sequence[int]], dtype: str) -> list[Array]:
        wanted, new = _TYPES[dtype], like.new_empty
        if like.dtype is wanted:
            # Naming the type takes as long as the allocation, and a tuple of sides is slower to parse.
            return [new(*shape) for shape in shapes]
        return [new(shape, dtype=wanted) for shape in shapes]

    def copy(self, array: Array) -> Array:
        return array.clone()

    def move_axis(self, array: Array, source: int, destination: int) -> Array:
        # Under its other name, `vmap` has no rule for it.
        return array.movedim(source, destination)

    def split(self, array: Array, lengths: Sequence[int]) -> Sequence[Array]:
        # Its gradient is one concatenation, where each slice's would be a whole array.
        parts: Sequence[Array] = array.split(lengths, -1)
        return parts

    def unstack(self, array: Array, dims: int) -> Sequence[Array]:
        parts: Sequence[Array] = array.unbind(-1 - dims)
        return parts

    def as_pairs(self, array: Array) -> Array:
        return torch.view_as_real(array.resolve_conj())

    def from_pairs(self, pairs: Array) -> Array:
        return torch.view_as_complex(pairs)

    def gpu(self, array: Array) -> int | None:
        return array.get_device() if array.is_cuda else None

    def stream(self, gpu: int) -> int:
        # The public way makes an object, which takes microseconds.
        return torch._C._cuda_getCurrentRawStream(gpu)

    def lend(self, arrays: Sequence[Array]) -> Sequence[object]:
        if not is_plain(arrays[0]):
            _refuse_tracing(arrays)
        return list(map(torch._C._to_dlpack, arrays))

    def to_host(self, array: Array) -> Array:
        if not is_plain(array):
            _refuse_tracing([array])
        array = array.detach().cpu().resolve_conj()
        return (array.float() if array.dtype is torch.bfloat16 else array).numpy()

    def from_host(self, like: Array, array: Array) -> Array:
        return torch.from_numpy(np.array(array, order="C")).to(like.device)

    def needs_gradient(self, arrays: Sequence[Array]) -> bool:
        return autograd.needs_gradient(arrays)

    def applied(
        self,
        linear: Any,
        inverse: bool,
        adjoint: bool,
        inputs: Sequence[Array],
        outputs: Sequence[Array] | None,
    ) -> Sequence[Array]:
        plain = is_plain(inputs[0]) and all(type(one) in _PLAIN for one in inputs[1:])
        if plain or outputs is not None:
            recorded = autograd.needs_gradient(inputs if outputs is None else [*inputs, *outputs])
            if recorded and outputs is not None:
                raise ValueError("out cannot be used while gradients are recorded")
            if recorded:
                return self._differentiated(linear, inverse, adjoint, inputs)
        if plain:
            results: Sequence[Array] = linear._run(self, inverse, adjoint, inputs, outputs)
            return results
        results = ops.call(inverse, adjoint, inputs, linear._spec())
        if outputs is None:
            return results
        if outputs[0].dtype != results[0].dtype:
            raise ValueError(f"out must hold {self.type_name(results[0])}")
        return [output.copy_(result) for output, result in zip(outputs, results)]

    def _differentiated(
        self, linear: Any, inverse: bool, adjoint: bool, inputs: Sequence[Array]
    ) -> Sequence[Array]:
        def again(transposed: bool, others: Sequence[Array]) -> Sequence[Array]:
            if any(map(torch._C._functorch.is_legacy_batchedtensor, others)):
                raise RuntimeError(
                    "autograd's own batched gradients cannot pass subband: use torch.func.jacrev"
                )
            dense = [self.dense(self.adopt(one), self.type_name(one)) for one in others]
            return self.applied(linear, inverse, adjoint != transposed, dense, None)

        return autograd.record(lambda own: linear._run(self, inverse, adjoint, own), again, inputs)

    def overwritten(self, arrays: Sequence[Array]) -> None:
        # Autograd then refuses a backward pass that needs their old values.
        torch.autograd.graph.increment_version(arrays)


TORCH = _Torch(torch)
KNOWN.update(dict.fromkeys(_PLAIN, TORCH))
ops.register(TORCH)
pytree.register()

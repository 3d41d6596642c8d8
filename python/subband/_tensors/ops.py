"""The four ops in `torch.ops.subband`. Each takes a list of tensors and a `spec_of`, and their leading axes are the batch."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch._compile import _disable_dynamo

from .._devices import device_for
from .._linear import Linear, parsed
from .._plan import plan_of_axes
from .._samples import Axes
from .._transforms import named_transform
from ..compat._steps import Bank, step_for
from . import autograd
from .level import level_for

#: Each one's name, under whether it is the inverse and whether it is an adjoint.
_NAMES = {
    (False, False): "forward",
    (True, False): "inverse",
    (False, True): "forward_adjoint",
    (True, True): "inverse_adjoint",
}
_TYPES = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128", "int32")
_REGISTRY = torch.library.Library("subband", "DEF")

Shapes = Sequence[tuple[int, ...]]


def call(inverse: bool, adjoint: bool, inputs: Sequence[torch.Tensor], spec: str) -> list[torch.Tensor]:
    outputs: list[torch.Tensor] = getattr(torch.ops.subband, _NAMES[inverse, adjoint]).default(
        list(inputs), spec
    )
    return outputs


@functools.lru_cache(1024)
def _parsed(spec: str) -> tuple[Any, ...]:
    kind, settings, size, *rest = parsed(spec)
    return kind, Bank(*settings) if kind == "step" else named_transform(dict(settings)), size, *rest


def _linear(spec: str, batch: tuple[int, ...]) -> Linear:
    kind, settings, size, *rest = _parsed(spec)
    if kind == "step":
        return step_for(settings, (*batch, *size), len(batch))
    if kind == "level":
        return level_for(settings, batch, size)
    return plan_of_axes(settings, Axes(batch, size, None), device_for(rest[0]))


@functools.lru_cache(1024)
def _shapes(spec: str, analyses: bool) -> tuple[Shapes, Shapes]:
    """Those of the inputs and of the outputs, without a batch."""
    linear = _linear(spec, ())
    pictures, groups = linear._picture_shapes, linear._group_shapes
    return (pictures, groups) if analyses else (groups, pictures)


def _batch(inputs: Sequence[torch.Tensor], shapes: Shapes) -> tuple[int, ...]:
    first = inputs[0]
    batch = tuple(first.shape[: max(first.ndim - len(shapes[0]), 0)])
    if [tuple(one.shape) for one in inputs] != [(*batch, *shape) for shape in shapes]:
        found = [tuple(one.shape) for one in inputs]
        raise ValueError(f"the tensors have shapes {found}, but need one batch of {list(shapes)}")
    if any((one.dtype, one.device) != (first.dtype, first.device) for one in inputs):
        raise ValueError("the tensors must have one type, and be on one device")
    if str(first.dtype).removeprefix("torch.") not in _TYPES:
        raise TypeError(f"the tensors must hold one of {_TYPES}, not {first.dtype}")
    return batch


def _define(library: Any, inverse: bool, adjoint: bool) -> None:
    name, analyses = _NAMES[inverse, adjoint], inverse == adjoint
    _REGISTRY.define(f"{name}(Tensor[] inputs, str spec) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
    op = getattr(torch.ops.subband, name).default

    def empty(inputs: Sequence[torch.Tensor], spec: str) -> list[torch.Tensor]:
        given, made = _shapes(spec, analyses)
        batch = _batch(inputs, given)
        return [inputs[0].new_empty((*batch, *shape)) for shape in made]

    def run(inputs: Sequence[torch.Tensor], spec: str) -> Sequence[torch.Tensor]:
        batch = _batch(inputs, _shapes(spec, analyses)[0])
        if 0 in batch:
            return empty(inputs, spec)
        dense = [library.aligned(one.detach(), one.dtype) for one in inputs]
        return _linear(spec, batch)._run(library, inverse, adjoint, dense)

    def differentiated(keys: Any, inputs: Sequence[torch.Tensor], spec: str) -> Sequence[torch.Tensor]:
        def below(own: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
            with torch._C._AutoDispatchBelowAutograd():
                outputs: Sequence[torch.Tensor] = op.redispatch(
                    keys & torch._C._after_autograd_keyset, own, spec
                )
            return outputs

        def again(transposed: bool, others: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
            return call(inverse, adjoint != transposed, others, spec)

        if not autograd.needs_gradient(inputs):
            return below(inputs)
        return list(autograd.record_at_this_level(below, again, inputs))

    def mapped(
        info: Any, axes: tuple[Sequence[int | None], None], inputs: Sequence[torch.Tensor], spec: str
    ) -> tuple[list[torch.Tensor], list[int]]:
        batched = [
            one.expand(info.batch_size, *one.shape) if axis is None else one.movedim(axis, 0)
            for one, axis in zip(inputs, axes[0])
        ]
        outputs = call(inverse, adjoint, batched, spec)
        return outputs, [0] * len(outputs)

    # Unlike `torch.compiler.disable`, this does not spend seconds on importing the compiler at once.
    for key in ("CPU", "CUDA"):
        _REGISTRY.impl(name, _disable_dynamo(run), key)
    _REGISTRY.impl(name, differentiated, "Autograd", with_keyset=True)
    torch.library.register_fake(f"subband::{name}", empty, lib=_REGISTRY)
    torch.library.register_vmap(f"subband::{name}", mapped, lib=_REGISTRY)


def register(library: Any) -> None:
    for inverse, adjoint in _NAMES:
        _define(library, inverse, adjoint)

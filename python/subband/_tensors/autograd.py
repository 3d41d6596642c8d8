"""Gradients of a linear map, backward and forward, to any order."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, TypeAlias

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

Tensors: TypeAlias = Sequence[torch.Tensor]
Run: TypeAlias = Callable[[Tensors], Tensors]
"""Applies the map, unseen by autograd."""
Again: TypeAlias = Callable[[bool, Tensors], Tensors]
"""Applies the map, or with True its transpose, so that autograd sees it."""

_requires_grad = attrgetter("requires_grad")


def needs_gradient(tensors: Tensors) -> bool:
    if any(map(_requires_grad, tensors)) and torch.is_grad_enabled():
        return True
    # Asking each tensor takes microseconds.
    dual = forward_ad._current_level >= 0
    return dual and any(forward_ad.unpack_dual(one).tangent is not None for one in tensors)


class _Linear(_SingleLevelFunction):
    """An ordinary `Function` cannot be an op's autograd kernel under `torch.func`, which calls that once for each level."""

    @staticmethod
    def forward(context: Any, job: tuple[Run, Again], *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        run, context.again = job
        return tuple(run(inputs))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *context.again(True, gradients)

    @staticmethod
    def jvp(context: Any, *tangents: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(context.again(False, tangents[1:]))


def record(run: Run, again: Again, inputs: Tensors) -> Tensors:
    function: Any = _Linear
    outputs: Tensors = function.apply((run, again), *inputs)
    return outputs


def record_at_this_level(run: Run, again: Again, inputs: Tensors) -> Tensors:
    """`record`, in an op's autograd kernel."""

    def for_outer_levels(own: Tensors) -> Tensors:
        # A function turns both modes off, and the transforms around this one would then miss the op.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            return run(own)

    with enable_single_level_autograd_function():
        return record(for_outer_levels, again, inputs)

"""Gradients for PyTorch. This is imported only once a tensor needs them."""

from collections.abc import Sequence
from typing import Any

import torch

from ._libraries import library_of
from ._linear import Linear


class _Linear(torch.autograd.Function):
    """Its backward pass is the adjoint, whose own backward pass is the transform again."""

    @staticmethod
    def forward(
        context: Any, job: tuple[Linear, bool, bool], *inputs: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        plan, inverse, adjoint = context.job = job
        return tuple(plan._run(library_of(inputs[0]), inverse, adjoint, inputs))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        plan, inverse, adjoint = context.job
        return None, *_applied(plan, inverse, not adjoint, gradients)

    @staticmethod
    def jvp(context: Any, *tangents: torch.Tensor) -> tuple[torch.Tensor, ...]:
        plan, inverse, adjoint = context.job
        return tuple(_applied(plan, inverse, adjoint, tangents[1:]))


def _applied(
    plan: Linear, inverse: bool, adjoint: bool, inputs: Sequence[torch.Tensor]
) -> Sequence[torch.Tensor]:
    library = library_of(inputs[0])
    dtype = library.type_name(inputs[0])
    dense = [library.dense(library.adopt(one), dtype) for one in inputs]
    return plan._apply(library, inverse, adjoint, dense, None)


def differentiate(
    plan: Linear, inverse: bool, adjoint: bool, inputs: Sequence[torch.Tensor]
) -> Sequence[torch.Tensor]:
    apply: Any = _Linear.apply
    outputs: Sequence[torch.Tensor] = apply((plan, inverse, adjoint), *inputs)
    return outputs

"""Gradients for PyTorch. This is imported only once a tensor needs them."""

from collections.abc import Sequence
from typing import Any

import torch

from ._libraries import library_of
from ._plan import Plan


class _Linear(torch.autograd.Function):
    """Its backward pass is the adjoint, whose own backward pass is the transform again."""

    @staticmethod
    def forward(
        context: Any, job: tuple[Plan, bool, bool], *inputs: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        plan, inverse, adjoint = context.job = job
        return tuple(plan._run(library_of(inputs[0]), inverse, adjoint, inputs))

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        plan, inverse, adjoint = context.job
        library = library_of(gradients[0])
        dtype = library.type_name(gradients[0])
        dense = [library.dense(library.adopt(gradient), dtype) for gradient in gradients]
        return None, *plan._apply(library, inverse, not adjoint, dense, None)


def differentiate(
    plan: Plan, inverse: bool, adjoint: bool, inputs: Sequence[torch.Tensor]
) -> Sequence[torch.Tensor]:
    apply: Any = _Linear.apply
    outputs: Sequence[torch.Tensor] = apply((plan, inverse, adjoint), *inputs)
    return outputs

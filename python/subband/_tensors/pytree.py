"""`Coefficients` as a pytree, whose leaves are an array for each scale and one for the lowpass."""

import json
from collections.abc import Iterable
from typing import Any, NoReturn, TypeAlias

from torch.utils import _pytree

from .._coefficients import Coefficients
from .._devices import device_for, device_settings
from .._libraries import library_of
from .._linear import parsed
from .._plan import plan_of_axes
from .._samples import Axes
from .._transforms import named_transform

_Context: TypeAlias = tuple[Any, ...]
"""The transform's settings, a plane's size, the channel axis and the device.

An exported program needs constants here. The batch is left out, since `vmap` and a dynamic shape change it.
"""


class _NoPlan:
    """Stands for the plan where the leaves are not bands, as in a tree of shapes or of `in_dims`."""

    def __init__(self, context: _Context) -> None:
        self.context = context

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError("the leaves of these Coefficients are not arrays of their bands' shapes")


def _flatten(coefficients: Coefficients) -> tuple[list[Any], _Context]:
    plan: Any = coefficients._plan
    if isinstance(plan, _NoPlan):
        return list(coefficients._groups), plan.context
    if coefficients.mask is not None:
        raise ValueError(
            "a pytree cannot hold the holes of these coefficients: unravel their ravel() to drop them"
        )
    axes = plan._axes
    context = plan._transform._settings, axes.size, axes.channel_axis, device_settings(plan._device)
    return list(coefficients._groups), context


def _with_keys(coefficients: Coefficients) -> tuple[list[tuple[Any, Any]], _Context]:
    groups, context = _flatten(coefficients)
    return [(_pytree.SequenceKey(n), group) for n, group in enumerate(groups)], context


def _unflatten(leaves: Iterable[Any], context: _Context) -> Coefficients:
    groups, (settings, size, channel_axis, device) = list(leaves), context
    transform, device = named_transform(dict(settings)), device_for(device)
    plan: Any = plan_of_axes(transform, Axes((), size, None), device)
    shapes = [tuple(getattr(group, "shape", ())) for group in groups]
    batch = shapes[0][: -len(plan._group_shapes[0])]
    if shapes != [(*batch, *shape) for shape in plan._group_shapes]:
        plan = _NoPlan(context)
        return Coefficients(plan, groups, {})
    if batch:
        plan = plan_of_axes(transform, Axes(batch, size, channel_axis), device)
    return Coefficients(plan, groups, {"dtype": library_of(groups[0]).type_name(groups[0])})


def register() -> None:
    _pytree.register_pytree_node(
        Coefficients,
        _flatten,
        _unflatten,
        serialized_type_name="subband.Coefficients",
        to_dumpable_context=json.dumps,
        from_dumpable_context=parsed,
        flatten_with_keys_fn=_with_keys,
    )

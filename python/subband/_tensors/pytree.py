"""`Coefficients` as a pytree, whose leaves are an array for each scale and one for the lowpass."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from torch.utils import _pytree

from .._coefficients import Coefficients
from .._devices import Device
from .._plan import plan_of_axes
from .._samples import Axes
from .._transforms import Transform, named_transform


@dataclass(frozen=True)
class _Context:
    """All but the batch, which `vmap` and a dynamic shape change. Trees match if their bands do."""

    transform: Transform
    size: tuple[int, ...]
    channel_axis: int | None = field(compare=False)
    dtype: str | None = field(compare=False)
    origin: dict[str, Any] = field(compare=False, repr=False)
    device: Device | str | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class _NoPlan:
    """Stands for the plan where the leaves are not bands, as in a tree of shapes or of `in_dims`."""

    context: _Context

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError("the leaves of these Coefficients are not arrays of their bands' shapes")


def _flatten(coefficients: Coefficients) -> tuple[list[Any], _Context]:
    plan: Any = coefficients._plan
    if isinstance(plan, _NoPlan):
        return list(coefficients._groups), plan.context
    dtype = None if plan._dtype == "int32" else plan._dtype
    axes, origin = plan._axes, coefficients._origin
    context = _Context(plan._transform, axes.size, axes.channel_axis, dtype, origin, plan._device)
    return list(coefficients._groups), context


def _with_keys(coefficients: Coefficients) -> tuple[list[tuple[Any, Any]], _Context]:
    groups, context = _flatten(coefficients)
    return [(_pytree.SequenceKey(n), group) for n, group in enumerate(groups)], context


def _unflatten(leaves: Iterable[Any], context: _Context) -> Coefficients:
    groups, transform, size = list(leaves), context.transform, context.size
    plan: Any = plan_of_axes(transform, Axes((), size, None), context.dtype, context.device)
    shapes = [tuple(getattr(group, "shape", ())) for group in groups]
    batch = shapes[0][: -len(plan._group_shapes[0])]
    if shapes != [(*batch, *shape) for shape in plan._group_shapes]:
        plan = _NoPlan(context)
    elif batch:
        plan = plan_of_axes(transform, Axes(batch, size, context.channel_axis), context.dtype, context.device)
    return Coefficients(plan, groups, context.origin)


def _dump(context: _Context) -> str:
    settings = dict(context.transform._settings)
    return json.dumps([settings, context.size, context.channel_axis, context.dtype, context.origin["dtype"]])


def _load(text: str) -> _Context:
    settings, size, channel_axis, dtype, original = json.loads(text)
    return _Context(named_transform(settings), tuple(size), channel_axis, dtype, {"dtype": original})


def register() -> None:
    _pytree.register_pytree_node(
        Coefficients,
        _flatten,
        _unflatten,
        serialized_type_name="subband.Coefficients",
        to_dumpable_context=_dump,
        from_dumpable_context=_load,
        flatten_with_keys_fn=_with_keys,
    )

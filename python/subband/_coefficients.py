"""The bands of a transformed picture."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np

from . import _native
from ._interrupt import interruptible
from ._libraries import NUMPY, Array, library_of
from ._pictures import write
from ._samples import PARTS, converted, refuse_gradients, whole
from ._transforms import Transform, layout_of
from ._vectors import Vector

if TYPE_CHECKING:
    from ._plan import Plan

_NOT_IN_FILES = {"bfloat16": "float32", "float96": "float64", "float128": "float64"}


@dataclass(frozen=True)
class BandStatistics:
    """Each is a NumPy array with the batch's axes and any channels last, or a number for one gray picture."""

    mean: Array
    deviation: Array
    mean_magnitude: Array
    mean_square: Array
    least: Array
    greatest: Array


def stored_layout(plan: Plan, origin: dict[str, Any]) -> _native.Layout:
    """The layout of `plan` as a coefficient file has it, with what `origin` says about the picture."""
    axes = plan._axes
    batch = [axes.planes] if axes.leading else []
    shape = [*batch, *axes.size]
    colours = "rgb" if shape[:-2] == [3] else "rgb-stack"
    meta = {
        "channels": colours if axes.colour else "stack" if len(shape) > 2 else "gray",
        **{key: value for key, value in origin.items() if key not in ("mask", "masked", "alpha")},
        "dtype": _NOT_IN_FILES.get(origin["dtype"], origin["dtype"]),
        "shape": shape,
        "axes": {"leading": axes.leading, "channel_axis": axes.channel_axis} if batch else None,
    }
    mask = origin.get("mask")
    if mask is not None:
        mask = axes.to_planes(NUMPY, mask).astype(np.float32, order="C").reshape(shape)
    return layout_of(plan.transform, **meta).with_layers(mask, origin.get("alpha"))


class Coefficients(Vector):
    """Bands that remember their transform and the picture's shape. A transform or a `Plan` makes them.

    `c[j, k]` is direction `k` of scale `j`, from 0 at the finest, and `c[j]` is a list of that scale's bands.
    Bands are views, so `c[0, 3] *= 0` and `c.lowpass[:] = 0` edit the coefficients.
    They add, subtract, multiply and divide as arrays do, with others of their layout, and scale by a number.
    """

    def _like(self, groups: Sequence[Array], origin: dict[str, Any]) -> Coefficients:
        return Coefficients(self._plan, groups, origin)

    @property
    def plan(self) -> Plan:
        """The plan that made them."""
        return self._plan

    @property
    def transform(self) -> Transform:
        """The transform's settings."""
        return self._plan.transform

    @property
    def shape(self) -> tuple[int, ...]:
        """The original picture's shape."""
        return self._plan.shape

    @property
    def mask(self) -> Array:
        """True at the picture's holes, which the bands have filled and the inverse restores. It is None if there were none."""
        return self._origin.get("mask")

    @property
    def margin(self) -> int:
        """The samples that each band has on every side of the picture. Only a symmetric `Swt` has any."""
        return self._plan._layout.margin

    @property
    def arrays(self) -> tuple[Array, ...]:
        """Their memory: an array for each scale and then one for the lowpass, with the bands end to end on the last axis."""
        return tuple(group.reshape(*self._plan._axes.leading, -1) for group in self._groups)

    @property
    def lowpass(self) -> Array:
        """What is left after the coarsest scale. A `DirectionalBank` has None."""
        return self._band(self._groups[-1]) if len(self._groups) > len(self) else None

    @lowpass.setter
    def lowpass(self, band: Array) -> None:
        _assign(self.lowpass, band)

    def __len__(self) -> int:
        """The number of scales."""
        return self._plan._scales

    @property
    def scales(self) -> list[list[Array]]:
        """Each scale's bands, from the finest. The lowpass is not among them."""
        return [self[scale] for scale in range(len(self))]

    def __iter__(self) -> NoReturn:
        # Any order would mislead those who expect PyWavelets' list, or `c[0]` first.
        raise TypeError(
            "Coefficients cannot be iterated: c.items() gives every band, c.scales the details from the finest, "
            "c.lowpass the rest, and subband.compat.wavedec2 PyWavelets' list"
        )

    __reversed__ = __iter__

    @overload
    def __getitem__(self, index: int) -> list[Array]: ...
    @overload
    def __getitem__(self, index: tuple[int, int]) -> Array: ...
    def __getitem__(self, index: int | tuple[int, int]) -> Array:
        plan = self._plan
        if not isinstance(index, tuple):
            return _Scale(self._bands(_within("scale", index, len(self))))
        scale, direction = index
        scale = _within("scale", scale, len(self))
        group, lengths = self._groups[scale], plan._lengths[scale]
        direction = _within("direction", direction, len(lengths))
        if plan._stacked[scale]:
            return self._band(group[(..., direction, *[slice(None)] * plan._axes.dims)])
        start = sum(lengths[:direction])
        return self._unflatten(scale, direction, group[..., start : start + lengths[direction]])

    def __setitem__(self, index: tuple[int, int], band: Array) -> None:
        if not isinstance(index, tuple):
            raise TypeError("assign to one band at a time, as in c[scale, direction] = band")
        _assign(self[index], band)

    def _bands(self, scale: int) -> list[Array]:
        plan, group = self._plan, self._groups[scale]
        if plan._stacked[scale]:
            return [self._band(planes) for planes in library_of(group).unstack(group, plan._axes.dims)]
        parts = library_of(group).split(group, plan._lengths[scale])
        return [self._unflatten(scale, k, part) for k, part in enumerate(parts)]

    def _band(self, planes: Array) -> Array:
        return self._plan._axes.from_planes(library_of(planes), planes)

    def _unflatten(self, scale: int, direction: int, flat: Array) -> Array:
        return self._band(flat.reshape(*self._plan._axes.leading, *self._plan._sizes[scale][direction]))

    def items(self) -> Iterator[tuple[str, Array]]:
        """Every band with its name in a file: `s0_d0` and so on, and then `lowpass`."""
        for scale in range(len(self)):
            yield from [(f"s{scale}_d{k}", band) for k, band in enumerate(self._bands(scale))]
        if (lowpass := self.lowpass) is not None:
            yield "lowpass", lowpass

    def stack(self, scale: int) -> Array:
        """A view of a scale whose bands have one size, as `[batch..., directions, rows, cols]`, or likewise for other dims."""
        scale = _within("scale", scale, len(self))
        if not self._plan._stacked[scale]:
            raise ValueError(f"the bands of scale {scale} have several sizes: take them from c[{scale}]")
        return self._groups[scale]

    def map(self, function: Callable[[Array], Array], *, lowpass: bool = False) -> Coefficients:
        """New coefficients, with `function` applied to each detail band, and to the `lowpass` if asked.

        It gets one band at a time as `c[scale, direction]` gives it, with the batch's axes.
        """
        library, axes = library_of(self._groups[0]), self._plan._axes

        def applied(band: Array) -> Array:
            made = function(band)
            if getattr(made, "shape", None) != band.shape:
                raise ValueError("the function must keep the shape of its argument")
            return converted(axes.to_planes(library_of(made), made), band).reshape(*axes.leading, -1)

        def mapped(group: Array, bands: Sequence[Array]) -> Array:
            return library.module.concatenate([applied(band) for band in bands], axis=-1).reshape(group.shape)

        groups = [mapped(self._groups[scale], self._bands(scale)) for scale in range(len(self))]
        for group in self._groups[len(self) :]:
            groups.append(mapped(group, [self.lowpass]) if lowpass else library.copy(group))
        return Coefficients(self._plan, groups, self._origin)

    def copy(self) -> Coefficients:
        """Coefficients that share no memory with these."""
        library = library_of(self._groups[0])
        return Coefficients(self._plan, [library.copy(group) for group in self._groups], self._origin)

    def _magnitudes(self) -> Coefficients | None:
        """What stands for coefficients of a type that the library does not rank or shrink: complex, or of 16 bits."""
        library = library_of(self._groups[0])
        dtype = library.type_name(self._groups[0])
        if dtype not in PARTS and dtype not in library.halves:
            return None
        groups = [library.dense(abs(group), PARTS.get(dtype, "float32")) for group in self._groups]
        return Coefficients(self._plan, groups, {"dtype": PARTS.get(dtype, "float32")})

    def keep_largest(self, count: int) -> None:
        """Zeroes all but the `count` of largest magnitude in each plane, the lowpass included. It runs where they are."""
        groups, library = self._groups, library_of(self._groups[0])
        count, recorded = whole("count", count), library.needs_gradient(groups)
        if count * self._plan._axes.planes >= self._plan._work:
            return
        magnitudes = self._magnitudes()
        ranked = groups if magnitudes is None else magnitudes._groups
        kept = self._plan._largest(library, ranked, count, in_place=not recorded)
        for group, own in zip(groups, kept):
            if recorded or magnitudes is not None:
                group *= own != 0
            elif own is not group:
                group[...] = own

    def threshold(self, limit: float | Sequence[float | Sequence[float]], shrink: str = "soft") -> None:
        """Zeroes the details within `limit`, and moves the rest towards 0 by it unless `shrink` is hard.

        It runs where they are. `limit` is one number, or has an entry for each scale from the finest: a number, or
        one for each direction. A complex coefficient keeps its phase, and its magnitude is shrunk.
        """
        refuse_gradients(*self._groups)
        if (before := self._magnitudes()) is not None:
            after = before.copy()
            after.threshold(limit, shrink)
            for group, old, new in zip(self._groups[: len(self)], before._groups, after._groups):
                group *= new / (old + (old == 0))
            return
        scales: Any = limit if np.iterable(limit) else [limit] * len(self)
        if len(scales) != len(self):
            raise ValueError(f"give one limit, or an entry for each of the {len(self)} scales")
        limits = [np.broadcast_to(one, len(sizes)).tolist() for one, sizes in zip(scales, self._plan._sizes)]
        shrunk = self._plan._edited(self._groups, self._plan._layout.threshold_kernel, limits, shrink)
        for group, own in zip(self._groups[: len(self)], shrunk):
            group[...] = own

    def statistics(self) -> dict[str, BandStatistics]:
        """Those of every band, under its name in `items`, or of its magnitudes if it is complex. It runs on the host."""
        numbers = np.array(self._real()._on_host(_native.statistics)).transpose(1, 2, 0)
        numbers = numbers.reshape(*numbers.shape[:2], *self._plan._axes.leading)
        return {name: BandStatistics(*band) for (name, _), band in zip(self.items(), numbers)}

    def histogram(self, band: str | tuple[int, int], value_range: Sequence[float], bins: int) -> Array:
        """The counts of one band in equal `bins`, as `[batch..., bins]` in NumPy. The end bins also take what lies beyond.

        `band` is a name in `items`, or a scale and a direction. It runs on the host.
        """
        name = band if isinstance(band, str) else "s{}_d{}".format(*band)
        counts = self._real()._on_host(_native.histogram, name, tuple(value_range), whole("bins", bins))
        return counts.reshape(*self._plan._axes.leading, -1)

    def _real(self) -> Coefficients:
        """These, or their magnitudes if they are complex."""
        magnitudes = self._magnitudes() if self._is_complex() else None
        return self if magnitudes is None else magnitudes

    def _is_complex(self) -> bool:
        return library_of(self._groups[0]).type_name(self._groups[0]) in PARTS

    def _on_host(self, function: Callable[..., Any], *settings: object) -> Any:
        stored = self._stored()
        return interruptible(lambda: function(*stored, *settings), 4 * self._plan._work)

    def inverse(self) -> Array:
        """The picture, in its original shape."""
        return self._plan.inverse(self)

    def save(self, path: str | PathLike[str], *, like: str | PathLike[str] | None = None) -> None:
        """Writes an `.npz`, or a `.mat` of the toolboxes' cells, whole or not at all.

        The cells are named `y` only if a toolbox inverts them, which needs `boundary="toolbox"` or `tree="toolbox"`.
        `like` is the file that the picture came from, whose description they then carry, as in `write`.
        """
        if self._is_complex():
            raise ValueError("a coefficient file holds real numbers: pickle these, or save their ravel()")
        self._on_host(lambda layout, bands: _native.save(path, layout.like(like) if like else layout, bands))

    def draw(self, path: str | PathLike[str] | None = None) -> Array:
        """All bands of the first picture side by side, as a NumPy picture of uint8, which `path` also gets."""
        mosaic = np.rint(self._real()._on_host(_native.mosaic)).astype(np.uint8)
        mosaic = np.moveaxis(mosaic, 0, -1) if mosaic.ndim == 3 else mosaic
        if path is not None:
            write(path, mosaic)
        return mosaic

    def _described(self) -> _native.Layout:
        return stored_layout(self._plan, self._origin)

    def _stored(self) -> tuple[_native.Layout, list[Array]]:
        axes, library = self._plan._axes, library_of(self._groups[0])
        batch = [axes.planes] if axes.leading else []
        groups = [library.to_host(group) for group in self._groups]
        host = Coefficients(
            self._plan, [NUMPY.dense(one, "float32") if one.itemsize < 4 else one for one in groups], {}
        )
        planes = (axes.to_planes(library_of(band), band) for _, band in host.items())
        return self._described(), [one.reshape(*batch, *one.shape[-axes.dims :]) for one in planes]

    def __reduce__(self) -> tuple[Any, ...]:
        # They may be opened where their device is not.
        make, arguments = self._plan.__reduce__()
        return Coefficients, (make(*arguments[:-1], None), list(self._groups), self._origin)

    def __repr__(self) -> str:
        dtype = library_of(self._groups[0]).type_name(self._groups[0])
        return f"<Coefficients of {self.transform} for {self.shape}, in {dtype}>"


class _Scale(list[Array]):
    """Assigning to one of its bands edits the coefficients."""

    def __setitem__(self, direction: Any, band: Array) -> None:
        _assign(self[_within("direction", direction, len(self))], band)


def _assign(view: Array, band: Array) -> None:
    if view is None:
        raise ValueError("this transform has no lowpass")
    if isinstance(band, (int, float)) and library_of(view).type_name(view) != "int32":
        view[...] = band
        return
    checked = converted(band, view)
    view[...] = checked if hasattr(band, "shape") else checked.tolist()


def _within(what: str, index: int, count: int) -> int:
    if not hasattr(index, "__index__"):
        raise TypeError(f"a {what} is an integer, not {index!r}")
    if not -count <= index < count:
        raise IndexError(f"there is no {what} {index}: choose 0 to {count - 1}")
    return range(count)[index]

"""Levels along several axes. A level is a list of details, in the order of their `keys`."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._libraries import NUMPY, Array, Library, library_of
from .._limits import limits
from .._plan import Plan, plan_for
from .._transforms import Dwt, Swt, Transform
from ._steps import Bank, alike, is_complex, merge, samples, split

Level = Sequence[Array]


@functools.cache
def keys(count: int) -> list[str]:
    """The names of all the bands along so many axes, the approximation first."""
    return ["".join(parts) for parts in itertools.product("ad", repeat=count)]


def by_keys(bands: Mapping[str, Any], count: int) -> list[Any]:
    """All the bands in order, with None for each that is missing."""
    if unknown := [key for key in bands if key not in keys(count)]:
        raise ValueError(f"bands along {count} axes are named by {count} letters a or d, not {unknown}")
    return [bands.get(key) for key in keys(count)]


def exchanged(details: Any) -> tuple[Array, Array, Array]:
    """A level of two axes from `(cH, cV, cD)`, or the other way."""
    if not isinstance(details, (list, tuple)) or len(details) != 3:
        raise ValueError("Unexpected detail coefficient type: each level must be a tuple (cH, cV, cD)")
    return details[1], details[0], details[2]


def deeper(banks: Sequence[Bank], levels: int) -> Sequence[Bank]:
    """Those of a later level. Only stationary ones change."""
    return [bank if bank.scale is None else bank._replace(scale=bank.scale + levels) for bank in banks]


@functools.lru_cache(256)
def _transform(bank: Bank, levels: int, dims: int) -> Transform | None:
    if not 0 < levels <= min(limits()["max_levels"], 16) or bank.scale:
        return None
    if bank.scale is None:
        return Dwt(bank.filters, levels, bank.mode, dims=dims)
    return Swt(bank.filters, levels, scaling=bank.scaling, dims=dims)


def _plan(
    library: Library,
    like: Array,
    shape: Sequence[int],
    banks: Sequence[Bank],
    axes: Sequence[int],
    levels: int,
) -> Plan | None:
    """The plan that takes a pass for each level, if these are images or volumes with one bank."""
    dims, ndim = len(axes), len(shape)
    if dims not in (2, 3) or axes != tuple(range(ndim - dims, ndim)) or banks.count(banks[0]) < dims:
        return None
    if is_complex(library, like) or min(shape) < 1 or max(shape[-dims:]) > 1 << 23:
        return None
    if (transform := _transform(banks[0], levels, dims)) is None:
        return None
    return plan_for(transform, tuple(shape), -1 - dims if ndim > dims else None, None, None)


def decompose(
    array: Array, banks: Sequence[Bank], axes: Sequence[int], count: int, planar: bool = False
) -> tuple[Array, list[Level]]:
    """The approximation of `samples`, and `count` levels from the coarsest.

    Only the `planar` functions give NumPy's images to the kernel for both axes. It rounds otherwise than PyWavelets,
    and scikit-image's estimate of the noise depends on which coefficients are exactly 0.
    """
    library, dims = library_of(array), len(axes)
    together = dims != 2 or planar or library is not NUMPY
    if together and (plan := _plan(library, array, array.shape, banks, axes, count)):
        *scales, array = plan._apply(library, False, False, [array], None)
        levels = [library.unstack(scale, dims) for scale in reversed(scales)]
        return array, [exchanged(level) for level in levels] if dims == 2 else levels
    levels = []
    for level in range(count):
        bands = [array]
        for bank, axis in zip(deeper(banks, level), axes):
            bands = [part for band in bands for part in split(band, bank, axis)]
        array = bands[0]
        levels.append(bands[1:])
    return array, levels[::-1]


def _stacked(library: Library, bands: Level, dims: int) -> Array:
    first = bands[0]
    if library is not NUMPY or first.ndim > dims:
        return library.module.stack(list(bands), -1 - dims)
    # Bands that `decompose` made may still lie in one array, and large ones are then not copied.
    whole = first.base
    if first.size > 1 << 14 and type(whole) is np.ndarray and whole.shape == (len(bands), *first.shape):
        layouts = zip(whole, bands)
        if whole.flags.carray and all(a.__array_interface__ == b.__array_interface__ for a, b in layouts):
            return whole
    return np.array(bands)


def _at_once(low: Array, levels: Sequence[Level], banks: Sequence[Bank], axes: Sequence[int]) -> Array:
    """The array, or None unless a plan has exactly these bands."""
    finest, dims = levels[-1][0], len(axes)
    if low is None or finest is None:
        return None
    library, shape = library_of(low), (*finest.shape[:-dims], *map(banks[0].merged_len, finest.shape[-dims:]))
    plan = _plan(library, low, shape, banks, axes, len(levels))
    if plan is None or low.shape != plan._group_shapes[-1]:
        return None
    groups, kind, dtype = [], type(low), low.dtype
    for level, sizes in zip(reversed(levels), plan._sizes):
        wanted = (*shape[:-dims], *sizes[0])
        for band in level:
            if type(band) is not kind or band.shape != wanted or band.dtype != dtype:
                return None
        groups.append(_stacked(library, exchanged(level) if dims == 2 else level, dims))
    if library is not NUMPY or low.ndim > dims:
        groups = [samples(group) for group in groups]
    return plan._apply(library, True, False, [*groups, low], None)[0]


def merge_level(bands: Sequence[Array], banks: Sequence[Bank], axes: Sequence[int]) -> Array:
    """The array of all the bands of one level, where None stands for zeros."""
    bands = alike(bands)
    shapes = {tuple(band.shape) for band in bands if band is not None}
    if len(shapes) != 1:
        raise ValueError(f"a level needs at least one band, and all of one shape, not {sorted(shapes)}")
    for bank, axis in zip(banks[::-1], axes[::-1]):
        pairs = zip(bands[::2], bands[1::2])
        bands = [
            None if low is None and high is None else merge(low, high, bank, axis) for low, high in pairs
        ]
    return bands[0]


def recompose(low: Array, levels: Sequence[Level], banks: Sequence[Bank], axes: Sequence[int]) -> Array:
    """The inverse of `decompose`. An approximation that is one longer than its details loses its last sample."""
    low = None if low is None else samples(low)
    if (
        len(axes) > 1
        and levels
        and hasattr(levels[-1][0], "dtype")
        and (array := _at_once(low, levels, banks, axes)) is not None
    ):
        return array
    for number, level in enumerate(levels):
        details = alike(level)
        known = next((band for band in details if band is not None), None)
        if low is not None and known is not None and low.shape != known.shape and banks[0].scale is None:
            extra = [has - needs for has, needs in zip(low.shape, known.shape)]
            if low.ndim == known.ndim and all(more in (0, axis in axes) for axis, more in enumerate(extra)):
                low = low[tuple(map(slice, known.shape))]
        low = merge_level([low, *details], deeper(banks, len(levels) - 1 - number), axes)
    return low


def first_array(*nests: Any) -> Array:
    """The first band that is not None."""
    for band in itertools.chain(*nests):
        if band is not None:
            return band if hasattr(band, "ndim") else np.asarray(band)
    raise ValueError("at least one band must be given")

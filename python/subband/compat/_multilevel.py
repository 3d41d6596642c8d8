"""The decimated transforms of several levels, and their shapes."""

import math
import operator
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from .._libraries import Array, adopt
from ._levels import Level, by_keys, decompose, exchanged, first_array, keys, recompose
from ._steps import Bank, axes_of, axis_of, bank_of, banks_of, samples, split, two_axes
from ._wavelets import dwt_coeff_len


def _max_level(shape: Sequence[int], banks: Sequence[Bank], axes: Sequence[int]) -> int:
    return max(
        min([int(shape[axis]) // (bank.taps - 1) for bank, axis in zip(banks, axes)]).bit_length() - 1, 0
    )


def level_count(level: int | None, shape: Sequence[int], banks: Sequence[Bank], axes: Sequence[int]) -> int:
    """It warns the caller of its caller."""
    most = _max_level(shape, banks, axes)
    if level is None:
        return most
    if operator.index(level) < 0:
        raise ValueError(f"level must be 0 or more, not {level}")
    if level > most:
        warnings.warn(
            f"Level value of {level} is past {most}, so every coefficient has boundary effects", stacklevel=3
        )
    return int(level)


def _unchanged(data: Array) -> Array:
    """The approximation of no levels keeps the data's type."""
    library, array = adopt(data)
    return library.copy(array)


def check_list(coeffs: Any) -> None:
    if not isinstance(coeffs, list | tuple) or not coeffs:
        raise ValueError("coeffs must be a list that starts with the approximation")


def wavedec(
    data: Array, wavelet: Any, mode: str | int = "symmetric", level: int | None = None, axis: int = -1
) -> list[Array]:
    """`[cAn, cDn, ..., cD1]` along one axis. By default it goes as deep as `dwt_max_level`."""
    low, bank, details = samples(data), bank_of(wavelet, mode), []
    axis = axis_of(axis, low.ndim)
    for _ in range(level_count(level, low.shape, [bank], [axis])):
        low, high = split(low, bank, axis)
        details.append(high)
    return [low if details else _unchanged(data), *details[::-1]]


def waverec(coeffs: Sequence[Array], wavelet: Any, mode: str | int = "symmetric", axis: int = -1) -> Array:
    """The inverse of `wavedec`. None stands for zeros, and an odd length comes back one longer."""
    check_list(coeffs)
    if len(coeffs) == 1:
        return coeffs[0]
    if any(isinstance(band, tuple | Mapping) for band in coeffs[1:]):
        raise ValueError(
            "Unexpected detail coefficient type: waverec takes arrays, waverec2 tuples, and waverecn dictionaries"
        )
    axes = (axis_of(axis, first_array(coeffs).ndim),)
    return recompose(coeffs[0], [[band] for band in coeffs[1:]], [bank_of(wavelet, mode)], axes)


def wavedec2(
    data: Array, wavelet: Any, mode: Any = "symmetric", level: int | None = None, axes: Any = (-2, -1)
) -> list[Any]:
    """`[cAn, (cHn, cVn, cDn), ..., (cH1, cV1, cD1)]`."""
    array = samples(data)
    banks, own = banks_of(wavelet, mode, 2), two_axes(axes, array.ndim)
    low, levels = decompose(array, banks, own, level_count(level, array.shape, banks, own), planar=True)
    return [low if levels else _unchanged(data), *map(exchanged, levels)]


def waverec2(coeffs: Sequence[Any], wavelet: Any, mode: Any = "symmetric", axes: Any = (-2, -1)) -> Array:
    """The inverse of `wavedec2`. None stands for zeros, and an odd side comes back one longer."""
    check_list(coeffs)
    levels = list(map(exchanged, coeffs[1:]))
    own = two_axes(axes, first_array(coeffs[:1], *levels).ndim)
    return recompose(coeffs[0], levels, banks_of(wavelet, mode, 2), own) if levels else coeffs[0]


def wavedecn(
    data: Array, wavelet: Any, mode: Any = "symmetric", level: int | None = None, axes: Any = None
) -> list[Any]:
    """`[cAn, {details of level n}, ..., {details of level 1}]`, with the keys of `dwtn`."""
    array = samples(data)
    own = axes_of(axes, array.ndim)
    banks = banks_of(wavelet, mode, len(own))
    low, levels = decompose(array, banks, own, level_count(level, array.shape, banks, own))
    return [
        low if levels else _unchanged(data),
        *[dict(zip(keys(len(own))[1:], details)) for details in levels],
    ]


def dictionary_levels(low: Array, details: Sequence[Any], axes: Any) -> tuple[tuple[int, ...], list[Level]]:
    """The axes, and each dictionary as a level."""
    if not all(isinstance(bands, Mapping) for bands in details):
        raise ValueError("Unexpected detail coefficient type: each level must be a dictionary")
    own = axes_of(axes, first_array([low], *[bands.values() for bands in details]).ndim)
    return own, [by_keys(bands, len(own))[1:] for bands in details]


def waverecn(coeffs: Sequence[Any], wavelet: Any, mode: Any = "symmetric", axes: Any = None) -> Array:
    """The inverse of `wavedecn`. A band that is missing stands for zeros, and an odd side comes back one longer."""
    check_list(coeffs)
    if len(coeffs) == 1:
        return coeffs[0]
    own, levels = dictionary_levels(coeffs[0], coeffs[1:], axes)
    if any(band is None for bands in coeffs[1:] for band in bands.values()):
        raise ValueError("a detail cannot be None here: leave its key out")
    return recompose(coeffs[0], levels, banks_of(wavelet, mode, len(own)), own)


def dwtn_max_level(shape: Sequence[int], wavelet: Any, axes: Any = None) -> int:
    """The least `dwt_max_level` along the axes."""
    own = axes_of(axes, len(shape))
    return _max_level(shape, banks_of(wavelet, "zero", len(own)), own)


def wavedecn_shapes(
    shape: Sequence[int], wavelet: Any, mode: Any = "symmetric", level: int | None = None, axes: Any = None
) -> list[Any]:
    """What `wavedecn` returns, with each band's shape in its place."""
    own, sides, levels = axes_of(axes, len(shape)), list(shape), []
    banks = banks_of(wavelet, mode, len(own))
    for _ in range(level_count(level, shape, banks, own)):
        for bank, axis in zip(banks, own):
            sides[axis] = dwt_coeff_len(sides[axis], bank.taps, bank.mode)
        levels.append(dict.fromkeys(keys(len(own))[1:], tuple(sides)))
    return [tuple(sides), *levels[::-1]]


def wavedecn_size(shapes: Sequence[Any]) -> int:
    """The number of coefficients in the bands that `wavedecn_shapes` lists, or in those of `wavedecn`."""
    every = [shapes[0], *[shape for level in shapes[1:] for shape in level.values()]]
    if any(shape is None for shape in every):
        raise ValueError("every band must have a shape")
    return int(sum(getattr(one, "size", None) or math.prod(one) for one in every))

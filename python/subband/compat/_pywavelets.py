"""The 2-D multilevel functions of PyWavelets."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._coefficients import Coefficients
from .._libraries import Array, adopt, library_of
from .._samples import whole
from .._transforms import Dwt, Swt, Wavelet, plain_wavelet
from ._planes import forward, inverse, plan, planes, restored

# In the order of `pywt.Modes`.
_MODES = (
    "zero",
    "symmetric",
    "constant",
    "smooth",
    "periodic",
    "periodization",
    "reflect",
    "antisymmetric",
    "antireflect",
)
_OTHER_NAMES: dict[object, str] = {
    **dict(enumerate(_MODES)),
    **dict(zip(("zpd", "sym", "cpd", "sp1", "ppd", "per"), _MODES)),
}


#: A wavelet's name or its taps, which can be a cache's key.
_Filters: TypeAlias = str | tuple[tuple[float, ...], ...]
_REAL = (np.dtype(np.float64), np.dtype(np.float32))


def _for_both_axes(what: str, setting: Any, plain: Callable[[Any], Any]) -> Any:
    if isinstance(setting, str):
        return plain(setting)
    pair = setting if isinstance(setting, tuple | list) and len(setting) in (1, 2) else [setting]
    if plain(pair[0]) != plain(pair[-1]):
        raise ValueError(f"both axes must have the same {what}")
    return plain(pair[0])


def _wavelet(wavelet: Wavelet) -> tuple[_Filters, int]:
    """With the length of its filters."""
    plain = _for_both_axes("wavelet", wavelet, plain_wavelet)
    taps = _taps(plain) if isinstance(plain, str) else len(plain[0])
    return plain, taps + taps % 2


@functools.cache
def _taps(name: str) -> int:
    return len(_native.wavelet_filters(name)[0])


#: Making a `Dwt` to look its plan up takes longer than a small transform.
_dwt = functools.lru_cache(Dwt)


def _is_plain(array: object, axes: Sequence[int]) -> bool:
    """Whether it needs none of the conversions of `_by_parts`."""
    return type(array) is np.ndarray and array.ndim >= 2 and array.dtype in _REAL and axes == (-2, -1)


def _mode(mode: str | int) -> str:
    return str(_for_both_axes("mode", mode, lambda one: _OTHER_NAMES.get(one, one)))


def _walk(function: Callable[..., Array], *nests: Any) -> Any:
    """`function` of the arrays at each place of lists and tuples that are nested alike."""
    if isinstance(nests[0], list | tuple):
        return type(nests[0])(_walk(function, *parts) for parts in zip(*nests))
    return None if nests[0] is None else function(*nests)


def _by_parts(function: Callable[[Any], Any], nest: Any, axes: Sequence[int]) -> Any:
    """`function` takes and returns real planes. Complex arrays go through it twice."""
    types: list[str] = []
    _walk(lambda array: types.append(library_of(array).type_name(array)), nest)
    if any(name.startswith("complex") for name in types):
        real = _by_parts(function, _walk(lambda array: array.real, nest), axes)
        imaginary = _by_parts(function, _walk(lambda array: (array * -1j).real, nest), axes)
        return _walk(lambda first, second: first + 1j * second, real, imaginary)
    return _walk(
        lambda array: restored(array, axes), function(_walk(lambda array: planes(array, axes), nest))
    )


def _details(levels: Sequence[Any]) -> list[list[Array]]:
    if not all(isinstance(bands, list | tuple) and len(bands) == 3 for bands in levels):
        raise ValueError("each level's details must be a tuple (cH, cV, cD)")
    return [[None if band is None else adopt(band)[1] for band in bands] for bands in levels]


def wavedec2(
    data: Array,
    wavelet: Wavelet,
    mode: str | int = "symmetric",
    level: int | None = None,
    axes: Sequence[int] = (-2, -1),
) -> list[Any]:
    """`[cAn, (cHn, cVn, cDn), ..., (cH1, cV1, cD1)]`, as `pywt.wavedec2`."""
    filters, taps = _wavelet(wavelet)

    def real(array: Array) -> list[Any]:
        most = max((min(array.shape[-2:]) // (taps - 1)).bit_length() - 1, 0)
        levels = most if level is None else whole("level", level)
        if levels > most:
            warnings.warn(
                f"at level {levels}, every coefficient depends on the border", stacklevel=3 if plain else 4
            )
        if levels == 0:
            return [library_of(array).copy(array)]
        *scales, lowpass = forward(_dwt(filters, levels, _mode(mode)), array)._groups
        unstack = library_of(array).unstack
        return [lowpass, *[tuple(unstack(scale)) for scale in reversed(scales)]]

    data = adopt(data)[1]
    if type(data) is np.ndarray and data.dtype.kind in "iub":
        data = data.astype(np.float64, order="C")
    plain = _is_plain(data, axes)
    return real(data) if plain else list(_by_parts(real, data, axes))


def _plain_inverse(coeffs: Sequence[Any], filters: _Filters, border: str, overlap: int) -> Array:
    """The picture, or None unless all the bands are like the lowpass and have exactly their shapes."""
    lowpass, *levels = coeffs
    if not levels or not all(type(bands) in (tuple, list) and len(bands) == 3 for bands in levels):
        return None
    dtype, finest = lowpass.dtype, levels[-1][0]
    if type(finest) is not np.ndarray or finest.ndim != lowpass.ndim:
        return None
    *leading, rows, cols = finest.shape
    if 2 * min(rows, cols) <= overlap:
        return None
    own = plan(_dwt(filters, len(levels), border), (*leading, 2 * rows - overlap, 2 * cols - overlap))
    groups = []
    for bands, sizes in zip(reversed(levels), own._sizes):
        shape = (*leading, *sizes[0])
        for band in bands:
            if type(band) is not np.ndarray or band.shape != shape or band.dtype != dtype:
                return None
        groups.append(np.stack(bands, axis=-3) if leading else np.array(bands))
    if lowpass.shape != own._group_shapes[-1]:
        return None
    return own.inverse(Coefficients(own, [*groups, lowpass], {}))


def waverec2(
    coeffs: Sequence[Any], wavelet: Wavelet, mode: str | int = "symmetric", axes: Sequence[int] = (-2, -1)
) -> Array:
    """The inverse of `wavedec2`, as `pywt.waverec2`. None stands for zeros, and an odd side comes back one longer."""
    if not isinstance(coeffs, list | tuple) or not coeffs:
        raise ValueError("coeffs must be a list, as wavedec2 returns")
    (filters, taps), border = _wavelet(wavelet), _mode(mode)
    overlap = 0 if border == "periodization" else taps - 2
    if (
        _is_plain(coeffs[0], axes)
        and (picture := _plain_inverse(coeffs, filters, border, overlap)) is not None
    ):
        return picture

    def real(nest: list[Any]) -> Array:
        lowpass, *levels = nest
        known = [
            band for band in (lowpass, *(band for bands in levels for band in bands)) if band is not None
        ]
        if not levels or not known:
            return lowpass
        # The finest band that is given fixes the size.
        depth, finest = next(
            (depth, band)
            for depth, bands in enumerate([*levels[:0:-1], [lowpass, *levels[0]]])
            for band in bands[::-1]
            if band is not None
        )
        size = tuple(finest.shape[-2:])
        for _ in range(depth + 1):
            size = tuple(max(2 * side - overlap, 0) for side in size)
        library, shape, scales = library_of(finest), size, []

        def filled(band: Array) -> Array:
            if band is not None:
                return band
            [zeros] = library.empty(finest, [(*finest.shape[:-2], *shape)], library.type_name(finest))
            zeros[...] = 0
            return zeros

        for bands in levels[::-1]:
            shape = tuple((side + overlap + 1) // 2 for side in shape)
            scales.append([filled(band) for band in bands])
        lowpass = filled(lowpass)
        if all(0 <= has - needs <= 1 for has, needs in zip(lowpass.shape[-2:], shape)):
            lowpass = lowpass[..., : shape[0], : shape[1]]
        return inverse(_dwt(filters, len(levels), border), size, lowpass, scales[::-1])

    lowpass = None if coeffs[0] is None else adopt(coeffs[0])[1]
    return _by_parts(real, [lowpass, *_details(coeffs[1:])], axes)


def _phases(array: Array, step: int) -> Array:
    """Each sub-grid of that step as a picture of its own, on two new axes."""
    *leading, rows, cols = array.shape
    if rows % step or cols % step:
        raise ValueError(f"this start_level needs sides that are multiples of {step}")
    grid = array.reshape(*leading, rows // step, step, cols // step, step)
    return library_of(array).module.moveaxis(grid, (-3, -1), (-4, -3))


def swt2(
    data: Array,
    wavelet: Wavelet,
    level: int,
    start_level: int = 0,
    axes: Sequence[int] = (-2, -1),
    trim_approx: bool = False,
    norm: bool = False,
) -> list[Any]:
    """`[(cAn, (cHn, cVn, cDn)), ...]` from the coarsest level, as `pywt.swt2`, but for any size.

    With `trim_approx` it is `[cAn, (cHn, cVn, cDn), ...]`, which is faster.
    """
    filters, scaling = _wavelet(wavelet)[0], "half-sum" if norm else "standard"
    step, levels = 1 << min(whole("start_level", start_level), 32), whole("level", level)

    def real(array: Array) -> list[Any]:
        source = _phases(array, step) if step > 1 else array
        bands = forward(Swt(filters, levels, scaling=scaling), source)
        details = [tuple(scale) for scale in bands.scales[::-1]]
        if trim_approx:
            nest = [bands.lowpass, *details]
        else:
            finer = (
                forward(Swt(filters, n, scaling=scaling), source).lowpass for n in range(levels - 1, 0, -1)
            )
            nest = list(zip((bands.lowpass, *finer), details))
        if step == 1:
            return nest
        moveaxis = library_of(array).module.moveaxis
        return list(_walk(lambda band: moveaxis(band, (-4, -3), (-3, -1)).reshape(array.shape), nest))

    return list(_by_parts(real, adopt(data)[1], axes))


def iswt2(
    coeffs: Sequence[Any], wavelet: Wavelet, norm: bool = False, axes: Sequence[int] = (-2, -1)
) -> Array:
    """The inverse of either form of `swt2`, as `pywt.iswt2`."""
    if not isinstance(coeffs, list | tuple) or not coeffs:
        raise ValueError("coeffs must be a list, as swt2 returns")
    if isinstance(coeffs[0], list | tuple):
        coeffs = [coeffs[0][0], *(level[1] for level in coeffs)]
    transform = Swt(_wavelet(wavelet)[0], len(coeffs) - 1, scaling="half-sum" if norm else "standard")
    nest = [adopt(coeffs[0])[1], *_details(coeffs[1:])]
    return _by_parts(lambda real: inverse(transform, real[0].shape[-2:], real[0], real[1:]), nest, axes)

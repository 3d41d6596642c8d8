"""The functions of the Contourlet Toolbox and the Nonsubsampled Contourlet Toolbox.

Cells are lists: the lowpass, and then the scales from the coarsest. What `scipy.io.loadmat` makes of cells works too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._coefficients import Coefficients
from .._libraries import Array, adopt, library_of
from .._plan import Plan, plan_for
from .._samples import check_finite, has_channels_last, precision
from .._transforms import Contourlet, DirectionalBank, Nsct, Pyramid, Transform
from ._steps import samples


def _planes(data: Array) -> Array:
    library, array = adopt(data)
    if array.ndim < 2:
        raise ValueError(f"two axes are needed, but the shape is {tuple(array.shape)}")
    precision(library, array)
    return samples(array)


def _plan(transform: Transform, shape: Sequence[int]) -> Plan:
    return plan_for(transform, tuple(shape), -3 if len(shape) > 2 else None, None, None)


def _forward(transform: Transform, array: Array) -> Coefficients:
    coefficients = _plan(transform, array.shape).forward(array)
    # Bare lists of bands cannot say where holes were filled.
    if coefficients.mask is not None:
        check_finite(array)
    return coefficients


def _inverse(
    transform: Transform, size: Sequence[int], lowpass: Array, scales: Sequence[Sequence[Array]]
) -> Array:
    """`scales` go from the coarsest."""
    return _plan(transform, (*scales[0][0].shape[:-2], *size)).assemble(lowpass, scales[::-1]).inverse()


def _depths(nlevs: Sequence[int]) -> list[int]:
    """Finest first. MATLAB's numbers are doubles."""
    return [int(depth) if depth == int(depth) else depth for depth in np.ravel(nlevs)[::-1].tolist()]


def _gray(x: Array) -> Array:
    array = _planes(x)
    if has_channels_last(array.shape):
        raise ValueError(
            f"the toolboxes take gray pictures, and {tuple(array.shape)} looks like colour: move that axis first"
        )
    return array


def _is_cell(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object)


def _cells(value: Any) -> list[Any]:
    return list(value.ravel() if isinstance(value, np.ndarray) else value)


def _bands(y: Sequence[Any]) -> tuple[Array, list[list[Array]]]:
    if not _is_cell(y) or len(y) == 0:
        raise ValueError("y must be a list: the lowpass, and then the scales from the coarsest")
    lowpass, *scales = _cells(y)
    return _gray(lowpass), [
        [_planes(band) for band in (_cells(one) if _is_cell(one) else [one])] for one in scales
    ]


def pdfbdec(x: Array, pfilt: str, dfilt: str, nlevs: Sequence[int]) -> list[Any]:
    """The contourlet transform, with the pyramid's filter, the directional filter, and depths from the coarsest scale."""
    if not (depths := _depths(nlevs)):
        return [_gray(x)]
    bands = _forward(Contourlet(depths, pfilt, dfilt, boundary="toolbox"), _gray(x))
    return [bands.lowpass, *(list(scale) for scale in bands.scales[::-1])]


def pdfbrec(y: Sequence[Any], pfilt: str, dfilt: str) -> Array:
    """The inverse of `pdfbdec`. A picture of a size that the toolbox refuses comes back with its padding."""
    lowpass, scales = _bands(y)
    if not scales:
        return lowpass
    depths = [0 if len(bands) == 3 else max(len(bands).bit_length() - 1, 1) for bands in scales[::-1]]
    size = [side << len(scales) for side in lowpass.shape[-2:]]
    return _inverse(Contourlet(depths, pfilt, dfilt, boundary="toolbox"), size, lowpass, scales)


def nsctdec(x: Array, levels: Sequence[int], dfilt: str = "dmaxflat7", pfilt: str = "maxflat") -> list[Any]:
    """The nonsubsampled contourlet, with depths from the coarsest scale. A scale of depth 0 is a bare array."""
    if not (depths := _depths(levels)):
        return [_gray(x)]
    bands = _forward(Nsct(depths, pfilt, dfilt, tree="toolbox"), _gray(x))
    return [bands.lowpass, *(list(scale) if len(scale) > 1 else scale[0] for scale in bands.scales[::-1])]


def nsctrec(y: Sequence[Any], dfilt: str = "dmaxflat7", pfilt: str = "maxflat") -> Array:
    """The inverse of `nsctdec`."""
    lowpass, scales = _bands(y)
    if not scales:
        return lowpass
    depths = [max(len(bands).bit_length() - 1, 0) for bands in scales[::-1]]
    return _inverse(Nsct(depths, pfilt, dfilt, tree="toolbox"), lowpass.shape[-2:], lowpass, scales)


def pfilters(fname: str) -> tuple[Array, Array]:
    """The analysis and the synthesis taps of a pyramid filter: 9-7, 5-3, Burt or pkva."""
    [(_, (h, g))] = _native.pyramid_filters(fname)
    return np.array(h), np.array(g)


def _pyramid(h: str | Array, g: Array) -> Pyramid:
    if isinstance(h, str):
        return Pyramid(1, h)
    for name, pair in _native.pyramid_filters(None):
        if all(
            np.size(given) == len(own) and np.allclose(np.ravel(given), own, 0, 1e-12)
            for given, own in zip((h, g), pair)
        ):
            return Pyramid(1, name)
    raise ValueError("h and g must be a pair that pfilters returns, or h a filter's name")


def lpdec(x: Array, h: str | Array, g: Array = None) -> tuple[Array, Array]:
    """The coarse picture and the detail of one step of the Laplacian pyramid. `h` may be the filter's name."""
    bands = _forward(_pyramid(h, g), _gray(x))
    return bands.lowpass, bands[0, 0]


def lprec(c: Array, d: Array, h: str | Array, g: Array = None) -> Array:
    """The inverse of `lpdec`."""
    detail = _gray(d)
    return _inverse(_pyramid(h, g), detail.shape[-2:], _gray(c), [[detail]])


def dfbdec(x: Array, fname: str, n: int) -> list[Array]:
    """The `2**n` bands of the directional filter bank. A pkva filter is the ladder, as in `dfbdec_l` and `pdfbdec`."""
    [depth] = _depths([n])
    return list(_forward(DirectionalBank(depth, fname, "toolbox"), _gray(x))[0]) if depth else [_gray(x)]


def dfbrec(y: Sequence[Any], fname: str) -> Array:
    """The inverse of `dfbdec`."""
    if not _is_cell(y) or len(bands := [_planes(band) for band in _cells(y)]) == 0:
        raise ValueError("y must be a list of bands")
    if len(bands) == 1:
        return bands[0]
    # The first half of the bands are thin in their rows, and have half of the columns.
    rows, cols = bands[0].shape[-2:]
    size = (2 * rows, cols) if len(bands) == 2 else (rows * len(bands) // 2, 2 * cols)
    return _inverse(DirectionalBank(len(bands).bit_length() - 1, fname, "toolbox"), size, None, [bands])


def pdfb2vec(y: Sequence[Any]) -> tuple[Array, Array]:
    """All the bands in one vector, each by columns, and a row for each with its layer and direction from 1, and its size."""
    lowpass, scales = _bands(y)
    layers = [[lowpass], *scales]
    if lowpass.ndim != 2:
        raise ValueError("pdfb2vec takes the bands of one picture")
    sizes = [[n, k, *band.shape] for n, bands in enumerate(layers, 1) for k, band in enumerate(bands, 1)]
    columns = [band.T.reshape(-1) for bands in layers for band in bands]
    return library_of(lowpass).module.concatenate(columns), np.array(sizes)


def vec2pdfb(c: Array, s: Array) -> list[Any]:
    """The inverse of `pdfb2vec`."""
    (library, vector), sizes = adopt(c), np.asarray(s).astype(int).reshape(-1, 4).tolist()
    lengths = [rows * cols for _, _, rows, cols in sizes]
    if not sizes or len(vector := vector.reshape(-1)) != sum(lengths):
        raise ValueError(f"s lists {sum(lengths)} coefficients, but c has {len(vector)}")
    layers: dict[int, list[Array]] = {}
    for (layer, _, rows, cols), part in zip(sizes, library.split(vector, lengths)):
        layers.setdefault(layer, []).append(part.reshape(cols, rows).T)
    [lowpass], *scales = layers.values()
    return [lowpass, *scales]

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
            f"the toolboxes take gray images, and {tuple(array.shape)} looks like colour: move that axis first"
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
    """Computes the contourlet transform, as the Contourlet Toolbox's `pdfbdec` does.

    Parameters
    ----------
    x : array
        A gray image with no holes, or a batch of them. A size that the toolbox refuses is padded.
    pfilt : {"9-7", "5-3", "Burt", "pkva"}
        The filter of the pyramid.
    dfilt : {"pkva", "pkva8", "pkva6", "9-7", "5-3", "haar"}
        The filter of the directional bank.
    nlevs : sequence of int
        The depth of each scale, from the coarsest. Depth `n` gives `2**n` directions, but depth 0 gives the
        three details of a wavelet step.

    Returns
    -------
    list
        The lowpass, and then a list of bands for each scale, from the coarsest.

    See Also
    --------
    subband.contourlet : The same transform as `Coefficients`, with the scales from the finest.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> lowpass, coarse, fine = compat.pdfbdec(image, "9-7", "pkva", [2, 3])
    >>> lowpass.shape, len(coarse), len(fine)
    ((16, 16), 4, 8)
    """
    if not (depths := _depths(nlevs)):
        return [_gray(x)]
    bands = _forward(Contourlet(depths, pfilt, dfilt, boundary="toolbox"), _gray(x))
    return [bands.lowpass, *(list(scale) for scale in bands.scales[::-1])]


def pdfbrec(y: Sequence[Any], pfilt: str, dfilt: str) -> Array:
    """Inverts `pdfbdec`.

    Parameters
    ----------
    y : list
        The lowpass and the scales, as `pdfbdec` returns them or as `scipy.io.loadmat` reads their cells.
    pfilt, dfilt : str
        The filters that `pdfbdec` was given.

    Returns
    -------
    array
        The image. If `pdfbdec` padded it, it keeps that padding at the bottom and the right.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> y = compat.pdfbdec(image, "9-7", "pkva", [2, 3])
    >>> np.allclose(compat.pdfbrec(y, "9-7", "pkva"), image)
    True
    """
    lowpass, scales = _bands(y)
    if not scales:
        return lowpass
    depths = [0 if len(bands) == 3 else max(len(bands).bit_length() - 1, 1) for bands in scales[::-1]]
    size = [side << len(scales) for side in lowpass.shape[-2:]]
    return _inverse(Contourlet(depths, pfilt, dfilt, boundary="toolbox"), size, lowpass, scales)


def nsctdec(x: Array, levels: Sequence[int], dfilt: str = "dmaxflat7", pfilt: str = "maxflat") -> list[Any]:
    """Computes the nonsubsampled contourlet transform, as the `nsctdec` of its MATLAB toolbox does.

    Parameters
    ----------
    x : array
        A gray image with no holes, or a batch of them.
    levels : sequence of int
        The depth of each scale, from the coarsest. Depth `n` gives `2**n` directions.
    dfilt : {"dmaxflat7", "pkva"}
        The filter of the directional bank. It comes before the pyramid's, unlike in `pdfbdec`.
    pfilt : {"maxflat", "pyr", "pyrexc"}
        The filter of the pyramid.

    Returns
    -------
    list
        The lowpass, and then a list of bands for each scale, from the coarsest. A scale of depth 0 is a bare
        array. Every band has the shape of `x`.

    See Also
    --------
    subband.nsct : The same transform as `Coefficients`, with the scales from the finest.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> lowpass, coarse, fine = compat.nsctdec(image, [0, 2])
    >>> coarse.shape, len(fine), fine[0].shape
    ((64, 64), 4, (64, 64))
    """
    if not (depths := _depths(levels)):
        return [_gray(x)]
    bands = _forward(Nsct(depths, pfilt, dfilt, tree="toolbox"), _gray(x))
    return [bands.lowpass, *(list(scale) if len(scale) > 1 else scale[0] for scale in bands.scales[::-1])]


def nsctrec(y: Sequence[Any], dfilt: str = "dmaxflat7", pfilt: str = "maxflat") -> Array:
    """Inverts `nsctdec`.

    Parameters
    ----------
    y : list
        The lowpass and the scales, as `nsctdec` returns them or as `scipy.io.loadmat` reads their cells.
    dfilt, pfilt : str
        The filters that `nsctdec` was given.

    Returns
    -------
    array
        The image.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> np.allclose(compat.nsctrec(compat.nsctdec(image, [0, 2])), image)
    True
    """
    lowpass, scales = _bands(y)
    if not scales:
        return lowpass
    depths = [max(len(bands).bit_length() - 1, 0) for bands in scales[::-1]]
    return _inverse(Nsct(depths, pfilt, dfilt, tree="toolbox"), lowpass.shape[-2:], lowpass, scales)


def pfilters(fname: str) -> tuple[Array, Array]:
    """Returns the taps of a filter pair for the Laplacian pyramid.

    Parameters
    ----------
    fname : {"9-7", "5-3", "Burt", "pkva"}
        The name of the pair.

    Returns
    -------
    h, g : numpy.ndarray
        The lowpass filters for the analysis and for the synthesis.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> h, g = compat.pfilters("5-3")
    >>> (h / np.sqrt(2)).round(3).tolist(), (g / np.sqrt(2)).round(3).tolist()
    ([-0.125, 0.25, 0.75, 0.25, -0.125], [0.25, 0.5, 0.25])
    """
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
    """Computes one step of the Laplacian pyramid, as the Contourlet Toolbox's `lpdec` does.

    Parameters
    ----------
    x : array
        A gray image with no holes, or a batch of them. An odd side is padded by one sample.
    h : str or array
        A name that `pfilters` takes, or the analysis filter that it returns. Other taps are refused.
    g : array, optional
        The synthesis filter that goes with `h`. It is not needed if `h` is a name.

    Returns
    -------
    c : array
        The coarse image, with half the rows and columns.
    d : array
        The detail, at the full size.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> c, d = compat.lpdec(image, *compat.pfilters("9-7"))
    >>> c.shape, d.shape
    ((32, 32), (64, 64))
    """
    bands = _forward(_pyramid(h, g), _gray(x))
    return bands.lowpass, bands[0, 0]


def lprec(c: Array, d: Array, h: str | Array, g: Array = None) -> Array:
    """Inverts `lpdec`.

    Parameters
    ----------
    c, d : array
        The coarse image and the detail.
    h : str or array
        The name or the analysis filter that `lpdec` was given.
    g : array, optional
        The synthesis filter that goes with `h`. It is not needed if `h` is a name.

    Returns
    -------
    array
        The image, in the shape of `d`.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> c, d = compat.lpdec(image, "9-7")
    >>> np.allclose(compat.lprec(c, d, "9-7"), image)
    True
    """
    detail = _gray(d)
    return _inverse(_pyramid(h, g), detail.shape[-2:], _gray(c), [[detail]])


def dfbdec(x: Array, fname: str, n: int) -> list[Array]:
    """Splits an image into directions, as the Contourlet Toolbox's `dfbdec` and `dfbdec_l` do.

    Parameters
    ----------
    x : array
        A gray image with no holes, or a batch of them. A size that the toolbox refuses is padded.
    fname : {"pkva", "pkva8", "pkva6", "9-7", "5-3", "haar"}
        The filter. A pkva filter uses the ladder structure, as in `dfbdec_l` and `pdfbdec`.
    n : int
        The depth of the bank, from 0 to 6.

    Returns
    -------
    list of array
        The `2**n` directional bands.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> y = compat.dfbdec(image, "pkva", 3)
    >>> len(y), y[0].shape, y[-1].shape
    (8, (16, 32), (32, 16))
    """
    [depth] = _depths([n])
    return list(_forward(DirectionalBank(depth, fname, "toolbox"), _gray(x))[0]) if depth else [_gray(x)]


def dfbrec(y: Sequence[Any], fname: str) -> Array:
    """Inverts `dfbdec`.

    Parameters
    ----------
    y : list of array
        The bands, as `dfbdec` returns them or as `scipy.io.loadmat` reads their cells.
    fname : str
        The filter that `dfbdec` was given.

    Returns
    -------
    array
        The image. If `dfbdec` padded it, it keeps that padding at the bottom and the right.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> np.allclose(compat.dfbrec(compat.dfbdec(image, "pkva", 3), "pkva"), image)
    True
    """
    if not _is_cell(y) or len(bands := [_planes(band) for band in _cells(y)]) == 0:
        raise ValueError("y must be a list of bands")
    if len(bands) == 1:
        return bands[0]
    # The first half of the bands are thin in their rows, and have half of the columns.
    rows, cols = bands[0].shape[-2:]
    size = (2 * rows, cols) if len(bands) == 2 else (rows * len(bands) // 2, 2 * cols)
    return _inverse(DirectionalBank(len(bands).bit_length() - 1, fname, "toolbox"), size, None, [bands])


def pdfb2vec(y: Sequence[Any]) -> tuple[Array, Array]:
    """Packs the bands of `pdfbdec` into one vector.

    Parameters
    ----------
    y : list
        The lowpass and the scales of one image, as `pdfbdec` returns them.

    Returns
    -------
    c : array
        The bands end to end, each column by column as in MATLAB.
    s : numpy.ndarray
        A row for each band, with its layer, its direction, its rows and its columns. Layers and directions
        count from 1, and layer 1 is the lowpass.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> c, s = compat.pdfb2vec(compat.pdfbdec(np.ones((64, 64)), "9-7", "pkva", [1]))
    >>> c.shape, s.tolist()
    ((5120,), [[1, 1, 32, 32], [2, 1, 32, 64], [2, 2, 32, 64]])
    """
    lowpass, scales = _bands(y)
    layers = [[lowpass], *scales]
    if lowpass.ndim != 2:
        raise ValueError("pdfb2vec takes the bands of one image")
    sizes = [[n, k, *band.shape] for n, bands in enumerate(layers, 1) for k, band in enumerate(bands, 1)]
    columns = [band.T.reshape(-1) for bands in layers for band in bands]
    return library_of(lowpass).module.concatenate(columns), np.array(sizes)


def vec2pdfb(c: Array, s: Array) -> list[Any]:
    """Unpacks the vector of `pdfb2vec` into bands.

    Parameters
    ----------
    c : array
        The coefficients.
    s : array of int
        The table of the bands that `pdfb2vec` returned.

    Returns
    -------
    list
        The lowpass and the scales, as `pdfbrec` takes them.

    Examples
    --------
    >>> import numpy as np
    >>> from subband import compat
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> c, s = compat.pdfb2vec(compat.pdfbdec(image, "9-7", "pkva", [2, 3]))
    >>> np.allclose(compat.pdfbrec(compat.vec2pdfb(2 * c, s), "9-7", "pkva"), 2 * image)
    True
    """
    (library, vector), sizes = adopt(c), np.asarray(s).astype(int).reshape(-1, 4).tolist()
    lengths = [rows * cols for _, _, rows, cols in sizes]
    if not sizes or len(vector := vector.reshape(-1)) != sum(lengths):
        raise ValueError(f"s lists {sum(lengths)} coefficients, but c has {len(vector)}")
    layers: dict[int, list[Array]] = {}
    for (layer, _, rows, cols), part in zip(sizes, library.split(vector, lengths)):
        layers.setdefault(layer, []).append(part.reshape(cols, rows).T)
    [lowpass], *scales = layers.values()
    return [lowpass, *scales]

"""The functions of the Contourlet Toolbox and the Nonsubsampled Contourlet Toolbox.

Cells are lists: the lowpass, and then the scales from the coarsest. What `scipy.io.loadmat` makes of cells works too.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._libraries import Array
from .._samples import has_channels_last
from .._transforms import Contourlet, Nsct
from ._planes import forward, inverse, planes


def _depths(nlevs: Sequence[int]) -> list[int]:
    """Finest first. MATLAB's numbers are doubles."""
    return [int(depth) if depth == int(depth) else depth for depth in np.ravel(nlevs)[::-1].tolist()]


def _gray(x: Array) -> Array:
    array = planes(x)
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
        [planes(band) for band in (_cells(one) if _is_cell(one) else [one])] for one in scales
    ]


def pdfbdec(x: Array, pfilt: str, dfilt: str, nlevs: Sequence[int]) -> list[Any]:
    """The contourlet transform, with the pyramid's filter, the directional filter, and depths from the coarsest scale."""
    if not (depths := _depths(nlevs)):
        return [_gray(x)]
    bands = forward(Contourlet(depths, pfilt, dfilt, boundary="toolbox"), _gray(x))
    return [bands.lowpass, *(list(scale) for scale in bands.scales[::-1])]


def pdfbrec(y: Sequence[Any], pfilt: str, dfilt: str) -> Array:
    """The inverse of `pdfbdec`. A picture of a size that the toolbox refuses comes back with its padding."""
    lowpass, scales = _bands(y)
    if not scales:
        return lowpass
    depths = [0 if len(bands) == 3 else max(len(bands).bit_length() - 1, 1) for bands in scales[::-1]]
    size = [side << len(scales) for side in lowpass.shape[-2:]]
    return inverse(Contourlet(depths, pfilt, dfilt, boundary="toolbox"), size, lowpass, scales)


def nsctdec(x: Array, levels: Sequence[int], dfilt: str = "dmaxflat7", pfilt: str = "maxflat") -> list[Any]:
    """The nonsubsampled contourlet, with depths from the coarsest scale. A scale of depth 0 is a bare array."""
    if not (depths := _depths(levels)):
        return [_gray(x)]
    bands = forward(Nsct(depths, pfilt, dfilt, tree="toolbox"), _gray(x))
    return [bands.lowpass, *(list(scale) if len(scale) > 1 else scale[0] for scale in bands.scales[::-1])]


def nsctrec(y: Sequence[Any], dfilt: str = "dmaxflat7", pfilt: str = "maxflat") -> Array:
    """The inverse of `nsctdec`."""
    lowpass, scales = _bands(y)
    if not scales:
        return lowpass
    depths = [max(len(bands).bit_length() - 1, 0) for bands in scales[::-1]]
    return inverse(Nsct(depths, pfilt, dfilt, tree="toolbox"), lowpass.shape[-2:], lowpass, scales)

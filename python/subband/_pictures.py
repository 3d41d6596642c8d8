"""Picture files."""

from collections.abc import Sequence
from os import PathLike

import numpy as np

from . import _native
from ._interrupt import interruptible
from ._libraries import Array, adopt
from ._samples import black_and_white, has_channels_last, host_planes


def read(path: str | PathLike[str], *, gray: bool = False) -> Array:
    """A picture as a NumPy array in the file's own type and units: `[rows, cols]` or `[rows, cols, 3]`, after any pages.

    It may be PNG, JPEG, TIFF, DICOM, BMP, WebP, PGM, PPM or `.npy`. With `gray`, colour becomes floats by BT.601.
    """
    planes, stored, colour = interruptible(lambda: _native.read(path, gray))
    if not colour:
        return planes.astype(stored, copy=False)
    colours = planes.reshape(-1, 3, *planes.shape[1:]) if len(planes) > 3 else planes
    return np.moveaxis(colours, -3, -1).astype(stored, order="C")


def write(path: str | PathLike[str], image: Array, *, value_range: Sequence[float] | None = None) -> None:
    """Writes what `read` returns, whole or not at all, as `.png`, `.jpg`, `.tif` or `.npy`.

    The last two are exact. The first two keep uint8, and PNG also uint16. Other samples are stretched from
    `value_range`, which by default is their least and greatest, without outliers.
    """
    library, array = adopt(image)
    if has_channels_last(array.shape) and array.shape[-1] != 3:
        raise ValueError(f"a picture is gray or has 3 channels, not {array.shape[-1]}")
    axes, planes = host_planes(array, -1 if array.ndim > 2 and array.shape[-1] == 3 else None, None)
    bits = {"uint8": 8, "uint16": 16}.get(library.type_name(array), 0)
    settings = bits, axes.colour, len(axes.leading) > 1, black_and_white(value_range)
    interruptible(
        lambda: _native.write(path, planes if axes.leading else planes[0], *settings), 8 * planes.size
    )

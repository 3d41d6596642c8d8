"""Image files."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Sequence
from os import PathLike
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._holes import adopt_with_mask
from ._interrupt import interruptible
from ._libraries import Array
from ._samples import black_and_white, has_channels_last, host_planes, stored_type

if TYPE_CHECKING:
    from ._coefficients import Coefficients


def read(path: str | PathLike[str], *, gray: bool = False) -> Array:
    """Reads an image file into a NumPy array, in the file's own type and units.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, TIFF, NIfTI, DICOM, BMP, WebP, PBM, PGM, PPM or `.npy` file, or a folder that holds one
        DICOM series. A file's format is recognised by its content.
    gray : bool
        Whether to convert colour to gray, by the weights of BT.601. A converted image is of floats.

    Returns
    -------
    numpy.ndarray
        `[rows, cols]`, or `[rows, cols, 3]` for colour. Any pages come before those axes, and keep the file's
        own, such as time, depth and channels, which `metadata` names. If any sample is the file's nodata or
        padding value, it is a masked array.

    See Also
    --------
    write, metadata

    Examples
    --------
    >>> import numpy as np, subband
    >>> subband.write("orange.png", np.full((48, 64, 3), (255, 128, 0), np.uint8))
    >>> image = subband.read("orange.png")
    >>> image.shape, image.dtype.name
    ((48, 64, 3), 'uint8')
    >>> subband.read("orange.png", gray=True).shape
    (48, 64)
    """
    found = interruptible(lambda: _native.read(path, gray), uses_arrays=False)
    for remark in found.remarks:
        warnings.warn(f"{path}: {remark}", stacklevel=2)

    def arranged(planes: Array, dtype: str) -> Array:
        size = planes.shape[-2:]
        if not found.colour:
            return planes.reshape(*found.pages or planes.shape[:-2], *size).astype(dtype, copy=False)
        colours = planes.reshape(*found.pages or [-1], 3, *size) if len(planes) > 3 else planes
        return np.moveaxis(colours, -3, -1).astype(dtype, order="C")

    image = arranged(found.planes, found.stored)
    if found.mask is None:
        return image
    mask = arranged(found.mask.reshape(found.planes.shape), "bool")
    return np.ma.masked_array(image, mask, fill_value=found.nodata)


def metadata(path: str | PathLike[str]) -> dict[str, Any]:
    """Reads what a file says about its image, apart from the samples.

    Parameters
    ----------
    path : str or path
        Anything that `read` takes, or a coefficient file.

    Returns
    -------
    dict
        Only the entries that the file has. They include "axes" (the kind and the length of each axis of its
        pages), "spacing" (the distances between samples), "bands" (their names and units), "geo" (its place
        on the map) and "nodata" (the value that marks a hole).

    Examples
    --------
    >>> import numpy as np, subband
    >>> heights = np.array([[120, 135], [-9999, 150]], np.int16)
    >>> subband.write("heights.tif", np.ma.masked_equal(heights, -9999))
    >>> subband.metadata("heights.tif")["nodata"]
    -9999.0
    """
    text, nodata = interruptible(lambda: _native.metadata(path), uses_arrays=False)
    return {**json.loads(text), **({} if nodata is None else {"nodata": nodata})}


def write(
    path: str | PathLike[str],
    image: Array,
    *,
    like: str | PathLike[str] | Coefficients | None = None,
    dtype: Any = None,
    value_range: Sequence[float] | None = None,
) -> None:
    """Writes an image to a file.

    The file is written whole or not at all. A warning tells of samples that were clipped, and of anything
    that the format cannot hold.

    Parameters
    ----------
    path : str or path
        The file, whose extension chooses the format: `.png`, `.jpg`, `.tif`, `.nii`, `.nii.gz`, `.dcm` or
        `.npy`. For a DICOM series it is a folder.
    image : array
        `[rows, cols]`, or `[rows, cols, 3]` for colour, after any axes of pages, as `read` returns it. Masked
        samples and NaN are holes.
    like : str, path or Coefficients, optional
        The file that `image` was made from, or coefficients that were loaded from a file. The new file gets
        its place on the map or in the scanner, its axes, names, nodata, alpha and colour profile. DICOM
        cannot be written without it.
    dtype : data-type, optional
        The type of the file's samples, to which the values are rounded and clipped. With None, integers keep
        their type and floats stay exact, where the format allows that. Floats are still rounded if the image
        that they are `like` has 8-bit colours or alpha.
    value_range : (float, float), optional
        The values that become black and white in PNG and JPEG, for samples that those cannot hold as they
        are, such as floats. None means the minimum and the maximum, without outliers.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> subband.write("exact.tif", image)
    >>> np.array_equal(subband.read("exact.tif"), image)
    True
    >>> subband.write("rounded.png", np.array([[0.2, 99.7, 254.9]]), dtype=np.uint8)
    >>> subband.read("rounded.png").tolist()
    [[0, 100, 255]]
    """
    library, array, mask = adopt_with_mask(image)
    if has_channels_last(array.shape) and array.shape[-1] != 3:
        raise ValueError(f"an image is gray or has 3 channels, not {array.shape[-1]}: give bands first")
    axes, planes = host_planes(image, -1 if array.ndim > 2 and array.shape[-1] == 3 else None, None)
    marked = mask is not None and mask.any() and (array[mask] == image.fill_value).all()
    stored = SimpleNamespace(
        pages=axes.leading[: len(axes.leading) - axes.colour],
        colour=axes.colour,
        own=stored_type(library, array),
        chosen=None if dtype is None else np.dtype(dtype).name,
        range=black_and_white(value_range),
        nodata=float(image.fill_value) if marked else None,
        like=like if like is None or isinstance(like, str | PathLike) else like._described(),
    )
    series = os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep))
    series |= isinstance(like, str | PathLike) and os.path.isdir(like) and not os.path.splitext(path)[1]
    arguments = path, planes if axes.leading else planes[0], stored, series
    for warning in interruptible(lambda: _native.write(*arguments), 8 * planes.size):
        warnings.warn(warning, stacklevel=2)

"""Picture files."""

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
    """A picture as a NumPy array in the file's own type and units: `[rows, cols]` or `[rows, cols, 3]`, after any pages.

    Pages keep the file's axes, such as times, depth and channels, which `metadata` names.
    It may be PNG, JPEG, TIFF, NIfTI, DICOM, BMP, WebP, PGM, PPM, `.npy`, or a folder that is one DICOM series. With `gray`,
    colour becomes floats by BT.601. If any sample is the file's nodata or padding, it is a masked array.
    """
    found = interruptible(lambda: _native.read(path, gray))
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
    """What a picture or a coefficient file says beside its samples, such as its `axes`, `spacing`, `bands` and `nodata`."""
    text, nodata = interruptible(lambda: _native.metadata(path))
    return {**json.loads(text), **({} if nodata is None else {"nodata": nodata})}


def write(
    path: str | PathLike[str],
    image: Array,
    *,
    like: str | PathLike[str] | Coefficients | None = None,
    dtype: Any = None,
    value_range: Sequence[float] | None = None,
) -> None:
    """Writes what `read` returns, whole or not at all, as `.png`, `.jpg`, `.tif`, `.nii`, `.nii.gz`, `.dcm` or `.npy`.

    like
        The file that `image` was made from, or coefficients that were loaded from one. The result gets its place on the map or
        in the scanner, its axes, names, nodata, alpha and profile. DICOM needs it, and for a series `path` is a folder.
    dtype
        The type of the file's samples, to which they are rounded and clipped. By default integers keep theirs, and floats are
        exact, unless the picture that they are `like` has colours of 8 bits or alpha.
    value_range
        Black and white in PNG and JPEG, for samples that those have no depth for. By default they are the least and the
        greatest, without outliers.

    Masked samples and NaN are holes. A warning tells of what was clipped, and of what the format cannot hold.
    """
    library, array, mask = adopt_with_mask(image)
    if has_channels_last(array.shape) and array.shape[-1] != 3:
        raise ValueError(f"a picture is gray or has 3 channels, not {array.shape[-1]}: give bands first")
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

"""Missing samples, as masked arrays, `mask=` and NaN give them. The library knows them as NaN."""

import numpy as np

from ._libraries import NUMPY, Array, Library, adopt


def adopt_with_mask(image: Array, mask: Array = None) -> tuple[Library, Array, Array]:
    """`adopt`, and then an array that is true at the samples that are masked in either way, or None."""
    masked = isinstance(image, np.ma.MaskedArray)
    library, array = adopt(image.data if masked else image)
    if mask is None:
        return library, array, np.ma.getmaskarray(image) if masked else None
    if library is not NUMPY:
        raise TypeError("mask is for NumPy arrays: bring the image to the host first")
    mask = np.asarray(mask)
    if mask.dtype != bool:
        raise TypeError(f"mask must be of bool, and true where a sample is missing, not of {mask.dtype}")
    # One mask may stand for all the channels of an image that has them last.
    if mask.shape == array.shape[:-1] != array.shape[1:]:
        mask = mask[..., None]
    try:
        mask = np.broadcast_to(mask, array.shape)
    except ValueError:
        raise ValueError(f"a mask of shape {mask.shape} does not fit an image of {array.shape}") from None
    return library, array, mask | np.ma.getmaskarray(image) if masked else mask


def with_nan(array: Array, mask: Array, dtype: str) -> Array:
    """A dense copy of floats."""
    with np.errstate(over="ignore", invalid="ignore"):
        floats = array.astype(dtype, order="C")
    floats[mask] = np.nan
    return floats


def holes_of(array: Array, mask: Array) -> Array:
    """True where `array` is masked or NaN."""
    return np.isnan(array) if mask is None else np.isnan(array) | mask


def adopt_labels(labels: Array) -> tuple[Library, Array]:
    """`adopt`, with -1 for those that are masked."""
    library, array, mask = adopt_with_mask(labels)
    return library, array if mask is None else np.where(mask, np.int8(-1), array)

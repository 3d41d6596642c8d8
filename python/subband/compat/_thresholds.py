"""Thresholds on bare arrays, which may be complex."""

from typing import Any

import numpy as np

from .._libraries import Array, adopt, library_of
from ._steps import is_complex


def _shrunk(array: Array, size: Array, value: Any, power: int) -> Array:
    """`array` times `1 - (value / size) ** power`, or 0 where that is negative."""
    where = library_of(array).module.where
    # The divisor is never 0, so neither the result nor its gradient is NaN there.
    kept = size > value
    return array * where(kept, 1 - (value / where(kept, size, 1)) ** power, 0)


def threshold(data: Array, value: Any, mode: str = "soft", substitute: Any = 0) -> Array:
    """`data`, with `substitute` where it does not reach `value`.

    The modes soft, hard and garrote go by the magnitude, and greater and less by the value itself.
    """
    library, array = adopt(data)
    where = library.module.where
    if mode in ("greater", "less"):
        if is_complex(library, array):
            raise ValueError(f"the mode {mode} takes real data")
        return where(array < value if mode == "greater" else array > value, substitute, array)
    if mode not in ("soft", "hard", "garrote", "garotte"):
        raise ValueError(f"unknown mode {mode!r}: choose from soft, hard, garrote, greater, less")
    size = abs(array)
    if mode == "hard":
        return where(size < value, substitute, array)
    shrunk = _shrunk(array, size, value, 1 if mode == "soft" else 2)
    return shrunk if np.isscalar(substitute) and substitute == 0 else where(size < value, substitute, shrunk)


def threshold_firm(data: Array, value_low: float, value_high: float) -> Array:
    """0 up to the magnitude `value_low`, `data` itself from `value_high` on, and linear between them."""
    if not 0 <= value_low <= value_high:
        raise ValueError(f"the values must rise from 0, not be {value_low} and {value_high}")
    library, array = adopt(data)
    size = abs(array)
    slope = 1 / (1 - value_low / value_high) if value_low < value_high else 1.0
    return library.module.where(size > value_high, array, _shrunk(array, size, value_low, 1) * slope)

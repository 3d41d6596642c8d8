"""Convolution, single Gabor filters and edges."""

from typing import Any

import numpy as np

from . import _native
from ._devices import Device
from ._libraries import NUMPY, Array, adopt
from ._operators import Input, host_place
from ._samples import host_planes, like, precision, refuse_gradients, whole


def _convolution(taps: bytes, rows: int, *settings: str) -> _native.Operator:
    return _native.Operator.convolution(np.frombuffer(taps).reshape(rows, -1), *settings)


def convolve(
    image: Array,
    kernel: Array,
    mode: str = "same",
    boundary: str = "zero",
    *,
    method: str = "auto",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Array:
    """SciPy's `convolve2d` of each plane, though the default mode is same, and not full or valid.

    `boundary` is zero, constant, symmetric, reflect, antisymmetric or periodic, or SciPy's fill, symm or wrap.
    `method` is direct, fft, or auto for the faster.
    """
    refuse_gradients(kernel)
    library, taps = adopt(kernel)
    taps = library.to_host(taps)
    precision(NUMPY, taps)
    if taps.ndim != 2 or taps.size == 0:
        raise ValueError(f"a kernel has rows and columns of taps, not the shape {taps.shape}")
    settings = taps.astype(np.float64).tobytes(), len(taps), mode, boundary
    given = Input(image, channel_axis, dtype)
    # Looking at an array on a GPU would stall it.
    if method == "auto" and given.library.gpu(given.array) is None:
        given.array = given.library.dense(given.array, given.dtype)
        method = _native.convolution_method(
            _convolution(*settings, method), [given.library.to_host(given.array)]
        )
    return given.pictures(given.run((_convolution, *settings, method), device))


def gabor_filter(
    image: Array,
    frequency: float,
    theta: float = 0,
    bandwidth: float = 1,
    sigma_x: float | None = None,
    sigma_y: float | None = None,
    n_stds: float = 3,
    offset: float = 0,
    *,
    boundary: str = "symmetric",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> tuple[Array, Array]:
    """The real and the imaginary response, as `skimage.filters.gabor` gives them for a float picture."""
    recipe = (
        _native.Operator.gabor_filter,
        frequency,
        theta,
        bandwidth,
        sigma_x,
        sigma_y,
        n_stds,
        offset,
        boundary,
    )
    given = Input(image, channel_axis, dtype)
    parts = given.run(recipe, device)
    return given.pictures(parts[0::2]), given.pictures(parts[1::2])


def edges(
    image: Array,
    level: int = 2,
    low: float | None = None,
    high: float | None = None,
    *,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Array:
    """True at the maxima of the à trous gradient, with hysteresis. Each `level` smooths twice as widely.

    `low` and `high` are heights of steps, in the picture's units. By default they follow from its contrast and noise.
    """
    given = Input(image, channel_axis, dtype)
    return given.pictures(given.run((_native.Operator.edges, whole("level", level), low, high), device)) > 0


def edge_points(
    image: Array,
    level: int = 2,
    low: float | None = None,
    high: float | None = None,
    *,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Array:
    """The row, the column and the strength of each of one gray picture's `edges`, to a fraction of a pixel."""
    axes, planes = host_planes(image, None, dtype)
    if axes.leading:
        raise ValueError("edge_points takes one gray picture")
    settings = _native.Operator.edges(whole("level", level), low, high)
    return like(image, _native.edge_points(settings, [planes[0]], host_place(image, planes, device)))

"""Convolution, single Gabor filters and edges."""

from typing import Any

import numpy as np

from . import _native
from ._applications import Input, job
from ._devices import Device
from ._libraries import NUMPY, Array, adopt
from ._samples import Axes, precision, refuse_gradients, whole


def _convolution(taps: bytes, rows: int, *settings: str) -> _native.Job:
    return _native.Job.convolution(np.frombuffer(taps).reshape(rows, -1), *settings)


def convolve(
    image: Array,
    kernel: Array,
    mode: str = "same",
    boundary: str = "zero",
    *,
    method: str = "auto",
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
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
    given = Input(image, channel_axis, dtype, device, memory_limit, out, cost=2 + taps.size // 16, mask=mask)
    # A session looks for outliers itself, and looking at all of an array on a GPU would stall it.
    if method == "auto" and given.stays and given.library.gpu(given.array) is None:
        planes = given.axes.dense(given.library, given.array, given.dtype).reshape(-1, given.axes.size[1])
        method = _native.convolution_method(_convolution(*settings, method), given.library.to_host(planes))
    return given.run((_convolution, *settings, method))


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
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
) -> tuple[Array, Array]:
    """The real and the imaginary response, as `skimage.filters.gabor` gives them for a float picture."""
    recipe = (
        _native.Job.gabor_filter,
        frequency,
        theta,
        bandwidth,
        sigma_x,
        sigma_y,
        n_stds,
        offset,
        boundary,
    )
    given = Input(image, channel_axis, dtype, device, memory_limit, mask=mask)
    axes = given.axes
    parts = given.run(recipe, lambda _: Axes((*axes.leading, 2), axes.size, None))
    real, imaginary = (axes.from_planes(given.library, parts[..., part, :, :]) for part in (0, 1))
    return real, imaginary


def edges(
    image: Array,
    level: int = 2,
    low: float | None = None,
    high: float | None = None,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """True at the maxima of the à trous gradient, with hysteresis. Each `level` smooths twice as widely.

    `low` and `high` are heights of steps, in the picture's units. By default they follow from its contrast and noise.
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, out, mask=mask)
    return given.run((_native.Job.edges, whole("level", level), low, high), squares=True, dtype="bool")


def edge_points(
    image: Array,
    level: int = 2,
    low: float | None = None,
    high: float | None = None,
    *,
    mask: Array = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
) -> Array:
    """The row, the column and the strength of each of one gray picture's `edges`, to a fraction of a pixel."""
    given = Input(image, None, dtype, device, memory_limit, mask=mask)
    if given.axes.leading:
        raise ValueError("edge_points takes one gray picture")
    settings, source = job((_native.Job.edges, whole("level", level), low, high)), given.source()
    return given.like(given.in_session(lambda session: session.edge_points(settings, source, given.chosen)))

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
    """Convolves each plane of an image with a kernel.

    The result equals that of SciPy's `convolve2d`, but SciPy's default mode is "full".

    Parameters
    ----------
    image : array
        The image, or a batch of them.
    kernel : array
        The real taps, as `[rows, cols]`. They are not normalised.
    mode : {"same", "full", "valid"}
        The size of the result. For a side of `N` samples and `K` taps, "same" gives `N`, "full" gives
        `N + K - 1`, and "valid" gives `N - K + 1`.
    boundary : {"zero", "constant", "symmetric", "reflect", "antisymmetric", "periodic"}
        How the image is continued past its borders, by PyWavelets' names. So "constant" repeats the last
        sample, and "reflect" mirrors without repeating it. SciPy's "fill", "symm" and "wrap" work too.
    method : {"auto", "direct", "fft"}
        "direct" sums tap by tap, and "fft" multiplies spectra, which is faster for large kernels. "auto"
        chooses between them.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    array
        The filtered image, as floats.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.ones((3, 4))
    >>> subband.convolve(image, np.ones((3, 3)))
    array([[4., 6., 6., 4.],
           [6., 9., 9., 6.],
           [4., 6., 6., 4.]])
    >>> subband.convolve(image, np.ones((3, 3)), "valid")
    array([[9., 9.]])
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
    """Filters an image with one complex Gabor filter, which is a plane wave under a Gaussian.

    The results equal those of `skimage.filters.gabor` for an image of floats.

    Parameters
    ----------
    image : array
        The image, or a batch of them.
    frequency : float
        The frequency of the wave, in cycles per pixel.
    theta : float
        The direction in which the wave runs, in radians. At 0 it runs to the right, and so responds to
        vertical stripes. At `pi / 2` it runs down.
    bandwidth : float
        The width of the passband, in octaves. A narrower one gives a larger Gaussian.
    sigma_x, sigma_y : float, optional
        The standard deviations of the Gaussian along the wave and across it, in pixels. One that is None
        follows from `frequency` and `bandwidth`.
    n_stds : float
        How many standard deviations the taps reach from the centre.
    offset : float
        The phase of the wave at the centre, in radians.
    boundary : {"zero", "constant", "symmetric", "reflect", "antisymmetric", "periodic"}
        How the image is continued past its borders, as in `convolve`.
    mask, channel_axis, dtype, device, memory_limit
        See `help(subband)`.

    Returns
    -------
    real, imaginary : array
        The two parts of the response, each in the shape of `image`.

    See Also
    --------
    gabor : Texture features from a whole bank of filters.

    Examples
    --------
    Vertical stripes pass the filter that runs across them, and not the one that runs along them:

    >>> import numpy as np, subband
    >>> stripes = np.tile(np.cos(2 * np.pi * 0.25 * np.arange(64)), (64, 1))
    >>> across = np.hypot(*subband.gabor_filter(stripes, 0.25))
    >>> along = np.hypot(*subband.gabor_filter(stripes, 0.25, theta=np.pi / 2))
    >>> print(f"{across[32, 32]:.2f} {along[32, 32]:.2f}")
    0.50 0.00
    """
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
    """Marks the edges in each plane of an image.

    An edge is a curve along which the magnitude of the `atrous` gradient has a maximum. As in Canny's
    detector, a curve above `low` is kept if it reaches `high` somewhere.

    Parameters
    ----------
    image : array
        The image, or a batch of them.
    level : int
        The level of the gradient, from 1 to 16. Each smooths twice as widely as the one before.
    low, high : float, optional
        The two thresholds, as heights of a step in the image's units. If both are None, `high` follows from
        the contrast and the noise of the image. Unless both are given, `low` is half of `high`.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    array of bool
        True at the edges, in the shape of `image`. A mark at `[r, c]` stands for an edge near
        `[r + 0.5, c + 0.5]`, so the last row and column have none.

    See Also
    --------
    edge_points : The same edges, located to a fraction of a pixel.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.zeros((64, 64))
    >>> image[:, 32:] = 100
    >>> np.flatnonzero(subband.edges(image)[10]).tolist()
    [31]
    >>> bool(subband.edges(image, high=150).any())
    False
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
    """Locates the `edges` of one gray image to a fraction of a pixel.

    Parameters
    ----------
    image : array
        One gray image, as `[rows, cols]`.
    level : int
        The level of the gradient, from 1 to 16. Each smooths twice as widely as the one before.
    low, high : float, optional
        The two thresholds, as heights of a step in the image's units. None chooses them as in `edges`.
    mask, dtype, device, memory_limit
        See `help(subband)`.

    Returns
    -------
    array
        `[points, 3]`, with the row, the column and the strength of each point. The centres of pixels are at
        whole numbers, and the strength is the height of the step.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.zeros((64, 64))
    >>> image[:, 32:] = 100
    >>> subband.edge_points(image)[10].round(1).tolist()
    [10.5, 31.5, 100.0]
    """
    given = Input(image, None, dtype, device, memory_limit, mask=mask)
    if given.axes.leading:
        raise ValueError("edge_points takes one gray image")
    settings, source = job((_native.Job.edges, whole("level", level), low, high)), given.source()
    return given.like(given.in_session(lambda session: session.edge_points(settings, source, given.chosen)))

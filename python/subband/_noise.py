"""What noise an image has."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._applications import Input
from ._devices import Device
from ._libraries import Array
from ._samples import Axes


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """The noise that `noise_model` found in one plane.

    Attributes
    ----------
    sigma : float
        Its standard deviation, in the image's units. If that depends on the brightness, this is the root mean
        square over the image.
    correlation : numpy.ndarray
        An 8x8 array, whose entry `[r, c]` is the correlation between samples `r` rows and `c` columns apart.
    curve : numpy.ndarray or None
        If the noise depends on the brightness, each row has a brightness and the standard deviation there.
        Otherwise it is None.

    Examples
    --------
    White noise has no correlation between neighbours, and is the same at any brightness:

    >>> import numpy as np, subband
    >>> [model] = subband.noise_model(np.random.default_rng(0).normal(100, 5, (64, 64)))
    >>> round(model.sigma), bool(abs(model.correlation[0, 1]) < 0.1), model.curve
    (5, True, None)
    """

    sigma: float
    correlation: NDArray[np.float64]
    curve: NDArray[np.float64] | None


def noise_model(
    image: Array,
    *,
    noise: str = "auto",
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
) -> list[NoiseModel]:
    """Estimates the level of the noise, its correlation and its dependence on the brightness.

    This is the estimate that `denoise` makes. The correlation needs an image of about 64x64 or more.

    Parameters
    ----------
    image : array
        The noisy image, or a batch of them.
    noise : {"auto", "camera", "gaussian"}
        The kind of noise, as in `denoise`.
    mask, channel_axis, dtype, device, memory_limit
        See `help(subband)`.

    Returns
    -------
    list of NoiseModel
        A model for each plane, even if there is only one. The channels of an image follow each other.

    See Also
    --------
    noise_level : The standard deviation alone.

    Examples
    --------
    The sum of two neighbours correlates noise along the rows:

    >>> import numpy as np, subband
    >>> white = np.random.default_rng(0).normal(0, 5, (96, 97))
    >>> [model] = subband.noise_model(white[:, 1:] + white[:, :-1])
    >>> round(model.sigma), round(float(model.correlation[0, 1]), 1)
    (7, 0.5)
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, mask=mask)
    colour = channel_axis is not None and given.axes.leading[-1] == 3
    job = _native.Job.noise_level(noise, colour)
    found = given.in_session(lambda session: session.noise_models(job, given.source(), given.chosen))
    return [
        NoiseModel(sigma, np.array(rows), np.array(curve) if curve else None) for sigma, rows, curve in found
    ]


def noise_level(
    image: Array,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
) -> Array:
    """Estimates the standard deviation of the noise in each plane of an image.

    Parameters
    ----------
    image : array
        The noisy image, or a batch of them.
    mask, channel_axis, dtype, device, memory_limit
        See `help(subband)`.

    Returns
    -------
    scalar or array
        The standard deviation, in the image's units. One gray image gives a scalar. Otherwise the result has
        the axes of the batch, and then any channels.

    See Also
    --------
    noise_model : The correlation and the dependence on the brightness as well.

    Examples
    --------
    >>> import numpy as np, subband
    >>> ramp = np.tile(np.linspace(0, 100, 64), (64, 1))
    >>> noise = np.random.default_rng(0).standard_normal((64, 64))
    >>> round(subband.noise_level(ramp + 5 * noise))
    5
    >>> subband.noise_level(np.stack([ramp + 2 * noise, ramp + 4 * noise])).round()
    array([2., 4.])
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, mask=mask)
    recipe = _native.Job.noise_level, "auto", False
    levels = given.run(recipe, lambda _: Axes(given.axes.leading, (1, 1), None), squares=True)
    levels = levels if given.mask is None else levels.data
    return levels.reshape(given.axes.leading)[()]

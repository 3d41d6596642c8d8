"""What noise a picture has."""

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
    """The noise that was found in a plane.

    sigma
        Its standard deviation, in the picture's units. If that depends on the brightness, the root mean square.
    correlation
        An 8x8 array with its correlation between samples that are so many rows and columns apart.
    curve
        None, or if it depends on the brightness, rows of a level and the standard deviation there.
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
    """The noise that `denoise` finds, for each plane.

    `noise` is auto, camera or gaussian, as there.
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
    """The estimated standard deviation of the noise: a number for each plane, with any channels last."""
    given = Input(image, channel_axis, dtype, device, memory_limit, mask=mask)
    recipe = _native.Job.noise_level, "auto", False
    levels = given.run(recipe, lambda _: Axes(given.axes.leading, (1, 1), None), squares=True)
    levels = levels if given.mask is None else levels.data
    return levels.reshape(given.axes.leading)[()]

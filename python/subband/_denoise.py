"""Denoising."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._devices import Device
from ._libraries import Array
from ._operators import Input, job
from ._samples import Axes, black_and_white, optional_whole, refuse_gradients
from ._transforms import Transform, layout_of


def _denoiser(method: str | Transform, *settings: Any) -> _native.Job:
    return _native.Job.denoiser(method if isinstance(method, str) else layout_of(method), *settings)


def denoise(
    image: Array,
    method: str | Transform = "lfad",
    *,
    sigma: float | None = None,
    noise: str = "gaussian",
    value_range: Sequence[float] | None = None,
    lambda_: float | None = None,
    steps: int | None = None,
    clean: Array = None,
    threshold: str | float | tuple[float, float] | None = None,
    shrink: str | None = None,
    margin: int | None = None,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """The picture without its noise, as floats in its own units.

    method
        lfad (diffusion, the best on most pictures), nsct (the best on texture), contourlet, or atrous (the fastest).
        An `Nsct`, a `Contourlet` or an `Atrous` gives other settings. lfad-blind and lfad-oracle are for experiments,
        and the last needs the `clean` picture.
    sigma
        The noise's deviation, in the picture's units. By default it is estimated for each plane.
    noise
        gaussian, speckle (sigma times the level) or poisson (sigma times its root).
    value_range, lambda_, steps
        For lfad: black and white, the roughness that stops diffusion, and the number of steps. The range is
        0 to 255 for uint8, and otherwise each picture's own, without its outliers.
    threshold, shrink, margin
        For the others: local, bayes, universal, a number of sigmas, or two for the finest scale and the rest;
        soft or hard; and the samples that are mirrored around the picture.
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, out, mask=mask)
    rule = None if threshold is None else ",".join(map(str, np.atleast_1d(threshold)))
    diffusion = black_and_white(value_range), lambda_, optional_whole("steps", steps)
    recipe = _denoiser, method, sigma, noise, *diffusion, rule, shrink, optional_whole("margin", margin)
    if clean is not None:
        refuse_gradients(image)
        if tuple(np.shape(clean)) != tuple(given.array.shape):
            raise ValueError(f"the clean picture must have the shape {tuple(given.array.shape)}")
        return given.through_host(job(recipe), given.alike, [Input(clean, channel_axis, dtype, device)])
    if given.stays and noise != "gaussian" and given.axes.samples:
        _native.check_noise(noise, given.probes())
    return given.run(recipe, squares=True)


def noise_level(
    image: Array,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
) -> Array:
    """The estimated deviation of white noise: a number for each plane, with any channels last."""
    given = Input(image, channel_axis, dtype, device, memory_limit, mask=mask)
    levels = given.run((_native.Job.noise_level,), lambda _: Axes(given.axes.leading, (1, 1), None))
    levels = levels if given.mask is None else levels.data
    return levels.reshape(given.axes.leading)[()]

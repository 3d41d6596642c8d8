"""Denoising."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._applications import Input, job
from ._devices import Device
from ._libraries import Array
from ._samples import black_and_white, optional_whole, refuse_gradients, whole
from ._transforms import Transform, layout_of


def _denoiser(method: str | Transform | None, *settings: Any) -> _native.Job:
    return _native.Job.denoiser(method if isinstance(method, str | None) else layout_of(method), *settings)


def denoise(
    image: Array,
    method: str | Transform | None = None,
    *,
    sigma: float | None = None,
    noise: str = "auto",
    strength: float | None = None,
    preset: str | None = None,
    value_range: Sequence[float] | None = None,
    lambda_: float | None = None,
    steps: int | None = None,
    clean: Array = None,
    threshold: str | float | tuple[float, float] | None = None,
    shrink: str | None = None,
    margin: int | None = None,
    dims: int = 2,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """The picture without its noise, as floats in its own units.

    method
        collaborative (the best, and the default unless a setting of lfad is given), lfad (diffusion), nsct,
        contourlet, or atrous (the fastest).
        An `Nsct`, a `Contourlet` or an `Atrous` gives other settings. lfad-blind and lfad-oracle are for experiments,
        and the last needs the `clean` picture.
    sigma
        The deviation of white noise, in the picture's units. By default it is estimated for each plane.
    noise
        auto (level, correlation and dependence on brightness are estimated), camera (the same by a bolder rule,
        for photographs), gaussian (the same at any brightness), speckle (sigma times the level) or poisson
        (sigma times its root).
    strength
        What the noise is multiplied by. Above 1, more is removed.
    preset
        For collaborative: default, or fast.
    value_range, lambda_, steps
        For lfad: black and white, the roughness that stops diffusion, and the number of steps. The range is
        0 to 255 for uint8, and otherwise each picture's own, without its outliers.
    threshold, shrink, margin
        For the transforms: local, bayes, universal, a number of sigmas, or two for the finest scale and the rest;
        soft or hard; and the samples that are mirrored around the picture.
    dims
        3 filters the last three axes as a volume, by collaborative or atrous. One under 4 deep goes as slices.
    """
    arguments = image, channel_axis, dtype, device, memory_limit, out, 256, mask
    given = Input(*arguments, 3 if whole("dims", dims) == 3 else 2)
    if dims == 3 and given.axes.size[0] < _native.LEAST_DEPTH:
        given, dims = Input(*arguments), 2
    rule = None if threshold is None else ",".join(map(str, np.atleast_1d(threshold)))
    diffusion = black_and_white(value_range), lambda_, optional_whole("steps", steps)
    shrinkage = rule, shrink, optional_whole("margin", margin)
    recipe = _denoiser, method, sigma, noise, strength, preset, *diffusion, *shrinkage, dims
    if clean is not None:
        refuse_gradients(image)
        if tuple(np.shape(clean)) != tuple(given.array.shape):
            raise ValueError(f"the clean picture must have the shape {tuple(given.array.shape)}")
        return given.through_host(job(recipe), given.alike, [Input(clean, channel_axis, dtype, device)])
    if given.stays and noise.lower() in ("speckle", "poisson") and given.axes.samples:
        _native.check_noise(noise, given.probes())
    return given.run(recipe, squares=True)

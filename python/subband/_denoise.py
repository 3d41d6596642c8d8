"""Denoising."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._devices import Device
from ._libraries import NUMPY, Array
from ._operators import Input, host_place
from ._samples import host_planes, like, optional_whole, refuse_gradients
from ._samples import value_range as range_of
from ._transforms import Atrous, Contourlet, Nsct, Transform, layout_of

_DOMAINS = {
    "atrous": Atrous(4),
    "contourlet": Contourlet(),
    "nsct": Nsct((4, 3, 2)),
}
_DIFFUSIONS = ("lfad", "lfad-blind", "lfad-oracle")


def _shrinking(domain: Transform, *settings: Any) -> _native.Operator:
    return _native.Operator.shrinking(layout_of(domain), *settings)


def _refuse(method: object, **settings: object) -> None:
    for name, value in settings.items():
        if value is not None:
            raise ValueError(f"{name} is no setting of the method {method!r}")


def _check_noise(given: Input, noise: str) -> None:
    """Only a few thousand samples leave a GPU."""
    places = np.unravel_index(_native.probes(math.prod(given.array.shape)), given.array.shape)
    probes = given.library.to_host(
        given.array[tuple(given.library.from_host(given.array, at) for at in places)]
    )
    _native.check_noise(noise, np.nan_to_num(probes.astype(np.float64), posinf=0, neginf=0))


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
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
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
    given = Input(image, channel_axis, dtype)
    if noise != "gaussian" and 0 not in given.array.shape:
        _check_noise(given, noise)
    if method not in _DIFFUSIONS:
        _refuse(method, value_range=value_range, lambda_=lambda_, steps=steps, clean=clean)
        domain = _DOMAINS.get(method) if isinstance(method, str) else method
        if domain is None:
            raise ValueError(f"unknown method {method!r}: choose from {', '.join([*_DIFFUSIONS, *_DOMAINS])}")
        rule = None if threshold is None else ",".join(map(str, np.atleast_1d(threshold)))
        recipe = _shrinking, domain, sigma, noise, rule, shrink, optional_whole("margin", margin)
        return given.pictures(given.run(recipe, device))

    _refuse(method, threshold=threshold, shrink=shrink, margin=margin)
    settings = noise, lambda_, optional_whole("steps", steps)
    limits = range_of(value_range, given.library, given.array)
    if method != "lfad-oracle":
        _refuse(method, clean=clean)
        diffusion = _native.Operator.lfad, method == "lfad-blind", sigma, *settings, given.axes.colour, limits
        return given.pictures(given.run(diffusion, device))

    refuse_gradients(image)
    if clean is None or tuple(np.shape(clean)) != tuple(given.array.shape):
        raise ValueError(f"lfad-oracle needs a clean picture of shape {tuple(given.array.shape)}")
    (axes, noisy), (_, truth) = (host_planes(one, channel_axis, given.dtype) for one in (image, clean))
    place = host_place(image, noisy, device)
    planes = np.stack([_native.oracle(pair, *settings, limits, place) for pair in zip(noisy, truth)])
    return like(image, axes.from_planes(NUMPY, planes.reshape(*axes.leading, *axes.size)))


def noise_level(
    image: Array, *, channel_axis: int | None = None, dtype: Any = None, device: Device | str | None = None
) -> Array:
    """The estimated deviation of white noise: a number for each plane, with any channels last."""
    given = Input(image, channel_axis, dtype)
    return given.run((_native.Operator.noise_level,), device).reshape(given.axes.leading)[()]

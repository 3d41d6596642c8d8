"""Gabor features, and segmentation by them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._devices import Device
from ._libraries import NUMPY, Array, adopt
from ._operators import Input, Recipe, host_place, operator
from ._samples import host_planes, integers, like, optional_whole, refuse_gradients, whole


@dataclass(frozen=True)
class Gabor:
    """A Manjunath-Ma bank, with the window of its features.

    `frequencies` are those of the coarsest and the finest scale, in cycles a pixel. `method` is separable, or direct
    or fft for the exact filters. `preset` is fine (within about 0.1% of those) or fast (0.8%). `rank` gives the
    separable terms of each filter, and `kernel_size` cuts the filters.
    """

    scales: int = 4
    orientations: int = 6
    frequencies: tuple[float, float] = (0.05, 0.4)
    #: With None, `gabor` gives the magnitudes themselves.
    window: int | None = 32
    method: str = "separable"
    preset: str | None = None
    rank: int | None = None
    kernel_size: int | None = None


def _recipe(bank: Gabor | None) -> Recipe:
    bank = bank or Gabor()
    return (
        _native.Operator.gabor,
        whole("scales", bank.scales),
        whole("orientations", bank.orientations),
        tuple(bank.frequencies),
        optional_whole("window", bank.window),
        bank.method,
        bank.preset,
        optional_whole("rank", bank.rank),
        optional_whole("kernel_size", bank.kernel_size),
    )


def gabor(
    image: Array,
    bank: Gabor | None = None,
    *,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Array:
    """Texture features, as `[batch..., channels, features, rows, cols]`.

    Feature `2 * (m * orientations + n)` is the local mean of the magnitudes at scale `m`, from the finest, and
    orientation `n`. The next one is their deviation.
    """
    given = Input(image, channel_axis, dtype)
    return given.run(_recipe(bank), device).reshape(*given.axes.leading, -1, *given.axes.size)


def gabor_descriptor(
    image: Array,
    bank: Gabor | None = None,
    labels: Array = None,
    *,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Array:
    """The features over each whole plane, `[batch..., features]`, or over each of its `labels`, `[batch..., labels, features]`."""
    refuse_gradients(image)
    axes, planes = host_planes(image, channel_axis, dtype)
    library, regions = adopt(np.zeros(axes.size, np.int32) if labels is None else labels)
    if regions.shape != axes.size:
        raise ValueError(f"the labels have shape {tuple(regions.shape)}, but must have {axes.size}")
    regions, settings, place = (
        integers(NUMPY, library.to_host(regions)),
        operator(_recipe(bank)),
        host_place(image, planes, device),
    )
    rows = np.stack([_native.describe(settings, [plane], regions, place) for plane in planes])
    return like(image, rows.reshape(*axes.leading, *rows.shape[2 if labels is None else 1 :]))


def segment(
    image: Array,
    regions: int = 5,
    bank: Gabor | None = None,
    *,
    seed: int = 0,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Array:
    """Each pixel's region of like texture, from 0. Colour is turned into gray. The result repeats from its seed."""
    axes, planes = host_planes(image, channel_axis, dtype)
    leading = axes.leading
    if axes.colour:
        weights = np.array([0.299, 0.587, 0.114], planes.dtype)
        planes, leading = (
            np.einsum("c,ncyx->nyx", weights, planes.reshape(-1, 3, *axes.size), order="C"),
            leading[:-1],
        )
    settings = whole("regions", regions), whole("seed", seed), host_place(image, planes, device)
    features = operator(_recipe(bank))
    labels = np.stack([_native.segment(features, [plane], *settings) for plane in planes]).reshape(
        *leading, *axes.size
    )
    return like(image, labels if axes.colour else axes.from_planes(NUMPY, labels))

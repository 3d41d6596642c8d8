"""Gabor features, and segmentation by them."""

from dataclasses import dataclass
from typing import Any

from . import _native
from ._applications import Input, Recipe, job
from ._devices import Device
from ._holes import adopt_labels
from ._libraries import NUMPY, Array
from ._samples import Axes, integers, optional_whole, refuse_gradients, whole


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
        _native.Job.gabor,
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
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """Texture features, as `[batch..., channels, features, rows, cols]`.

    Feature `2 * (m * orientations + n)` is the local mean of the magnitudes at scale `m`, from the finest, and
    orientation `n`. The next one is their deviation.
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, out, cost=64, mask=mask)
    axes = given.axes
    return given.run(
        _recipe(bank),
        lambda shape: Axes((*axes.leading, shape[0] // axes.planes), axes.size, None),
        squares=True,
    )


def gabor_descriptor(
    image: Array,
    bank: Gabor | None = None,
    labels: Array = None,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
) -> Array:
    """The features over each whole plane, `[batch..., features]`, or over each of its `labels`, `[batch..., labels, features]`."""
    refuse_gradients(image)
    given, regions = Input(image, channel_axis, dtype, device, memory_limit, cost=64, mask=mask), None
    if labels is not None:
        library, regions = adopt_labels(labels)
        if regions.shape != given.axes.size:
            raise ValueError(f"the labels have shape {tuple(regions.shape)}, but must have {given.axes.size}")
        regions = integers(NUMPY, library.to_host(regions))
    features, source = job(_recipe(bank)), given.source()
    rows = given.in_session(lambda session: session.describe(features, source, regions, given.chosen))
    return given.like(rows.reshape(*given.axes.leading, *rows.shape[2 if labels is None else 1 :]))


def segment(
    image: Array,
    regions: int = 5,
    bank: Gabor | None = None,
    *,
    seed: int = 0,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """Each pixel's region of like texture, from 0, or -1 in a hole. The result repeats from its seed.

    Three channels are turned into gray, and any other number are bands whose textures all count.
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, out, cost=256, mask=mask)
    merged = channel_axis is not None and given.axes.leading[-1] > 1
    axes = Axes(given.axes.leading[:-1], given.axes.size, None) if merged else given.axes
    segmentation = job(_recipe(bank)).segmentation(whole("regions", regions), whole("seed", seed))
    return given.through_host(segmentation, lambda _: axes)

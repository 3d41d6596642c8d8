"""Fusion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._applications import Input
from ._devices import Device
from ._libraries import Array
from ._samples import Axes, refuse_gradients
from ._transforms import Transform, layout_of


@dataclass(frozen=True)
class FusionScores:
    """How much of its sources a fused image has, as `fusion_scores` measures it.

    Higher is better in each score.

    Attributes
    ----------
    entropy : float
        The entropy of the fused image's histogram, in bits.
    mutual_information : float
        The mutual information of the fused image and each source, summed over the sources, in bits.
    edges : float
        Xydeas and Petrović's Q^AB/F, which is the share of the sources' edges that is kept.
    ssim : float
        The structural similarity (SSIM) of the fused image and each source, averaged over the sources.

    Examples
    --------
    >>> import numpy as np, subband
    >>> ramp = np.tile(np.arange(64, dtype=np.uint8), (64, 1))
    >>> scores = subband.fusion_scores([ramp, ramp], ramp)
    >>> round(scores.entropy, 2), round(scores.mutual_information, 2), round(scores.ssim, 2)
    (6.0, 12.0, 1.0)
    """

    entropy: float
    mutual_information: float
    edges: float
    ssim: float


def _inputs(images: Sequence[Array], channel_axis: int | None, **common: Any) -> list[Input]:
    inputs = [
        Input(image, channel_axis if np.ndim(image) > 2 else None, cost=256, **common) for image in images
    ]
    if any(one.axes.leading and (channel_axis is None or len(one.axes.leading) > 1) for one in inputs):
        raise ValueError("each image must be gray, or have its colours or bands on channel_axis")
    if len(inputs) < 2:
        raise ValueError("fusion needs two or more images")
    return inputs


def fuse(
    images: Sequence[Array],
    method: str | Transform = "nsct",
    *,
    details: str = "activity",
    lowpass: str = "mean",
    scale: str = "auto",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """Fuses aligned images into one that has the strongest details of each.

    The images may differ in focus, exposure or modality. Each is transformed, a rule chooses among their
    coefficients, and the result is transformed back.

    Parameters
    ----------
    images : sequence of array
        From 2 to 64 images of one size, each gray, in colour or of many bands. An array with a focus stack
        along its first axis is such a sequence.
    method : {"nsct", "contourlet", "swt"} or Transform
        The transform: a name, or any linear transform of images with settings of your own.
    details, lowpass : {"activity", "max", "mean"}
        The rules for the detail bands and for the lowpass. "activity" takes each coefficient from the image
        with the most energy around it, "max" takes the one of the largest magnitude, and "mean" averages.
    scale : {"auto", "keep", "normalise"}
        Which images are mapped onto the range of the first. "auto" maps those that seem to be of another
        modality, "keep" maps none, and "normalise" maps all.
    channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    array
        The fused image, as floats in the units of the first. It has channels if any of the images has. A
        pixel that is a hole in any image is a hole in it.

    See Also
    --------
    fusion_scores : Measures of the result.

    Examples
    --------
    Each of these images has one half out of focus:

    >>> import numpy as np, subband
    >>> sharp = np.random.default_rng(0).random((64, 64))
    >>> blurred = subband.convolve(sharp, np.ones((5, 5)) / 25, boundary="symmetric")
    >>> left = np.arange(64) < 32
    >>> near, far = np.where(left, sharp, blurred), np.where(left, blurred, sharp)
    >>> fused = subband.fuse([near, far], "swt")
    >>> bool(np.std(fused - sharp) < np.std(near - sharp) / 4)
    True
    """
    fusion = _native.Job.fusion(
        method if isinstance(method, str) else layout_of(method), details, lowpass, scale
    )
    refuse_gradients(*images)
    first, *others = _inputs(
        images, channel_axis, dtype=dtype, device=device, memory_limit=memory_limit, out=out
    )

    def arrange(shape: Sequence[int]) -> Axes:
        size = shape[1], shape[2]
        return Axes((), size, None) if shape[0] == 1 else Axes((shape[0],), size, (channel_axis or 0) % 3 - 3)

    return first.through_host(fusion, arrange, others)


def fusion_scores(
    images: Sequence[Array], fused: Array, *, scale: str = "auto", channel_axis: int | None = None
) -> FusionScores:
    """Measures how much of its sources a fused image has.

    The scores are computed on 256 levels of brightness.

    Parameters
    ----------
    images : sequence of array
        The sources, as they were given to `fuse`.
    fused : array
        The fused image.
    scale : {"auto", "keep", "normalise"}
        Which sources are mapped onto the range of the first. Give what `fuse` was given.
    channel_axis
        See `help(subband)`.

    Returns
    -------
    FusionScores
        The entropy, the mutual information, the share of the edges that is kept, and the SSIM.

    Examples
    --------
    Fusion keeps more of the edges than an average does:

    >>> import numpy as np, subband
    >>> images = np.zeros((2, 64, 64))
    >>> images[0, 8:24, 8:24] = images[1, 40:56, 40:56] = 100
    >>> fused = subband.fusion_scores(images, subband.fuse(images, "swt"))
    >>> averaged = subband.fusion_scores(images, images.mean(axis=0))
    >>> fused.edges > averaged.edges
    True
    """
    inputs = _inputs([*images, fused], channel_axis, dtype=None, device=None)
    fusion, sources = _native.Job.fusion("nsct", "activity", "mean", scale), [one.source() for one in inputs]
    return FusionScores(*inputs[0].in_session(lambda session: session.fusion_scores(fusion, sources)))

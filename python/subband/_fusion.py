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
    """How much of its sources a fused picture has. More is better in each."""

    entropy: float
    mutual_information: float
    #: Xydeas and Petrović's Q^AB/F.
    edges: float
    ssim: float


def _inputs(images: Sequence[Array], channel_axis: int | None, **common: Any) -> list[Input]:
    inputs = [
        Input(image, channel_axis if np.ndim(image) > 2 else None, cost=256, **common) for image in images
    ]
    if any(one.axes.leading and (channel_axis is None or len(one.axes.leading) > 1) for one in inputs):
        raise ValueError("each picture must be gray, or have its colours or bands on channel_axis")
    if len(inputs) < 2:
        raise ValueError("fusion needs two or more pictures")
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
    """One picture with the strongest details of several aligned ones, each gray, in colour or of many bands.

    A focus stack's array is such a sequence. A pixel that any picture lacks is a hole in the result.

    `method` is nsct, contourlet, swt or any transform. `details` and `lowpass` are activity, max or mean.
    `scale` says when pictures are brought to the range of the first: auto (if of another modality), keep or normalise.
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
    """Scores what `fuse` made of `images`."""
    inputs = _inputs([*images, fused], channel_axis, dtype=None, device=None)
    fusion, sources = _native.Job.fusion("nsct", "activity", "mean", scale), [one.source() for one in inputs]
    return FusionScores(*inputs[0].in_session(lambda session: session.fusion_scores(fusion, sources)))

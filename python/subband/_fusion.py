"""Fusion."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._devices import Device
from ._libraries import Array, adopt
from ._operators import host_place
from ._samples import host_planes, like, refuse_gradients
from ._transforms import Contourlet, Nsct, Swt, Transform, layout_of

_DEPTHS = (2, 2, 1, 1, 0)
_DOMAINS = {
    "nsct": Nsct(_DEPTHS),
    "contourlet": Contourlet(_DEPTHS),
    "swt": Swt("bior2.2", len(_DEPTHS), "symmetric"),
}


@dataclass(frozen=True)
class FusionScores:
    """How much of its sources a fused picture has. More is better in each."""

    entropy: float
    mutual_information: float
    #: Xydeas and Petrović's Q^AB/F.
    edges: float
    ssim: float


def _sources(images: Sequence[Array], channel_axis: int | None, dtype: Any) -> list[Array]:
    pictures = []
    for image in images:
        axes, planes = host_planes(image, channel_axis if np.ndim(image) > 2 else None, dtype)
        if axes.leading and not (axes.colour and axes.planes == 3):
            raise ValueError("each picture must be gray, or have 3 channels on channel_axis")
        pictures.append(planes if axes.leading else planes[0])
    if len(pictures) < 2:
        raise ValueError("fusion needs two or more pictures")
    common = np.result_type(*pictures)
    return [picture.astype(common, copy=False) for picture in pictures]


def _scale(scale: str, images: Sequence[Array]) -> str:
    types = {library.type_name(array) for library, array in map(adopt, images)}
    return "keep" if scale == "auto" and types == {"uint8"} else scale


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
) -> Array:
    """One picture with the strongest details of several aligned ones, each gray or colour.

    `method` is nsct, contourlet, swt or any transform. `details` and `lowpass` are activity, max or mean.
    `scale` says when pictures are brought to the range of the first: auto (if of another modality), keep or normalise.
    """
    domain = _DOMAINS.get(method) if isinstance(method, str) else method
    if domain is None:
        raise ValueError(f"unknown method {method!r}: choose from {', '.join(_DOMAINS)}")
    refuse_gradients(*images)
    pictures = _sources(images, channel_axis, dtype)
    settings = details, lowpass, _scale(scale, images), host_place(images[0], pictures[0], device)
    fused = _native.fuse(layout_of(domain), pictures, *settings)
    return like(images[0], np.moveaxis(fused, 0, channel_axis or 0) if fused.ndim == 3 else fused)


def fusion_scores(
    images: Sequence[Array], fused: Array, *, scale: str = "auto", channel_axis: int | None = None
) -> FusionScores:
    """Scores what `fuse` made of `images`."""
    pictures = _sources([*images, fused], channel_axis, None)
    return FusionScores(*_native.fusion_scores(pictures, _scale(scale, images)))

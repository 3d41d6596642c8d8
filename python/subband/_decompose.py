"""Each transform in one call."""

import json
import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any

from . import _native
from ._coefficients import Coefficients
from ._devices import Device
from ._libraries import NUMPY, Array, adopt
from ._plan import plan_for
from ._samples import Axes
from ._transforms import (
    Atrous,
    Contourlet,
    DirectionalBank,
    Dwt,
    Nsct,
    Pyramid,
    Swt,
    Transform,
    Wavelet,
    named_transform,
)


def decompose(
    image: Array,
    transform: Transform,
    *,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The coefficients of `image` under any transform. Its plan is kept for the next call."""
    library, array = adopt(image)
    plan = plan_for(transform, tuple(array.shape), channel_axis, dtype, device)
    return plan._analyse(False, library, array, None)


def reconstruct(coefficients: Coefficients) -> Array:
    """The picture that has these coefficients, in its original shape."""
    return coefficients.inverse()


def contourlet(
    image: Array,
    depths: Sequence[int] = (4, 3, 2),
    *,
    pyramid: str = "9-7",
    directional: str = "pkva",
    boundary: str = "periodic",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The contourlet transform, with `depths` from the finest scale. `Contourlet` has the choices."""
    return decompose(
        image,
        Contourlet(depths, pyramid, directional, boundary),
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
    )


def nsct(
    image: Array,
    depths: Sequence[int] = (3, 3, 2),
    *,
    pyramid: str = "maxflat",
    directional: str = "dmaxflat7",
    tree: str = "wedge",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The nonsubsampled contourlet transform. `Nsct` has the choices."""
    return decompose(
        image, Nsct(depths, pyramid, directional, tree), channel_axis=channel_axis, dtype=dtype, device=device
    )


def pyramid(
    image: Array,
    scales: int = 3,
    *,
    pyramid: str = "9-7",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The Laplacian pyramid, with one band for each scale."""
    return decompose(image, Pyramid(scales, pyramid), channel_axis=channel_axis, dtype=dtype, device=device)


def dfb(
    image: Array,
    depth: int = 3,
    *,
    directional: str = "pkva",
    boundary: str = "periodic",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The directional filter bank, with `2**depth` bands."""
    return decompose(
        image,
        DirectionalBank(depth, directional, boundary),
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
    )


def dwt(
    image: Array,
    wavelet: Wavelet = "haar",
    levels: int = 3,
    *,
    mode: str = "symmetric",
    scaling: str = "standard",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The decimated wavelet transform. `Dwt` has the choices."""
    return decompose(
        image, Dwt(wavelet, levels, mode, scaling), channel_axis=channel_axis, dtype=dtype, device=device
    )


def swt(
    image: Array,
    wavelet: Wavelet = "haar",
    levels: int = 3,
    *,
    mode: str = "periodic",
    scaling: str = "standard",
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The stationary wavelet transform. `Swt` has the choices."""
    return decompose(
        image, Swt(wavelet, levels, mode, scaling), channel_axis=channel_axis, dtype=dtype, device=device
    )


def atrous(
    image: Array,
    levels: int = 3,
    *,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
) -> Coefficients:
    """The à trous transform: the gradient's dx and dy at each scale."""
    return decompose(image, Atrous(levels), channel_axis=channel_axis, dtype=dtype, device=device)


def load(
    path: str | PathLike[str], *, pyramid: str | None = None, directional: str | None = None
) -> Coefficients:
    """Reads a coefficient file into NumPy arrays. A colour picture from the command line has its channels last.

    The filters are for a `.mat` file that does not name them.
    """
    text, bands, assumption = _native.load(path, pyramid, directional)
    if assumption:
        warnings.warn(f"{path}: {assumption}", stacklevel=2)
    meta = json.loads(text)
    *batch, rows, cols = meta["shape"]
    leading = [batch[0] // 3, 3] if batch and meta["channels"] == "rgb-stack" else batch
    usual = {"leading": leading, "channel_axis": -1 if meta["channels"].startswith("rgb") else None}
    stored = meta.get("axes", usual)
    axes = Axes(tuple(stored["leading"]), (rows, cols), stored["channel_axis"])
    axes = (
        Axes(axes.leading, axes.size, -3)
        if axes.leading and axes.channel_axis is None and cols <= 4
        else axes
    )
    plan = plan_for(named_transform(meta["transform"]), axes.shape(axes.size), axes.channel_axis, None, None)
    shaped = (axes.from_planes(NUMPY, band.reshape(*axes.leading, *band.shape[-2:])) for band in bands)
    scales = [[next(shaped) for _ in sizes] for sizes in plan._layout.scales]
    origin = {key: meta[key] for key in ("dtype", "extent", "inliers", "range") if key in meta}
    return Coefficients(plan, plan.assemble(next(shaped, None), scales)._groups, origin)

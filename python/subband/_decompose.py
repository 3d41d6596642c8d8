"""Each transform in one call."""

import json
import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any, overload

from . import _native
from ._coefficients import Coefficients, stored_layout
from ._devices import Device
from ._holes import adopt_with_mask
from ._interrupt import LONG, interruptible
from ._libraries import NUMPY, Array
from ._plan import plan_for
from ._samples import Axes, refuse_gradients, stored_type
from ._sessions import Target, in_session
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


@overload
def decompose(
    image: Array,
    transform: Transform,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients: ...
@overload
def decompose(
    image: Array,
    transform: Transform,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: str | PathLike[str],
    like: str | PathLike[str] | None = None,
) -> None: ...
def decompose(
    image: Array,
    transform: Transform,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | str | PathLike[str] | None = None,
    like: str | PathLike[str] | None = None,
) -> Coefficients | None:
    """The coefficients of `image` under any transform. Its plan is kept for the next call.

    `out` may be the path of a coefficient file, which is then written without holding them in memory.
    It then carries the description of the file that the picture is `like`, as in `write`.
    """
    library, array, mask = adopt_with_mask(image, mask)
    plan = plan_for(transform, tuple(array.shape), channel_axis, dtype, device)
    if out is None or not isinstance(out, str | PathLike):
        if like is not None:
            raise ValueError("like is for a file: give it to Coefficients.save")
        return plan._analyse(False, library, array, out, memory_limit, mask)
    refuse_gradients(array)
    array = library.to_host(array)
    layout = stored_layout(plan, {"dtype": stored_type(NUMPY, array)})
    plan._forward_to(array, out, memory_limit, mask, layout.like(like) if like else layout)
    return None


def reconstruct(
    coefficients: Coefficients | str | PathLike[str], *, memory_limit: int | None = None, out: Array = None
) -> Array:
    """The picture that has these coefficients, in its original shape. A file of them is read a few rows at a time."""
    if isinstance(coefficients, Coefficients):
        return coefficients.plan._synthesise(False, coefficients, out, memory_limit)
    (text, pages, interleaved), assumption = _native.describe(coefficients)
    if assumption:
        warnings.warn(f"{coefficients}: {assumption}", stacklevel=2)
    axes, inverse = _axes(json.loads(text), pages, interleaved), _native.Job.inverse()
    target = Target(lambda _: axes, out)
    in_session(lambda session: session.run(inverse, [coefficients], target, None), LONG, None, memory_limit)
    return target.array


def _axes(meta: dict[str, Any], pages: Sequence[int], interleaved: int) -> Axes:
    """Those of the array that a coefficient file was made from, or those that `read` gives its picture."""
    dims, colour = meta["transform"].get("dims", 2), meta["channels"].startswith("rgb")
    batch, size = meta["shape"][:-dims], tuple(meta["shape"][-dims:])
    leading, channel_axis = batch, None
    if "axes" in meta:
        leading, channel_axis = meta["axes"]["leading"], meta["axes"]["channel_axis"]
    elif dims == 3 and batch and interleaved > 1:
        # What comes after the depth in the file is an axis of channels.
        leading = [batch[0] // interleaved, interleaved] if batch[0] > interleaved else batch
        channel_axis = -1 if colour and interleaved == 3 else -3
    elif dims == 3:
        leading = pages[:-1] if pages and pages[-1] == size[0] else batch
    elif dims == 2 and colour:
        leading = [*(pages or [batch[0] // 3]), 3] if meta["channels"] == "rgb-stack" else batch
        channel_axis = -1
    elif dims == 2:
        leading = pages or batch
    narrow = dims > 1 and leading and channel_axis is None and size[-1] <= 4
    return Axes(tuple(leading), size, -1 - dims if narrow else channel_axis)


def contourlet(
    image: Array,
    depths: Sequence[int] = (4, 3, 2),
    *,
    pyramid: str = "9-7",
    directional: str = "pkva",
    boundary: str = "periodic",
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The contourlet transform, with `depths` from the finest scale. `Contourlet` has the choices."""
    return decompose(
        image,
        Contourlet(depths, pyramid, directional, boundary),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def nsct(
    image: Array,
    depths: Sequence[int] = (3, 3, 2),
    *,
    pyramid: str = "maxflat",
    directional: str = "dmaxflat7",
    tree: str = "wedge",
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The nonsubsampled contourlet transform. `Nsct` has the choices."""
    return decompose(
        image,
        Nsct(depths, pyramid, directional, tree),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def pyramid(
    image: Array,
    scales: int = 3,
    *,
    pyramid: str = "9-7",
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The Laplacian pyramid, with one band for each scale."""
    return decompose(
        image,
        Pyramid(scales, pyramid),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def dfb(
    image: Array,
    depth: int = 3,
    *,
    directional: str = "pkva",
    boundary: str = "periodic",
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The directional filter bank, with `2**depth` bands."""
    return decompose(
        image,
        DirectionalBank(depth, directional, boundary),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def dwt(
    image: Array,
    wavelet: Wavelet = "haar",
    levels: int = 3,
    *,
    mode: str = "symmetric",
    scaling: str = "standard",
    dims: int = 2,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The decimated wavelet transform. `Dwt` has the choices."""
    return decompose(
        image,
        Dwt(wavelet, levels, mode, scaling, dims),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def swt(
    image: Array,
    wavelet: Wavelet = "haar",
    levels: int = 3,
    *,
    mode: str = "periodic",
    scaling: str = "standard",
    dims: int = 2,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The stationary wavelet transform. `Swt` has the choices."""
    return decompose(
        image,
        Swt(wavelet, levels, mode, scaling, dims),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def atrous(
    image: Array,
    levels: int = 3,
    *,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Coefficients | None = None,
) -> Coefficients:
    """The à trous transform: the gradient's dx and dy at each scale."""
    return decompose(
        image,
        Atrous(levels),
        mask=mask,
        channel_axis=channel_axis,
        dtype=dtype,
        device=device,
        memory_limit=memory_limit,
        out=out,
    )


def load(
    path: str | PathLike[str], *, pyramid: str | None = None, directional: str | None = None
) -> Coefficients:
    """Reads a coefficient file into NumPy arrays. A colour picture from the command line has its channels last.

    The filters are for a `.mat` file that does not name them.
    """
    (text, pages, interleaved), bands, (mask, alpha), assumption = interruptible(
        lambda: _native.load(path, pyramid, directional)
    )
    if assumption:
        warnings.warn(f"{path}: {assumption}", stacklevel=2)
    meta = json.loads(text)
    axes = _axes(meta, pages, interleaved)
    plan = plan_for(named_transform(meta["transform"]), axes.shape(axes.size), axes.channel_axis, None, None)
    shaped = (
        axes.from_planes(NUMPY, band.reshape(*axes.leading, *band.shape[-axes.dims :])) for band in bands
    )
    scales = [[next(shaped) for _ in sizes] for sizes in plan._layout.scales]
    origin = {
        key: meta[key] for key in ("dtype", "extent", "inliers", "range", "metadata", "nodata") if key in meta
    }
    if mask is not None:
        origin["mask"] = axes.from_planes(NUMPY, mask.reshape(*axes.leading, *axes.size) > 0)
    if axes.dims == 3:
        # Three channels are not always colours.
        origin["channels"] = meta["channels"]
    origin["alpha"] = alpha
    return Coefficients(plan, plan.assemble(next(shaped, None), scales)._groups, origin)

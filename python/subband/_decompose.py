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
    """Computes the coefficients of an image under any transform.

    The transform's `Plan` is kept for the next call.

    Parameters
    ----------
    image : array
        The image, or a batch of them. It may be complex, except for a `ReversibleDwt`.
    transform : Transform
        The transform with its settings, such as `Contourlet((3, 2))` or `ReversibleDwt()`.
    mask, channel_axis, dtype, device, memory_limit
        See `help(subband)`.
    out : Coefficients, str or path, optional
        Earlier coefficients to overwrite, or the path of a coefficient file to write. An `.npz` file is
        written without holding the coefficients in memory.
    like : str or path, optional
        The file that the image came from, if `out` is a path. The coefficient file then carries its
        metadata, as in `write`.

    Returns
    -------
    Coefficients or None
        The coefficients, or None if `out` is a path.

    See Also
    --------
    reconstruct : The inverse.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).integers(0, 256, (64, 64), dtype=np.uint8)
    >>> coefficients = subband.decompose(image, subband.ReversibleDwt(levels=2))
    >>> coefficients.lowpass.shape
    (16, 16)
    >>> np.array_equal(coefficients.inverse(), image)
    True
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
    """Computes the image that has the given coefficients.

    Parameters
    ----------
    coefficients : Coefficients, str or path
        The coefficients, or the path of a coefficient file. An `.npz` file is read a few rows at a time.
    memory_limit, out
        See `help(subband)`.

    Returns
    -------
    array
        The image, in its original shape.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> subband.decompose(image, subband.Dwt("db2"), out="bands.npz")
    >>> np.allclose(subband.reconstruct("bands.npz"), image)
    True
    """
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
    """Those of the array that a coefficient file was made from, or those that `read` gives its image."""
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
    """Computes the contourlet transform of Do and Vetterli.

    A Laplacian pyramid splits the image into scales, and a directional filter bank splits each scale into
    directions.

    Parameters
    ----------
    image : array
        The image, or a batch of them. It may be complex. A size that the filter banks cannot divide is
        padded by mirroring, and the inverse crops it again.
    depths : sequence of int
        A depth from 0 to 6 for each scale, from the finest. Depth `n` gives `2**n` directions, but depth 0
        gives the three details of a wavelet step.
    pyramid : {"9-7", "5-3", "Burt", "pkva"}
        The filter of the pyramid.
    directional : {"pkva", "pkva8", "pkva6", "9-7", "5-3", "haar"}
        The filter of the directional bank.
    boundary : {"periodic", "toolbox"}
        How the directional bank wraps around the borders. "toolbox" gives the coefficients of the MATLAB
        Contourlet Toolbox, which has a seam inside an image that is not square. "periodic" has no seam.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        The directional bands of each scale, and the lowpass.

    See Also
    --------
    Contourlet : The same settings as an object, for `decompose` and `Plan`.
    nsct : The form that is invariant to shifts.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> coefficients = subband.contourlet(image, depths=(3, 2))
    >>> [len(bands) for bands in coefficients.scales]
    [8, 4]
    >>> coefficients[0, 0].shape, coefficients.lowpass.shape
    ((16, 32), (16, 16))
    >>> np.allclose(coefficients.inverse(), image)
    True
    """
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
    """Computes the nonsubsampled contourlet transform of da Cunha, Zhou and Do.

    Every band has the size of the image, so a shifted image gives shifted bands. That suits denoising and
    fusion, but takes an image's worth of memory for each band.

    Parameters
    ----------
    image : array
        The image, or a batch of them. It may be complex, and of any size.
    depths : sequence of int
        A depth from 0 to 6 for each scale, from the finest. Depth `n` gives `2**n` directions.
    pyramid : {"maxflat", "pyr", "pyrexc"}
        The filter of the pyramid.
    directional : {"dmaxflat7", "pkva"}
        The filter of the directional bank.
    tree : {"wedge", "toolbox"}
        With "wedge", each band is one direction. "toolbox" gives the coefficients of the MATLAB
        Nonsubsampled Contourlet Toolbox, whose bands mix directions from depth 4 on. Up to depth 3 the two
        are the same.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        The directional bands of each scale, and the lowpass.

    See Also
    --------
    Nsct : The same settings as an object, for `decompose` and `Plan`.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> coefficients = subband.nsct(image, depths=(2, 1))
    >>> coefficients.stack(0).shape
    (4, 64, 64)
    >>> np.allclose(coefficients.inverse(), image)
    True
    """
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
    """Computes the Laplacian pyramid, which has one band for each scale.

    Parameters
    ----------
    image : array
        The image, or a batch of them. It may be complex. Its sides are padded to multiples of `2**scales` by
        mirroring, and the inverse crops them again.
    scales : int
        The number of scales, from 1 to 16. Each has half the rows and columns of the one before.
    pyramid : {"9-7", "5-3", "Burt", "pkva"}
        The filter.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        The band of each scale as `c[scale, 0]`, and the lowpass.

    See Also
    --------
    Pyramid : The same settings as an object, for `decompose` and `Plan`.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> [(name, band.shape) for name, band in subband.pyramid(image, 2).items()]
    [('s0_d0', (64, 64)), ('s1_d0', (32, 32)), ('lowpass', (16, 16))]
    """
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
    """Splits an image into directions with the contourlet's directional filter bank.

    Parameters
    ----------
    image : array
        The image, or a batch of them. It may be complex. A size that the bank cannot divide is padded by
        mirroring, and the inverse crops it again.
    depth : int
        The depth of the bank, from 1 to 6. It gives `2**depth` bands.
    directional : {"pkva", "pkva8", "pkva6", "9-7", "5-3", "haar"}
        The filter.
    boundary : {"periodic", "toolbox"}
        How the bank wraps around the borders, as in `contourlet`.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        One scale, whose bands are `c[0, direction]`. There is no lowpass.

    See Also
    --------
    DirectionalBank : The same settings as an object, for `decompose` and `Plan`.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> bands = subband.dfb(image, 3)[0]
    >>> len(bands), bands[0].shape, bands[-1].shape
    (8, (16, 32), (32, 16))
    """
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
    """Computes the decimated wavelet transform of an image, a signal or a volume.

    The coefficients equal those of PyWavelets' `wavedec2`, `wavedec` or `wavedecn`, but the scales are
    numbered from the finest.

    Parameters
    ----------
    image : array
        The image, signal or volume, or a batch of them. It may be complex, and of any size.
    wavelet : str, pywt.Wavelet or four sequences of float
        A name from `wavelets`, an object with a `filter_bank`, or the filters `dec_lo`, `dec_hi`, `rec_lo`
        and `rec_hi`.
    levels : int
        The number of scales, from 1 to 16.
    mode : str
        How the image is continued past its borders, by PyWavelets' names: "symmetric", "antisymmetric",
        "reflect", "antireflect", "zero", "constant", "smooth", "periodic" or "periodization". The last one
        halves each side, rounding up. The others give larger bands, the longer the filter is.
    scaling : {"standard", "half-sum"}
        "standard" is PyWavelets' scaling. "half-sum" scales each level down, so that the lowpass stays in the
        range of the image.
    dims : {1, 2, 3}
        How many of the last axes are transformed.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        The details of each scale, and the lowpass. An image's directions 0, 1 and 2 are PyWavelets' cH, cV
        and cD. A signal has only cD. A volume's directions are aad, ada, add, daa, dad, dda and ddd.

    See Also
    --------
    Dwt : The same settings as an object, for `decompose` and `Plan`.
    subband.compat.wavedec2 : The same transform with PyWavelets' arguments and lists.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> coefficients = subband.dwt(image, "db2", 2, mode="periodization")
    >>> horizontal, vertical, diagonal = coefficients[0]
    >>> horizontal.shape, coefficients.lowpass.shape
    ((32, 32), (16, 16))

    With half sums, Haar's lowpass of a signal is the mean of each pair of samples:

    >>> subband.dwt(np.array([1.0, 3.0, 6.0, 10.0]), "haar", 1, scaling="half-sum", dims=1).lowpass
    array([2., 8.])
    """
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
    """Computes the stationary, or undecimated, wavelet transform.

    In the periodic mode the coefficients equal those of PyWavelets' `swt2` with `trim_approx=True`, but the
    scales are numbered from the finest.

    Parameters
    ----------
    image : array
        The image, signal or volume, or a batch of them. It may be complex, and of any size.
    wavelet : str, pywt.Wavelet or four sequences of float
        A name from `wavelets`, an object with a `filter_bank`, or the filters `dec_lo`, `dec_hi`, `rec_lo`
        and `rec_hi`.
    levels : int
        The number of scales, from 1 to 16.
    mode : {"periodic", "symmetric"}
        "periodic" wraps the image around, and each band has its size. "symmetric" mirrors it, and each band
        has `Coefficients.margin` more samples on every side.
    scaling : {"standard", "half-sum"}
        "half-sum" keeps the lowpass in the range of the image, as PyWavelets' `norm=True` does.
    dims : {1, 2, 3}
        How many of the last axes are transformed.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        The details of each scale, in the order that `dwt` gives them, and the lowpass.

    See Also
    --------
    Swt : The same settings as an object, for `decompose` and `Plan`.

    Examples
    --------
    A shifted image gives shifted bands:

    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> band = subband.swt(image, "db2", 2)[1, 0]
    >>> shifted = subband.swt(np.roll(image, 1, axis=0), "db2", 2)[1, 0]
    >>> np.allclose(shifted, np.roll(band, 1, axis=0))
    True
    """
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
    """Computes Mallat and Zhong's à trous transform, which is the gradient at each scale.

    Parameters
    ----------
    image : array
        The image, or a batch of them. It may be complex, and of any size. Its borders are mirrored.
    levels : int
        The number of scales, from 1 to 16. Each smooths twice as widely as the one before.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    Coefficients
        Bands of the image's size. Direction 0 is dx, which is positive where the brightness rises with the
        column, and direction 1 is dy. They are not normalised.

    See Also
    --------
    Atrous : The same settings as an object, for `decompose` and `Plan`.
    edges : The maxima of this gradient.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.zeros((64, 64))
    >>> image[:, 32:] = 1
    >>> dx, dy = subband.atrous(image, 2)[0]
    >>> int(dx[0].argmax()), np.allclose(dy, 0)
    (31, True)
    """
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
    """Reads a coefficient file.

    Parameters
    ----------
    path : str or path
        An `.npz` or a `.mat` file from `Coefficients.save`, `decompose` or the command line, or a `.mat` file
        with the cells of a MATLAB contourlet toolbox.
    pyramid, directional : str, optional
        The names of the filters, as in `contourlet` and `nsct`, for a `.mat` file that does not name them.
        With None, such a file gets the transform's default filters, and a warning says so.

    Returns
    -------
    Coefficients
        The bands, as NumPy arrays. Those of a colour image from the command line have their channels last.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> subband.pyramid(image, 2, pyramid="5-3").save("bands.npz")
    >>> coefficients = subband.load("bands.npz")
    >>> coefficients.transform
    Pyramid(scales=2, pyramid='5-3')
    >>> np.allclose(coefficients.inverse(), image)
    True
    """
    (text, pages, interleaved), bands, (mask, alpha), assumption = interruptible(
        lambda: _native.load(path, pyramid, directional), uses_arrays=False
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

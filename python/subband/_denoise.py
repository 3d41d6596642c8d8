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
    """Removes the noise from an image or a volume.

    Unless `sigma` is given, the noise is estimated from the image. Three channels are taken for red, green
    and blue. A setting that belongs to another method raises `ValueError`.

    Parameters
    ----------
    image : array
        The noisy image or volume, or a batch of them.
    method : str or Transform, optional
        - "collaborative" rebuilds each patch from similar ones nearby. It gives the best results.
        - "lfad" is locally- and feature-adaptive diffusion, which gives a smooth look.
        - "nsct", "contourlet" and "atrous" shrink the details of that transform, and "atrous" is the fastest.
          An `Nsct`, a `Contourlet` or an `Atrous` does the same with settings of your own.
        - "lfad-blind" and "lfad-oracle" are for experiments. The oracle needs `clean`, and ignores `sigma`
          and `strength`.

        None means "collaborative", or "lfad" if `value_range`, `lambda_` or `steps` is given.
    sigma : float, optional
        The standard deviation of white noise, in the image's units. With None it is estimated for each plane.
    noise : {"auto", "camera", "gaussian", "speckle", "poisson"}
        The kind of noise.

        - "auto" estimates its level, its correlation and its dependence on the brightness.
        - "camera" does the same by a bolder rule, which suits photographs but can wipe out fine texture.
        - "gaussian" is equally strong at any brightness.
        - "speckle" has a standard deviation of `sigma` times the brightness, as in ultrasound and radar.
        - "poisson" has one of `sigma` times the square root of the brightness. Counts have a `sigma` of 1.
    strength : float, optional
        A factor on the noise, whether that is given or estimated. Above 1, more is removed. None means 1.
    preset : {"default", "fast"}, optional
        For "collaborative": "fast" gives up a little quality for speed. None means "default".
    value_range : (float, float), optional
        For "lfad": the values of black and white. None means 0 and 255 for uint8, and otherwise each image's
        minimum and maximum without its outliers.
    lambda_ : float, optional
        For "lfad": the roughness that stops the diffusion, from 0.001 to 1000. None leaves it to the method.
    steps : int, optional
        For "lfad": the number of diffusion steps, from 1 to 256. None leaves it to the method.
    clean : array, optional
        For "lfad-oracle": the image without noise, in the shape of `image`.
    threshold : {"local", "bayes", "universal"}, float or (float, float), optional
        For the transforms: how each band's threshold follows from the standard deviation `s` of its noise.
        "bayes" is BayesShrink, and "local" is BayesShrink in a window around each coefficient. "universal" is
        `s * sqrt(2 * log(n))` for `n` coefficients. A number is a multiple of `s`, and two numbers are the
        multiples for the finest scale and for the others. None means "local".
    shrink : {"soft", "hard"}, optional
        For the transforms: "soft" also moves the coefficients above the threshold towards 0, and "hard" keeps
        them. None means "soft".
    margin : int, optional
        For the transforms: the number of samples that are mirrored around the image first. None leaves it to
        the method.
    dims : {2, 3}
        With 3, "collaborative" and "atrous" filter the last three axes as a volume. A volume of fewer than 4
        slices is filtered slice by slice.
    mask, channel_axis, dtype, device, memory_limit, out
        See `help(subband)`.

    Returns
    -------
    array
        The denoised image, as floats in the shape and the units of `image`.

    See Also
    --------
    noise_level, noise_model : The estimate of the noise alone.

    Examples
    --------
    >>> import numpy as np, subband
    >>> clean = np.zeros((64, 64))
    >>> clean[16:48, 16:48] = 100
    >>> noisy = clean + np.random.default_rng(0).normal(0, 10, clean.shape)
    >>> round(np.std(noisy - clean))
    10
    >>> bool(np.std(subband.denoise(noisy) - clean) < 3)
    True
    >>> bool(np.std(subband.denoise(noisy, "atrous", sigma=10) - clean) < 5)
    True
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
            raise ValueError(f"the clean image must have the shape {tuple(given.array.shape)}")
        return given.through_host(job(recipe), given.alike, [Input(clean, channel_axis, dtype, device)])
    if given.stays and noise.lower() in ("speckle", "poisson") and given.axes.samples:
        _native.check_noise(noise, given.probes())
    return given.run(recipe, squares=True)

"""Contourlets, wavelets and their applications, on the CPU, CUDA and wgpu.

>>> import numpy as np, subband
>>> image = np.random.default_rng(0).random((96, 128))
>>> coefficients = subband.contourlet(image, depths=(4, 3, 2))
>>> coefficients[0, 3].shape
(12, 64)
>>> bool(np.allclose(coefficients.inverse(), image))
True

Every function takes NumPy, PyTorch or CuPy arrays, and returns the same kind. The last two axes are
the picture and the others are a batch, unless `dims` makes the last one a signal or the last three a volume.
These arguments mean the same everywhere:

mask
    True where a sample is missing, as in a masked array. NaN is missing too. Such holes enter no statistic, and are
    NaN in the result, or -1 among labels. A picture with a mask gives a masked array.
channel_axis
    The axis of the colours or the bands, such as -1. Results have them on the same axis.
dtype
    float32 or float64. By default it is float32 if that holds the input exactly. The transforms keep complex
    numbers, and by default a tensor's float16 or bfloat16.
device
    A `Device`, or its name. By default the work runs where the array is.
memory_limit
    The most bytes to work in. A larger picture goes through in strips. By default it is the memory that is free.
out
    A NumPy array or memory map for the result, or earlier `Coefficients` for a transform's.
"""

from ._coefficients import BandStatistics, Coefficients
from ._decompose import (
    atrous,
    contourlet,
    decompose,
    dfb,
    dwt,
    load,
    nsct,
    pyramid,
    reconstruct,
    swt,
)
from ._denoise import denoise
from ._devices import Device, Offer, clear_cache, devices
from ._filters import convolve, edge_points, edges, gabor_filter
from ._fusion import FusionScores, fuse, fusion_scores
from ._limits import limits
from ._native import VERSION as __version__
from ._noise import NoiseModel, noise_level, noise_model
from ._operator import LinearOperator
from ._pictures import metadata, read, write
from ._plan import Plan
from ._superpixels import Regions, regions, superpixels
from ._texture import Gabor, gabor, gabor_descriptor, segment
from ._transforms import (
    Atrous,
    Contourlet,
    DirectionalBank,
    Dwt,
    Nsct,
    Pyramid,
    ReversibleDwt,
    Swt,
    Transform,
    wavelets,
)

__all__ = [
    "Atrous",
    "BandStatistics",
    "Coefficients",
    "Contourlet",
    "Device",
    "DirectionalBank",
    "Dwt",
    "FusionScores",
    "Gabor",
    "LinearOperator",
    "NoiseModel",
    "Nsct",
    "Offer",
    "Plan",
    "Pyramid",
    "Regions",
    "ReversibleDwt",
    "Swt",
    "Transform",
    "__version__",
    "atrous",
    "clear_cache",
    "contourlet",
    "convolve",
    "decompose",
    "denoise",
    "devices",
    "dfb",
    "dwt",
    "edge_points",
    "edges",
    "fuse",
    "fusion_scores",
    "gabor",
    "gabor_descriptor",
    "gabor_filter",
    "limits",
    "load",
    "metadata",
    "noise_level",
    "noise_model",
    "nsct",
    "pyramid",
    "read",
    "reconstruct",
    "regions",
    "segment",
    "superpixels",
    "swt",
    "wavelets",
    "write",
]

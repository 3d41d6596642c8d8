"""The settings of each transform. Their fields have the names that a coefficient file gives them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Protocol, TypeAlias

from . import _native
from ._libraries import constant
from ._samples import whole


class HasFilters(Protocol):
    """Such as a `pywt.Wavelet`."""

    @property
    def filter_bank(self) -> Sequence[Sequence[float]]: ...


Wavelet: TypeAlias = str | HasFilters | Sequence[Sequence[float]]
"""A name, a `pywt.Wavelet`, or the filters `dec_lo`, `dec_hi`, `rec_lo` and `rec_hi`."""


def wavelets() -> list[str]:
    """The name of every built-in wavelet."""
    return _native.wavelet_names()


def plain_wavelet(wavelet: Wavelet) -> str | tuple[tuple[float, ...], ...]:
    if isinstance(wavelet, str):
        return wavelet
    filters: Any = getattr(wavelet, "filter_bank", wavelet)
    try:
        dec_lo, dec_hi, rec_lo, rec_hi = (tuple(map(float, taps)) for taps in filters)
    except (TypeError, ValueError):
        raise TypeError(f"a wavelet is a name, a pywt.Wavelet or four filters, not {wavelet!r}") from None
    return dec_lo, dec_hi, rec_lo, rec_hi


def _plain(name: str, value: Any) -> object:
    if name == "wavelet":
        return plain_wavelet(value)
    if name == "depths":
        if not hasattr(value, "__iter__"):
            raise TypeError(f"depths has a number for each scale, such as (4, 3, 2), not {value!r}")
        return tuple([whole("a depth", depth) for depth in value])
    if name in ("levels", "scales", "depth", "dims"):
        return whole(name, value)
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a name, not {value!r}")
    return value


@dataclass(frozen=True)
class Transform:
    """The base of all transforms. It is not for subclasses of your own."""

    _name: ClassVar[str]

    def __post_init__(self) -> None:
        names: Sequence[str] = self.__match_args__
        for name in names:
            object.__setattr__(self, name, _plain(name, getattr(self, name)))

    @property
    def _dims(self) -> int:
        return int(getattr(self, "dims", 2))

    @property
    def _settings(self) -> tuple[tuple[str, Any], ...]:
        """Its name and its fields, as constants to PyTorch's compiler."""
        names: Sequence[str] = self.__match_args__
        return ("name", self._name), *[(name, _plain(name, getattr(self, name))) for name in names]

    def _planar(self) -> "Transform":
        """The same in two dimensions, where it reaches as far along each axis."""
        return type(self)(**{name: value for name, value in vars(self).items() if name != "dims"})

    def halo(self) -> int:
        """How far a sample's effect reaches through the transform and back: the `depth` for dask's `map_overlap`."""
        return layout_of(self._planar()).halo()[0]

    def period(self) -> int:
        """Blocks give what the whole picture does if they start on multiples of this, and overlap by the `halo`."""
        return layout_of(self._planar()).halo()[1]

    def noise_gains(self) -> list[list[float]]:
        """The deviation in each detail band of white noise of deviation 1, for an `Atrous`, a `Contourlet` or an `Nsct`."""
        return layout_of(self).noise_gains()


@dataclass(frozen=True)
class Contourlet(Transform):
    """A Laplacian pyramid, each scale of which is split into `2**depth` directions.

    `depths` go from the finest scale, and 0 is a wavelet step. `pyramid` is 9-7, 5-3, Burt or pkva.
    `directional` is pkva, pkva8, pkva6, 9-7, 5-3 or haar. `boundary` is periodic, or
    toolbox, which equals the MATLAB toolbox and has its seam.
    """

    _name = "contourlet"
    depths: Sequence[int] = (4, 3, 2)
    pyramid: str = "9-7"
    directional: str = "pkva"
    boundary: str = "periodic"


@dataclass(frozen=True)
class Nsct(Transform):
    """The nonsubsampled contourlet, whose bands all have the picture's size.

    `pyramid` is maxflat, pyr or pyrexc, and `directional` dmaxflat7 or pkva. `tree` is wedge, or
    toolbox, which equals the MATLAB toolbox and has broken bands from depth 4 on.
    """

    _name = "nsct"
    depths: Sequence[int] = (3, 3, 2)
    pyramid: str = "maxflat"
    directional: str = "dmaxflat7"
    tree: str = "wedge"


@dataclass(frozen=True)
class Pyramid(Transform):
    """A `Contourlet`'s Laplacian pyramid alone."""

    _name = "pyramid"
    scales: int = 3
    pyramid: str = "9-7"


@dataclass(frozen=True)
class DirectionalBank(Transform):
    """A `Contourlet`'s directional filter bank alone. It has one scale and no lowpass."""

    _name = "dfb"
    depth: int = 3
    directional: str = "pkva"
    boundary: str = "periodic"


@dataclass(frozen=True)
class Dwt(Transform):
    """PyWavelets' `wavedec2`, with its modes. Directions 0, 1 and 2 are its cH, cV and cD.

    `scaling` is standard, or half-sum to keep the lowpass in the picture's range.
    With `dims` of 1 it is `wavedec` along the last axis. With 3 it is `wavedecn` along the last three, and its
    directions are aad, ada, add, daa, dad, dda and ddd.
    """

    _name = "dwt"
    wavelet: Wavelet = "haar"
    levels: int = 3
    mode: str = "symmetric"
    scaling: str = "standard"
    dims: int = 2


@dataclass(frozen=True)
class Swt(Transform):
    """PyWavelets' `swt2`, at any size. `mode` is periodic, or symmetric, where bands keep a margin.

    `scaling` and `dims` are as in `Dwt`.
    """

    _name = "swt"
    wavelet: Wavelet = "haar"
    levels: int = 3
    mode: str = "periodic"
    scaling: str = "standard"
    dims: int = 2


@dataclass(frozen=True)
class Atrous(Transform):
    """Mallat and Zhong's transform. Directions 0 and 1 are the gradient's dx and dy."""

    _name = "atrous"
    levels: int = 3


@dataclass(frozen=True)
class ReversibleDwt(Transform):
    """JPEG 2000's lossless 5/3 transform, from integers to int32."""

    _name = "reversible-dwt"
    levels: int = 3


_KINDS = {kind._name: kind for kind in Transform.__subclasses__()}


def not_a_transform(given: object) -> TypeError:
    return TypeError(f"{given!r} is no transform, such as subband.Contourlet()")


def layout_of(transform: Transform, **meta: object) -> _native.Layout:
    """`meta` has fields of a coefficient file. Without a shape, only the transform is of use."""
    if not isinstance(transform, Transform):
        raise not_a_transform(transform)
    named = {"name": transform._name, **asdict(transform)}
    plain = {"version": 1, "shape": [1, 1, 1], "dtype": "float32", "channels": "gray"}
    return _native.Layout(json.dumps({**plain, **meta, "transform": named}, allow_nan=False))


def named_transform(fields: dict[str, Any]) -> Transform:
    """The one that a coefficient file names."""
    return _KINDS[fields["name"]](**{key: value for key, value in fields.items() if key != "name"})


Size: TypeAlias = tuple[int, ...]
BandSizes: TypeAlias = tuple[tuple[tuple[Size, ...], ...], Size | None]
"""The size of each band of each scale, and that of the lowpass."""


def sizes_of(layout: _native.Layout) -> BandSizes:
    scales = tuple(tuple(map(tuple, sizes)) for sizes in layout.scales)
    return scales, tuple(layout.lowpass) if layout.lowpass else None


@constant
def band_sizes(settings: Sequence[tuple[str, Any]], size: Size) -> BandSizes:
    """Those of the transform that has these `Transform._settings`, for any batch."""
    return sizes_of(layout_of(named_transform(dict(settings)), shape=[1, *size]))

"""The bands of a transformed image."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, NoReturn, overload

import numpy as np

from . import _native
from ._interrupt import interruptible
from ._libraries import NUMPY, Array, library_of
from ._pictures import write
from ._samples import PARTS, converted, refuse_gradients, whole
from ._transforms import Transform, layout_of
from ._vectors import Vector

if TYPE_CHECKING:
    from ._plan import Plan

_NOT_IN_FILES = {"bfloat16": "float32", "float96": "float64", "float128": "float64"}


@dataclass(frozen=True)
class BandStatistics:
    """The statistics of one band, as `Coefficients.statistics` returns them.

    Each is a number for one gray image. Otherwise it is a NumPy array with the axes of the batch, and then
    any channels.

    Attributes
    ----------
    mean : float or numpy.ndarray
        The mean of the coefficients.
    deviation : float or numpy.ndarray
        Their standard deviation.
    mean_magnitude : float or numpy.ndarray
        The mean of their absolute values.
    mean_square : float or numpy.ndarray
        The mean of their squares.
    minimum, maximum : float or numpy.ndarray
        The smallest and the largest of them.

    Examples
    --------
    >>> import numpy as np, subband
    >>> image = np.kron([[1.0, 3.0]], np.ones((2, 2)))
    >>> lowpass = subband.dwt(image, "haar", 1, scaling="half-sum").statistics()["lowpass"]
    >>> print(f"{lowpass.mean:.1f} {lowpass.deviation:.1f} {lowpass.minimum:.1f} {lowpass.maximum:.1f}")
    2.0 1.0 1.0 3.0
    """

    mean: Array
    deviation: Array
    mean_magnitude: Array
    mean_square: Array
    minimum: Array
    maximum: Array


def stored_layout(plan: Plan, origin: dict[str, Any]) -> _native.Layout:
    """The layout of `plan` as a coefficient file has it, with what `origin` says about the image."""
    axes = plan._axes
    batch = [axes.planes] if axes.leading else []
    shape = [*batch, *axes.size]
    colours = "rgb" if shape[:-2] == [3] else "rgb-stack"
    meta = {
        "channels": colours if axes.colour else "stack" if len(shape) > 2 else "gray",
        **{key: value for key, value in origin.items() if key not in ("mask", "masked", "alpha")},
        "dtype": _NOT_IN_FILES.get(origin["dtype"], origin["dtype"]),
        "shape": shape,
        "axes": {"leading": axes.leading, "channel_axis": axes.channel_axis} if batch else None,
    }
    mask = origin.get("mask")
    if mask is not None:
        mask = axes.to_planes(NUMPY, mask).astype(np.float32, order="C").reshape(shape)
    return layout_of(plan.transform, **meta).with_layers(mask, origin.get("alpha"))


class Coefficients(Vector):
    """The bands of a transformed image, which remember their transform and the image's shape.

    A transform such as `contourlet`, a `Plan` or `load` makes them. `c[j, k]` is direction `k` of scale `j`,
    where scale 0 is the finest. `c[j]` is a list of that scale's bands, and `len(c)` is the number of scales.
    Bands are views, so `c[0, 3] *= 0` and `c.lowpass[:] = 0` edit the coefficients.

    Coefficients of the same transform and shape add, subtract, multiply and divide as arrays do, and a number
    scales them. They cannot be iterated: use `items` or `scales`.

    Attributes
    ----------
    lowpass : array or None
        What is left after the coarsest scale.
    scales : list of list of array
        The detail bands of each scale, from the finest.
    transform : Transform
        The transform that made them.
    plan : Plan
        The plan that made them.
    shape : tuple of int
        The shape of the original image.
    mask : array of bool or None
        True at the holes of the image.
    margin : int
        The number of samples by which each band goes past the image.
    arrays : tuple of array
        Their memory.

    Examples
    --------
    Zeroing the finest scale smooths an image:

    >>> import numpy as np, subband
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> c = subband.contourlet(image, depths=(3, 2))
    >>> len(c), len(c[0]), c[0, 3].shape
    (2, 8, (16, 32))
    >>> for band in c[0]:
    ...     band[:] = 0
    >>> bool(c.inverse().std() < 0.6 * image.std())
    True
    """

    def _like(self, groups: Sequence[Array], origin: dict[str, Any]) -> Coefficients:
        return Coefficients(self._plan, groups, origin)

    @property
    def plan(self) -> Plan:
        """The plan that made them."""
        return self._plan

    @property
    def transform(self) -> Transform:
        """The transform's settings."""
        return self._plan.transform

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the original image."""
        return self._plan.shape

    @property
    def mask(self) -> Array:
        """True at the holes of the image, or None if it had none.

        The bands are those of an image whose holes were filled smoothly, and the inverse restores the holes.
        """
        return self._origin.get("mask")

    @property
    def margin(self) -> int:
        """The number of samples that each band has on every side of the image.

        Only an `Swt` in the symmetric mode has any.
        """
        return self._plan._layout.margin

    @property
    def arrays(self) -> tuple[Array, ...]:
        """Their memory: an array for each scale, and then one for the lowpass.

        The bands of a scale lie end to end on the last axis.
        """
        return tuple(group.reshape(*self._plan._axes.leading, -1) for group in self._groups)

    @property
    def lowpass(self) -> Array:
        """What is left after the coarsest scale. A `DirectionalBank` has None."""
        return self._band(self._groups[-1]) if len(self._groups) > len(self) else None

    @lowpass.setter
    def lowpass(self, band: Array) -> None:
        _assign(self.lowpass, band)

    def __len__(self) -> int:
        """The number of scales."""
        return self._plan._scales

    @property
    def scales(self) -> list[list[Array]]:
        """Each scale's bands, from the finest. The lowpass is not among them."""
        return [self[scale] for scale in range(len(self))]

    def __iter__(self) -> NoReturn:
        # Any order would mislead those who expect PyWavelets' list, or `c[0]` first.
        raise TypeError(
            "Coefficients cannot be iterated: c.items() gives every band, c.scales the details from the finest, "
            "c.lowpass the rest, and subband.compat.wavedec2 PyWavelets' list"
        )

    __reversed__ = __iter__

    @overload
    def __getitem__(self, index: int) -> list[Array]: ...
    @overload
    def __getitem__(self, index: tuple[int, int]) -> Array: ...
    def __getitem__(self, index: int | tuple[int, int]) -> Array:
        plan = self._plan
        if not isinstance(index, tuple):
            return _Scale(self._bands(_within("scale", index, len(self))))
        scale, direction = index
        scale = _within("scale", scale, len(self))
        group, lengths = self._groups[scale], plan._lengths[scale]
        direction = _within("direction", direction, len(lengths))
        if plan._stacked[scale]:
            return self._band(group[(..., direction, *[slice(None)] * plan._axes.dims)])
        start = sum(lengths[:direction])
        return self._unflatten(scale, direction, group[..., start : start + lengths[direction]])

    def __setitem__(self, index: tuple[int, int], band: Array) -> None:
        if not isinstance(index, tuple):
            raise TypeError("assign to one band at a time, as in c[scale, direction] = band")
        _assign(self[index], band)

    def _bands(self, scale: int) -> list[Array]:
        plan, group = self._plan, self._groups[scale]
        if plan._stacked[scale]:
            return [self._band(planes) for planes in library_of(group).unstack(group, plan._axes.dims)]
        parts = library_of(group).split(group, plan._lengths[scale])
        return [self._unflatten(scale, k, part) for k, part in enumerate(parts)]

    def _band(self, planes: Array) -> Array:
        return self._plan._axes.from_planes(library_of(planes), planes)

    def _unflatten(self, scale: int, direction: int, flat: Array) -> Array:
        return self._band(flat.reshape(*self._plan._axes.leading, *self._plan._sizes[scale][direction]))

    def items(self) -> Iterator[tuple[str, Array]]:
        """Iterates over all the bands, from the finest scale to the lowpass.

        Yields
        ------
        name : str
            The band's name in a coefficient file: "s0_d3" for scale 0 and direction 3, or "lowpass".
        band : array
            A view of the band.

        Examples
        --------
        >>> import numpy as np, subband
        >>> [name for name, band in subband.dwt(np.ones((64, 64)), levels=1).items()]
        ['s0_d0', 's0_d1', 's0_d2', 'lowpass']
        """
        for scale in range(len(self)):
            yield from [(f"s{scale}_d{k}", band) for k, band in enumerate(self._bands(scale))]
        if (lowpass := self.lowpass) is not None:
            yield "lowpass", lowpass

    def stack(self, scale: int) -> Array:
        """Returns the bands of one scale as a single array.

        Parameters
        ----------
        scale : int
            The scale, from 0 at the finest. Its bands must have one size, which those of a contourlet do not
            from depth 3 on.

        Returns
        -------
        array
            A view, as `[batch..., directions, rows, cols]`, or likewise for signals and volumes. Any channels
            come just before the directions, wherever the image has them.

        Examples
        --------
        >>> import numpy as np, subband
        >>> subband.dwt(np.ones((5, 64, 64))).stack(0).shape
        (5, 3, 32, 32)
        """
        scale = _within("scale", scale, len(self))
        if not self._plan._stacked[scale]:
            raise ValueError(f"the bands of scale {scale} have several sizes: take them from c[{scale}]")
        return self._groups[scale]

    def map(self, function: Callable[[Array], Array], *, lowpass: bool = False) -> Coefficients:
        """Applies a function to each detail band, and returns new coefficients.

        Parameters
        ----------
        function : callable
            It gets one band at a time as `c[scale, direction]` gives it, with the axes of the batch. It must
            return an array of the same shape, which is converted to the band's type.
        lowpass : bool
            Whether to apply it to the lowpass too. Otherwise that is copied.

        Returns
        -------
        Coefficients
            The results. PyTorch's gradients pass through them.

        Examples
        --------
        Doubling the details sharpens an image, and leaves its mean alone:

        >>> import numpy as np, subband
        >>> image = np.random.default_rng(0).random((64, 64))
        >>> sharper = subband.dwt(image).map(lambda band: 2 * band).inverse()
        >>> round(sharper.std() / image.std()), np.allclose(sharper.mean(), image.mean())
        (2, True)
        """
        library, axes = library_of(self._groups[0]), self._plan._axes

        def applied(band: Array) -> Array:
            made = function(band)
            if getattr(made, "shape", None) != band.shape:
                raise ValueError("the function must keep the shape of its argument")
            return converted(axes.to_planes(library_of(made), made), band).reshape(*axes.leading, -1)

        def mapped(group: Array, bands: Sequence[Array]) -> Array:
            return library.module.concatenate([applied(band) for band in bands], axis=-1).reshape(group.shape)

        groups = [mapped(self._groups[scale], self._bands(scale)) for scale in range(len(self))]
        for group in self._groups[len(self) :]:
            groups.append(mapped(group, [self.lowpass]) if lowpass else library.copy(group))
        return Coefficients(self._plan, groups, self._origin)

    def copy(self) -> Coefficients:
        """Returns coefficients that are equal to these, and share no memory with them."""
        library = library_of(self._groups[0])
        return Coefficients(self._plan, [library.copy(group) for group in self._groups], self._origin)

    def _magnitudes(self) -> Coefficients | None:
        """What stands for coefficients of a type that the library does not rank or shrink: complex, or of 16 bits."""
        library = library_of(self._groups[0])
        dtype = library.type_name(self._groups[0])
        if dtype not in PARTS and dtype not in library.halves:
            return None
        groups = [library.dense(abs(group), PARTS.get(dtype, "float32")) for group in self._groups]
        return Coefficients(self._plan, groups, {"dtype": PARTS.get(dtype, "float32")})

    def keep_largest(self, count: int) -> None:
        """Zeroes all but the coefficients of the largest magnitude, in place.

        Parameters
        ----------
        count : int
            How many to keep in each plane, over all its bands and the lowpass.

        Examples
        --------
        >>> import numpy as np, subband
        >>> image = np.random.default_rng(0).random((64, 64))
        >>> c = subband.dwt(image)
        >>> c.keep_largest(100)
        >>> int(np.count_nonzero(c.ravel()))
        100
        """
        groups, library = self._groups, library_of(self._groups[0])
        count, recorded = whole("count", count), library.needs_gradient(groups)
        if count * self._plan._axes.planes >= self._plan._work:
            return
        magnitudes = self._magnitudes()
        ranked = groups if magnitudes is None else magnitudes._groups
        kept = self._plan._largest(library, ranked, count, in_place=not recorded)
        for group, own in zip(groups, kept):
            if recorded or magnitudes is not None:
                group *= own != 0
            elif own is not group:
                group[...] = own

    def threshold(self, limit: float | Sequence[float | Sequence[float]], shrink: str = "soft") -> None:
        """Zeroes the small details, in place. The lowpass is not changed.

        A complex coefficient is judged by its magnitude, and keeps its phase. Integers are refused, and so
        are tensors that record gradients.

        Parameters
        ----------
        limit : float or sequence
            The threshold on the magnitude. It is one number, or has an entry for each scale from the finest.
            An entry is one number, or has one for each direction.
        shrink : {"soft", "hard"}
            "soft" also moves the other details towards 0 by the threshold, and "hard" keeps them as they are.

        Examples
        --------
        >>> import numpy as np, subband
        >>> c = subband.dwt(np.array([1.0, 0.0, 8.0, 0.0]), "haar", 1, scaling="half-sum", dims=1)
        >>> c[0, 0]
        array([0.5, 4. ])
        >>> c.threshold(1)
        >>> c[0, 0]
        array([0., 3.])
        """
        refuse_gradients(*self._groups)
        if (before := self._magnitudes()) is not None:
            after = before.copy()
            after.threshold(limit, shrink)
            for group, old, new in zip(self._groups[: len(self)], before._groups, after._groups):
                group *= new / (old + (old == 0))
            return
        scales: Any = limit if np.iterable(limit) else [limit] * len(self)
        if len(scales) != len(self):
            raise ValueError(f"give one limit, or an entry for each of the {len(self)} scales")
        limits = [np.broadcast_to(one, len(sizes)).tolist() for one, sizes in zip(scales, self._plan._sizes)]
        shrunk = self._plan._edited(self._groups, self._plan._layout.threshold_kernel, limits, shrink)
        for group, own in zip(self._groups[: len(self)], shrunk):
            group[...] = own

    def statistics(self) -> dict[str, BandStatistics]:
        """Computes the statistics of every band, on the host.

        Complex bands are described by their magnitudes. Integers are refused.

        Returns
        -------
        dict of str to BandStatistics
            The statistics of each band, under its name in `items`.

        Examples
        --------
        An orthogonal wavelet keeps the standard deviation of white noise:

        >>> import numpy as np, subband
        >>> noise = np.random.default_rng(0).normal(0, 5, (64, 64))
        >>> round(subband.dwt(noise, "haar").statistics()["s0_d2"].deviation)
        5
        """
        numbers = np.array(self._real()._on_host(_native.statistics)).transpose(1, 2, 0)
        numbers = numbers.reshape(*numbers.shape[:2], *self._plan._axes.leading)
        return {name: BandStatistics(*band) for (name, _), band in zip(self.items(), numbers)}

    def histogram(self, band: str | tuple[int, int], value_range: Sequence[float], bins: int) -> Array:
        """Counts the coefficients of one band in bins of equal width, on the host.

        A complex band is counted by its magnitudes. Integers are refused.

        Parameters
        ----------
        band : str or (int, int)
            The band's name in `items`, or its scale and its direction, neither of which may be negative.
        value_range : (float, float)
            The start of the first bin and the end of the last. Those two bins also take what lies beyond.
        bins : int
            The number of bins, from 1 to 65536.

        Returns
        -------
        numpy.ndarray
            The counts, as `[batch..., bins]`. Any channels come just before the bins.

        Examples
        --------
        >>> import numpy as np, subband
        >>> subband.dwt(np.ones((64, 64))).histogram((0, 2), (-1, 1), 3).tolist()
        [0, 1024, 0]
        """
        if isinstance(band, str):
            name = band
        else:
            # Negative numbers count from the end, as they do in `c[scale, direction]`.
            scale = band[0] + len(self) * (band[0] < 0)
            name = f"s{scale}_d{band[1] + len(self[scale]) if band[1] < 0 else band[1]}"
        counts = self._real()._on_host(_native.histogram, name, tuple(value_range), whole("bins", bins))
        return counts.reshape(*self._plan._axes.leading, -1)

    def _real(self) -> Coefficients:
        """These, or their magnitudes if they are complex."""
        magnitudes = self._magnitudes() if self._is_complex() else None
        return self if magnitudes is None else magnitudes

    def _is_complex(self) -> bool:
        return library_of(self._groups[0]).type_name(self._groups[0]) in PARTS

    def _on_host(self, function: Callable[..., Any], *settings: object) -> Any:
        stored = self._stored()
        return interruptible(lambda: function(*stored, *settings), 4 * self._plan._work)

    def inverse(self) -> Array:
        """Computes the image that has these coefficients.

        Returns
        -------
        array
            The image, in its original shape and with its holes.

        See Also
        --------
        reconstruct : The same, with `memory_limit` and `out`.

        Examples
        --------
        >>> import numpy as np, subband
        >>> image = np.random.default_rng(0).random((61, 67))
        >>> np.allclose(subband.contourlet(image).inverse(), image)
        True
        """
        return self._plan.inverse(self)

    def save(self, path: str | PathLike[str], *, like: str | PathLike[str] | None = None) -> None:
        """Writes a coefficient file, which `load` reads.

        The file is written whole or not at all. It cannot hold complex coefficients.

        Parameters
        ----------
        path : str or path
            An `.npz` file, which gets an array for each name in `items`, or a `.mat` file, which gets the
            cells of the MATLAB contourlet toolboxes. Cells that a toolbox would invert wrongly are not named
            `y`. To invert them there, transform with `boundary="toolbox"` or `tree="toolbox"`.
        like : str or path, optional
            The file that the image came from. The coefficient file then carries its metadata, as in `write`.

        Examples
        --------
        >>> import numpy as np, subband
        >>> subband.dwt(np.ones((64, 64)), levels=2).save("bands.npz")
        >>> with np.load("bands.npz") as bands:
        ...     bands["s1_d0"].shape
        (16, 16)
        """
        if self._is_complex():
            raise ValueError("a coefficient file holds real numbers: pickle these, or save their ravel()")
        self._on_host(lambda layout, bands: _native.save(path, layout.like(like) if like else layout, bands))

    def draw(self, path: str | PathLike[str] | None = None) -> Array:
        """Draws all the bands of the first image side by side, with the details as magnitudes.

        Parameters
        ----------
        path : str or path, optional
            An image file to write the drawing to, as by `write`. With None, nothing is written.

        Returns
        -------
        numpy.ndarray of uint8
            The drawing, as `[rows, cols]`, or `[rows, cols, 3]` for colour.

        Examples
        --------
        >>> import numpy as np, subband
        >>> image = np.random.default_rng(0).random((64, 64))
        >>> drawing = subband.dwt(image).draw("bands.png")
        >>> np.array_equal(subband.read("bands.png"), drawing)
        True
        """
        mosaic = np.rint(self._real()._on_host(_native.mosaic)).astype(np.uint8)
        mosaic = np.moveaxis(mosaic, 0, -1) if mosaic.ndim == 3 else mosaic
        if path is not None:
            write(path, mosaic)
        return mosaic

    def _described(self) -> _native.Layout:
        return stored_layout(self._plan, self._origin)

    def _stored(self) -> tuple[_native.Layout, list[Array]]:
        axes, library = self._plan._axes, library_of(self._groups[0])
        batch = [axes.planes] if axes.leading else []
        groups = [library.to_host(group) for group in self._groups]
        host = Coefficients(
            self._plan, [NUMPY.dense(one, "float32") if one.itemsize < 4 else one for one in groups], {}
        )
        planes = (axes.to_planes(library_of(band), band) for _, band in host.items())
        return self._described(), [one.reshape(*batch, *one.shape[-axes.dims :]) for one in planes]

    def __reduce__(self) -> tuple[Any, ...]:
        # They may be opened where their device is not.
        make, arguments = self._plan.__reduce__()
        return Coefficients, (make(*arguments[:-1], None), list(self._groups), self._origin)

    def __repr__(self) -> str:
        dtype = library_of(self._groups[0]).type_name(self._groups[0])
        return f"<Coefficients of {self.transform} for {self.shape}, in {dtype}>"


class _Scale(list[Array]):
    """Assigning to one of its bands edits the coefficients."""

    def __setitem__(self, direction: Any, band: Array) -> None:
        _assign(self[_within("direction", direction, len(self))], band)


def _assign(view: Array, band: Array) -> None:
    if view is None:
        raise ValueError("this transform has no lowpass")
    if isinstance(band, (int, float)) and library_of(view).type_name(view) != "int32":
        view[...] = band
        return
    checked = converted(band, view)
    view[...] = checked if hasattr(band, "shape") else checked.tolist()


def _within(what: str, index: int, count: int) -> int:
    if not hasattr(index, "__index__"):
        raise TypeError(f"a {what} is an integer, not {index!r}")
    if not -count <= index < count:
        raise IndexError(f"there is no {what} {index}: choose 0 to {count - 1}")
    return range(count)[index]

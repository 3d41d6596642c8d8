"""A transform prepared for one shape."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._coefficients import Coefficients
from ._devices import Device, cached, device_settings, launch, place
from ._holes import adopt_with_mask, holes_of
from ._interrupt import LONG, interruptible
from ._libraries import NUMPY, Array, Library, adopt, is_compiling, library_of
from ._linear import Linear, spec_of
from ._operator import LinearOperator
from ._samples import (
    PARTS,
    Axes,
    all_finite,
    check_finite,
    chosen_precision,
    common_type,
    has_channels_last,
    integers,
    linear_type,
)
from ._sessions import Bands, Source, Target, in_session
from ._transforms import ReversibleDwt, Transform, band_sizes, layout_of, not_a_transform, sizes_of


class Plan(Linear):
    """A transform that is prepared for arrays of one shape.

    The functions such as `dwt` make and keep plans themselves. A plan of your own also has the adjoints, and
    with `out` its calls overwrite an earlier result and allocate nothing of the image's size. It compiles on
    first use, and threads may share it.

    Parameters
    ----------
    transform : Transform
        The transform with its settings, such as `Dwt("db2")`.
    shape : sequence of int
        The shape of the arrays, with any batch and channels.
    channel_axis, dtype, device
        See `help(subband)`.

    Attributes
    ----------
    transform : Transform
        Its transform.
    shape : tuple of int
        The shape of its images.
    nbytes : int
        The bytes that it holds for intermediate results.

    Examples
    --------
    >>> import numpy as np, subband
    >>> frames = np.random.default_rng(0).random((3, 64, 64))
    >>> plan = subband.Plan(subband.Dwt("db2", 2), (64, 64))
    >>> bands = plan.forward(frames[0])
    >>> for frame in frames[1:]:
    ...     bands = plan.forward(frame, out=bands)
    >>> np.allclose(plan.inverse(bands), frames[-1])
    True
    """

    def __init__(
        self,
        transform: Transform,
        shape: Sequence[int],
        *,
        channel_axis: int | None = None,
        dtype: Any = None,
        device: Device | str | None = None,
    ) -> None:
        self._transform, self._device = transform, device
        if not isinstance(transform, Transform):
            raise not_a_transform(transform)
        self._axes = axes = Axes.of(shape, channel_axis, transform._dims)
        self._shape = axes.shape(axes.size)
        self._dtype = "int32" if isinstance(transform, ReversibleDwt) else chosen_precision(dtype)
        if is_traced(axes.leading):
            scales, lowpass = band_sizes(transform._settings, axes.size)
        else:
            scales, lowpass = sizes_of(self._layout)
        self._scales = len(scales)
        # Each scale's bands share an array, and the lowpass has the last.
        self._sizes = [*scales, *([(lowpass,)] if lowpass else [])]
        self._lengths = [[math.prod(size) for size in sizes] for sizes in self._sizes]
        # Bands of one size are stacked, since each view costs PyTorch a step in both passes.
        self._stacked = [all(size == sizes[0] for size in sizes) for sizes in scales]
        self._group_shapes = [
            (*axes.leading, len(sizes), *sizes[0]) if stacked else (*axes.leading, sum(lengths))
            for stacked, sizes, lengths in zip(self._stacked, self._sizes, self._lengths)
        ] + ([(*axes.leading, *lowpass)] if lowpass else [])
        self._picture_shapes = [(*axes.leading, *axes.size)]
        self._work = axes.planes * sum([sum(lengths) for lengths in self._lengths])
        self._kernels = {}
        # The kernel of the latest `threshold` or `keep_largest` on a GPU, after all that it was made of.
        self._edit: tuple[tuple[object, ...], _native.Kernel] | None = None

    @functools.cached_property
    def _layout(self) -> _native.Layout:
        return layout_of(self._transform, shape=[self._axes.planes, *self._axes.size])

    def _spec(self) -> str:
        # The compiler makes symbols of the sides of a plan that is an argument, and this fixes them again.
        size = tuple([operator.index(side) for side in self._axes.size])
        return spec_of("plan", self._transform._settings, size, device_settings(self._device))

    @property
    def transform(self) -> Transform:
        """The transform, with its settings."""
        return self._transform

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its images."""
        return self._shape

    @property
    def nbytes(self) -> int:
        """The bytes that it holds for intermediate results."""
        edit = self._edit
        kernels = [*self._kernels.values(), *([edit[1]] if edit else [])]
        return sum(kernel.nbytes for kernel in kernels)

    def forward(self, image: Array, *, out: Coefficients | None = None) -> Coefficients:
        """Computes the coefficients of an image.

        Parameters
        ----------
        image : array
            An array of the plan's shape. In a NumPy array, NaN and masked samples are holes.
        out : Coefficients, optional
            An earlier result to overwrite. With None, the result is new.

        Returns
        -------
        Coefficients
            The coefficients, which are `out` if that is given.

        Examples
        --------
        >>> import numpy as np, subband
        >>> plan = subband.Plan(subband.Dwt("haar", 2), (64, 64))
        >>> plan.forward(np.ones((64, 64))).lowpass.shape
        (16, 16)
        """
        library, array, mask = adopt_with_mask(image)
        return self._analyse(False, library, array, out, mask=mask)

    def inverse(self, coefficients: Coefficients, *, out: Array = None) -> Array:
        """Computes the image that has the given coefficients.

        Parameters
        ----------
        coefficients : Coefficients
            Coefficients of the plan's transform and shape.
        out : array, optional
            An earlier result to overwrite. With None, the result is new.

        Returns
        -------
        array
            The image, in the plan's shape.
        """
        return self._synthesise(False, coefficients, out)

    def forward_adjoint(self, coefficients: Coefficients, *, out: Array = None) -> Array:
        """Applies the exact transpose of `forward`, borders and padding included.

        Gradients and iterative solvers need it. It equals `inverse` only for an orthogonal transform or
        another Parseval frame.

        Parameters
        ----------
        coefficients : Coefficients
            Coefficients of the plan's transform and shape.
        out : array, optional
            An earlier result to overwrite. With None, the result is new.

        Returns
        -------
        array
            An image, in the plan's shape.

        Examples
        --------
        >>> import numpy as np, subband
        >>> x, other = np.random.default_rng(0).random((2, 64, 64))
        >>> plan = subband.Plan(subband.Contourlet((3, 2)), x.shape)
        >>> y = plan.forward(other)
        >>> np.allclose(plan.forward(x).vdot(y), np.vdot(x, plan.forward_adjoint(y)))
        True
        """
        return self._synthesise(True, coefficients, out)

    def inverse_adjoint(self, image: Array, *, out: Coefficients | None = None) -> Coefficients:
        """Applies the exact transpose of `inverse`, borders and padding included.

        Parameters
        ----------
        image : array
            An array of the plan's shape, with no holes.
        out : Coefficients, optional
            An earlier result to overwrite. With None, the result is new.

        Returns
        -------
        Coefficients
            Coefficients of the plan's transform and shape.
        """
        return self._analyse(True, *adopt(image), out)

    def assemble(self, lowpass: Array, scales: Sequence[Sequence[Array]]) -> Coefficients:
        """Makes coefficients from separate bands, such as the outputs of a network.

        Parameters
        ----------
        lowpass : array or None
            The lowpass, or None for a transform that has none.
        scales : sequence of sequence of array
            The bands of each scale, from the finest, in the shapes that `forward` gives them.

        Returns
        -------
        Coefficients
            Copies of the bands. PyTorch's gradients pass through them.

        Examples
        --------
        >>> import numpy as np, subband
        >>> plan = subband.Plan(subband.Dwt("haar", 1, scaling="half-sum"), (2, 4))
        >>> details = [np.zeros((1, 2))] * 3
        >>> plan.assemble(np.array([[1.0, 5.0]]), [details]).inverse()
        array([[1., 1., 5., 5.],
               [1., 1., 5., 5.]])
        """
        given = [*scales, *([] if lowpass is None else [[lowpass]])]
        if [len(bands) for bands in given] != [len(sizes) for sizes in self._sizes]:
            counts = [len(sizes) for sizes in self._sizes[: self._scales]]
            ending = "a" if len(self._sizes) > self._scales else "no"
            raise ValueError(f"{self._transform} has scales of {counts} bands, and {ending} lowpass")
        library, axes = library_of(given[0][0]), self._axes
        given = [[library.adopt(band) for band in bands] for bands in given]
        dtype = common_type([linear_type(library, band, self._dtype) for bands in given for band in bands])

        def flat(group: int, direction: int, band: Array) -> Array:
            if band.shape != (shape := axes.shape(self._sizes[group][direction])):
                name = f"s{group}_d{direction}" if group < self._scales else "lowpass"
                raise ValueError(f"band {name} has shape {tuple(band.shape)}, but must have {shape}")
            planes = axes.to_planes(library, band)
            planes = integers(library, planes) if dtype == "int32" else library.dense(planes, dtype)
            return planes.reshape(*axes.leading, self._lengths[group][direction])

        parts = [[flat(j, k, band) for k, band in enumerate(bands)] for j, bands in enumerate(given)]
        groups = [
            library.module.concatenate(bands, axis=-1).reshape(shape)
            for bands, shape in zip(parts, self._group_shapes)
        ]
        return Coefficients(self, groups, {"dtype": dtype})

    def unravel(self, vector: Array) -> Coefficients:
        """Views a vector as coefficients. It is the inverse of `Coefficients.ravel`.

        Parameters
        ----------
        vector : array
            All the coefficients along one axis, in the order of `Coefficients.ravel`. It is of floats or
            complex numbers, or of int32 for a `ReversibleDwt`.

        Returns
        -------
        Coefficients
            Views of the vector. So with them as `out`, a transform writes into the vector.

        Examples
        --------
        >>> import numpy as np, subband
        >>> plan = subband.Plan(subband.Dwt("haar", 2), (64, 64))
        >>> vector = np.zeros(64 * 64)
        >>> plan.unravel(vector).lowpass[:] = 1
        >>> int(vector.sum()) == 16 * 16
        True
        """
        library, vector = adopt(vector)
        if vector.shape != (self._work,):
            raise ValueError(
                f"{self!r} has a vector of {self._work} coefficients, not of {tuple(vector.shape)}"
            )
        dtype = library.type_name(vector)
        if dtype != (needed := linear_type(library, vector, "int32" if self._dtype == "int32" else None)):
            raise TypeError(f"a vector of {dtype} cannot hold coefficients: convert it to {needed}")
        groups, start = [], 0
        for shape in self._group_shapes:
            groups.append(vector[start : start + math.prod(shape)].reshape(shape))
            start += math.prod(shape)
        return Coefficients(self, groups, {"dtype": dtype}, vector)

    def operator(self, kind: str = "analysis", *, dtype: Any = None) -> LinearOperator:
        """Returns the transform as a matrix on flat vectors, for the solvers of SciPy and PyLops.

        Parameters
        ----------
        kind : {"analysis", "synthesis"}
            "analysis" is the matrix of `forward`, and "synthesis" is that of `inverse`.
        dtype : data-type, optional
            The type that the operator reports to solvers, such as complex64. None means the plan's `dtype`,
            or float64 if it has none.

        Returns
        -------
        LinearOperator
            The matrix with its exact adjoint. Its entries are never stored.

        Examples
        --------
        >>> import numpy as np, subband
        >>> plan = subband.Plan(subband.Pyramid(1), (64, 64))
        >>> plan.operator("analysis").shape, plan.operator("synthesis").shape
        ((5120, 4096), (4096, 5120))
        """
        if self._dtype == "int32":
            raise ValueError(f"{self._transform} rounds its results, so it is not linear")
        return LinearOperator(self, kind, np.dtype(dtype or self._dtype or "float64"))

    def _analyse(
        self,
        adjoint: bool,
        library: Library,
        array: Array,
        out: Coefficients | None,
        limit: int | None = None,
        mask: Array = None,
    ) -> Coefficients:
        if array.shape != self._shape:
            raise ValueError(f"the array has shape {tuple(array.shape)}, but the plan is for {self._shape}")
        dtype = linear_type(library, array, self._dtype)
        if mask is not None and dtype in PARTS:
            if mask.any():
                raise ValueError("a complex image can have no holes: fill them first")
            mask = None
        if out is not None:
            self._check(out)
        groups = None if out is None else out._groups
        origin: dict[str, Any] = {"dtype": library.type_name(array)}
        planes = None
        if mask is None and not self._needs_session(library, adjoint, dtype, limit):
            try:
                planes = self._axes.dense(library, array, dtype)
            except ValueError:
                # Only a session fills holes.
                if adjoint or library is not NUMPY or dtype in PARTS or not np.isnan(array).any():
                    raise
        if planes is not None:
            groups = self._apply(library, adjoint, adjoint, [planes], groups)
        else:
            pending = 0 if groups else self._work * np.dtype(dtype).itemsize
            groups = self._outputs(library, array, self._group_shapes, dtype, groups)
            if out is not None and any(np.may_share_memory(array, group) for group in groups):
                raise ValueError("out must not share memory with the input")
            target = Bands(self._layout, self._axes, groups, pending)
            self._forward_to(array, target, limit, mask)
            if target.has_holes:
                origin.update(mask=holes_of(array, mask), masked=mask is not None)
        if out is None:
            return Coefficients(self, groups, origin)
        out._origin = origin
        return out

    def _synthesise(
        self, adjoint: bool, coefficients: Coefficients, out: Array, limit: int | None = None
    ) -> Array:
        picture, mask = self._picture(adjoint, coefficients, out, limit), coefficients.mask
        if mask is None or adjoint:
            return picture
        masked = coefficients._origin.get("masked") and out is None
        if not masked and picture.dtype.kind not in "fc":
            if out is not None:
                raise ValueError("the image has holes, which an out of integers cannot hold")
            picture = picture.astype(np.float64)
        if picture.dtype.kind in "fc":
            picture[mask] = np.nan
        return np.ma.masked_array(picture, mask.copy()) if masked else picture

    def _picture(self, adjoint: bool, coefficients: Coefficients, out: Array, limit: int | None) -> Array:
        self._check(coefficients)
        library = library_of(coefficients._groups[0])
        dtype = common_type([linear_type(library, group, self._dtype) for group in coefficients._groups])
        groups = [library.dense(library.adopt(group), dtype) for group in coefficients._groups]

        def check_bands() -> None:
            if library.checks_values and not all(map(all_finite, groups)):
                for name, band in coefficients.items():
                    check_finite(library.dense(band, dtype), f"band {name}")

        if self._needs_session(library, adjoint, dtype, limit) or (
            library is NUMPY and not adjoint and dtype not in PARTS and isinstance(out, np.memmap)
        ):
            source, target = (
                Bands(self._layout, self._axes, groups),
                Target(lambda _: self._axes, out, groups),
            )
            inverse = _native.Job.inverse()
            try:
                in_session(
                    lambda session: session.run(inverse, [source], target, None),
                    self._work,
                    self._device,
                    limit,
                )
            except ValueError:
                # The session checks them on its way, but cannot name the band.
                check_bands()
                raise
            return target.array
        check_bands()
        if out is None:
            [planes] = self._apply(library, not adjoint, adjoint, groups, None)
            return self._axes.from_planes(library, planes)
        if getattr(out, "shape", None) != self._shape:
            raise ValueError(f"out must be an array of shape {self._shape}")
        self._apply(library, not adjoint, adjoint, groups, [self._axes.to_planes(library_of(out), out)])
        return out

    def _needs_session(self, library: Library, adjoint: bool, dtype: str, limit: int | None) -> bool:
        """A tensor, or a small array on the CPU, goes straight to a kernel, which takes microseconds less."""
        if limit is not None and library is not NUMPY:
            raise ValueError(
                "memory_limit is for NumPy arrays and memory maps: a tensor is transformed where it is"
            )
        if limit is not None and dtype in PARTS:
            raise ValueError(
                "memory_limit is for real samples: transform the real and imaginary parts in turn"
            )
        if library is not NUMPY or adjoint or dtype in PARTS:
            return False
        on_gpu = self._device is not None and place(self._device, None, "float32").name != "cpu"
        return on_gpu or limit is not None or self._work >= LONG

    def _edited(
        self, groups: Sequence[Array], make: Callable[..., _native.Kernel], *settings: object
    ) -> Sequence[Array]:
        """New groups, from the kernel that `make` gives for `settings`, a type and a device."""
        library = library_of(groups[0])
        dtype, gpu = library.type_name(groups[0]), library.gpu(groups[0])
        key, edit = (*settings, dtype, gpu), self._edit
        if edit is None or edit[0] != key:
            edit = key, make(*settings, dtype, place(None, gpu, dtype))
            # The CPU's is quick to make again, and would hold its scratch.
            self._edit = None if gpu is None else edit
        results = library.empty(groups[0], self._group_shapes, dtype)
        launch(edit[1], library, gpu, [library.dense(group, dtype) for group in groups], results, self._work)
        return results

    def _largest(
        self, library: Library, groups: Sequence[Array], count: int, in_place: bool
    ) -> Sequence[Array]:
        """`groups` with only the `count` largest of each plane. They may be changed only if it is `in_place`."""
        dtype, gpu, planes = library.type_name(groups[0]), library.gpu(groups[0]), self._axes.planes
        if gpu is not None and dtype != "int32" and self._work // planes <= _native.MOST_SELECTED:
            return self._edited(groups, self._layout.largest_kernel, count)
        host = [library.to_host(group) for group in groups]
        in_place = in_place and gpu is None and all(one.flags.carray for one in host)
        host = host if in_place else [np.array(one, order="C") for one in host]
        device = place(self._device if gpu is None else None, None, dtype)
        interruptible(lambda: _native.keep_largest(host, planes, count, device), self._work // 8)
        if in_place:
            library.overwritten(groups)
            return groups
        return [library.from_host(group, one) for group, one in zip(groups, host)]

    def _forward_to(
        self,
        array: Array,
        target: object,
        limit: int | None,
        mask: Array,
        stored: _native.Layout | None = None,
    ) -> None:
        """`stored` has the shape and the origin that a coefficient file is to have."""
        job, source = _native.Job.forward(stored or self._layout), Source(array, self._axes, stored, mask)
        in_session(
            lambda session: session.run(job, [source], target, self._dtype), self._work, self._device, limit
        )

    def _compile(self, inverse: bool, adjoint: bool, dtype: str, device: _native.Device) -> _native.Kernel:
        return self._layout.kernel(inverse, adjoint, dtype, device)

    def _check(self, coefficients: Coefficients) -> None:
        if not isinstance(coefficients, Coefficients):
            raise TypeError(f"expected Coefficients, not {type(coefficients).__name__}")
        other = coefficients._plan
        if other is not self and not (other._axes == self._axes and self._has_bands_of(other)):
            raise ValueError(f"this is {self!r}, but the coefficients are from {other!r}")

    def _has_bands_of(self, other: "Plan") -> bool:
        # A transform may be spelt in several ways, which only the library can tell.
        return other._transform._settings == self._transform._settings or other._layout.equals(self._layout)

    def __repr__(self) -> str:
        return f"Plan({self._transform}, {self._shape})"

    def __reduce__(self) -> tuple[Any, ...]:
        dtype = None if self._dtype == "int32" else self._dtype
        return plan_for, (self._transform, self._shape, self._axes.channel_axis, dtype, self._device)


def is_traced(shape: Sequence[int]) -> bool:
    """Whether PyTorch is compiling the caller, or has a symbol for a side."""
    return is_compiling() or type(math.prod(shape)).__name__ == "SymInt"


def plan_for(
    transform: Transform,
    shape: tuple[int, ...],
    channel_axis: int | None,
    dtype: Any,
    device: Device | str | None,
) -> Plan:
    return (_new_plan if is_traced(shape) else _kept_plan)(transform, shape, channel_axis, dtype, device)


def _new_plan(
    transform: Transform,
    shape: tuple[int, ...],
    channel_axis: int | None,
    dtype: Any,
    device: Device | str | None,
) -> Plan:
    return Plan(transform, shape, channel_axis=channel_axis, dtype=dtype, device=device)


_kept_plan = cached(_new_plan)


def plan_of_axes(transform: Transform, axes: Axes, device: Device | str | None) -> Plan:
    """A plan for planes that are known to be so, however much they look like images with their channels last."""
    shape, channel_axis = axes.shape(axes.size), axes.channel_axis
    if channel_axis is None and len(shape) > axes.dims > 1 and has_channels_last(shape):
        channel_axis = -1 - axes.dims
    return plan_for(transform, shape, channel_axis, None, device)

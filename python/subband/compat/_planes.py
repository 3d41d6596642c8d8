"""What the drop-in functions share: any axes as the picture's, and doubles for integers."""

from collections.abc import Sequence

from .._coefficients import Coefficients
from .._libraries import Array, adopt, library_of
from .._plan import Plan, plan_for
from .._samples import check_finite, precision
from .._transforms import Transform


def planes(data: Array, axes: Sequence[int] = (-2, -1)) -> Array:
    """With `axes` last, in float32 for short floats and otherwise in float64."""
    library, array = adopt(data)
    if array.ndim < 2 or len(axes) != 2:
        raise ValueError(
            f"two axes are needed, but the shape is {tuple(array.shape)} and the axes are {axes}"
        )
    precision(library, array)
    short = library.type_name(array) in ("float16", "bfloat16", "float32")
    if tuple(axes) != (-2, -1):
        array = library.module.moveaxis(array, tuple(axes), (-2, -1))
    return library.dense(array, "float32" if short else "float64")


def restored(array: Array, axes: Sequence[int]) -> Array:
    return (
        array if tuple(axes) == (-2, -1) else library_of(array).module.moveaxis(array, (-2, -1), tuple(axes))
    )


def plan(transform: Transform, shape: Sequence[int]) -> Plan:
    return plan_for(transform, tuple(shape), -3 if len(shape) > 2 else None, None, None)


def forward(transform: Transform, array: Array) -> Coefficients:
    coefficients = plan(transform, array.shape).forward(array)
    # Bare lists of bands cannot say where holes were filled.
    if coefficients.mask is not None:
        check_finite(array)
    return coefficients


def inverse(
    transform: Transform, size: Sequence[int], lowpass: Array, scales: Sequence[Sequence[Array]]
) -> Array:
    """`scales` go from the coarsest."""
    return plan(transform, (*lowpass.shape[:-2], *size)).assemble(lowpass, scales[::-1]).inverse()

"""Coefficients as the elements of a vector space."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._libraries import Array, library_of
from ._samples import common_type, converted, linear_type

if TYPE_CHECKING:
    from ._coefficients import Coefficients
    from ._plan import Plan


class Vector(ABC):
    """The part of `Coefficients` that does not tell their bands apart."""

    # NumPy's scalars then leave `scalar * coefficients` to this class.
    __array_ufunc__ = None

    def __init__(
        self, plan: Plan, groups: Sequence[Array], origin: dict[str, Any], vector: Array = None
    ) -> None:
        # `origin` has what a file says about the original image. The groups are views of `vector`, if there is one.
        self._plan, self._groups, self._origin, self._vector = plan, groups, origin, vector

    @abstractmethod
    def _like(self, groups: Sequence[Array], origin: dict[str, Any]) -> Coefficients: ...

    def ravel(self) -> Array:
        """Returns all the coefficients as one vector. `Plan.unravel` is its inverse.

        Returns
        -------
        array
            The `arrays`, flattened and end to end. It is a copy, unless the coefficients came from
            `Plan.unravel`.

        Examples
        --------
        >>> import numpy as np, subband
        >>> subband.pyramid(np.ones((64, 64)), 1).ravel().shape == (64 * 64 + 32 * 32,)
        True
        """
        if self._vector is not None:
            return self._vector
        module = library_of(self._groups[0]).module
        return module.concatenate([group.reshape(-1) for group in self._groups])

    def vdot(self, other: Coefficients) -> Array:
        """Computes the scalar product with other coefficients, over all the bands and the whole batch.

        Parameters
        ----------
        other : Coefficients
            Coefficients of the same transform and shape, in the same array library.

        Returns
        -------
        scalar
            The sum of the products. As in `numpy.vdot`, these coefficients are conjugated and `other` is not.
        """
        self._check(other)
        dtype, module = (
            common_type([self._wide_type(), other._wide_type()]),
            library_of(self._groups[0]).module,
        )
        return sum([module.vdot(a, b) for a, b in zip(self._flat(dtype), other._flat(dtype))])

    def norm(self) -> Array:
        """Computes the Euclidean norm, over all the bands and the whole batch.

        Returns
        -------
        scalar
            The square root of the sum of the squared magnitudes.

        Examples
        --------
        An orthogonal transform keeps the norm:

        >>> import numpy as np, subband
        >>> image = np.random.default_rng(0).random((64, 64))
        >>> np.allclose(subband.dwt(image, "db2", mode="periodization").norm(), np.linalg.norm(image))
        True
        """
        module = library_of(self._groups[0]).module
        return module.linalg.norm(
            module.stack([module.linalg.norm(one) for one in self._flat(self._wide_type())])
        )

    def _wide_type(self) -> str:
        """Sums of 16 bits would overflow, and so would integers."""
        return common_type(["float32", linear_type(library_of(self._groups[0]), self._groups[0])])

    def _flat(self, dtype: str) -> list[Array]:
        return [library_of(group).dense(group, dtype).reshape(-1) for group in self._groups]

    def __add__(self, other: Coefficients) -> Coefficients:
        return self._combined(operator.add, other) if isinstance(other, Vector) else NotImplemented

    def __radd__(self, zero: int) -> Coefficients:
        """Python's `sum` starts from 0."""
        return self * 1 if isinstance(zero, int) and zero == 0 else NotImplemented

    def __sub__(self, other: Coefficients) -> Coefficients:
        return self._combined(operator.sub, other) if isinstance(other, Vector) else NotImplemented

    def __mul__(self, other: Coefficients | complex | Array) -> Coefficients:
        return self._combined(operator.mul, other)

    def __rmul__(self, other: complex | Array) -> Coefficients:
        return self._combined(operator.mul, other)

    def __truediv__(self, other: Coefficients | complex | Array) -> Coefficients:
        return self._combined(operator.truediv, other)

    def __neg__(self) -> Coefficients:
        return self * -1

    def __iadd__(self, other: Coefficients) -> Any:
        return self._overwritten(self + other)

    def __isub__(self, other: Coefficients) -> Any:
        return self._overwritten(self - other)

    def __imul__(self, other: Coefficients | complex | Array) -> Any:
        return self._overwritten(self * other)

    def __itruediv__(self, other: Coefficients | complex | Array) -> Any:
        return self._overwritten(self / other)

    def _overwritten(self, result: Vector) -> Vector:
        for group, own in zip(self._groups, result._groups):
            group[...] = converted(own, group)
        self._origin = result._origin
        return self

    def _check(self, other: Any) -> None:
        self._plan._check(other)
        if type(library_of(self._groups[0])) is not type(library_of(other._groups[0])):
            kinds = [type(one._groups[0]).__name__ for one in (self, other)]
            raise TypeError("the coefficients must be of one library, but hold {} and {}".format(*kinds))

    def _combined(self, function: Callable[[Array, Array], Array], other: Any) -> Coefficients:
        """`function` of each coefficient, and of its counterpart in `other` or of one number."""
        origin, groups = self._origin, self._groups
        if isinstance(other, Vector):
            self._check(other)
            others = other._groups
            if (holes := other._origin.get("mask")) is not None:
                origin = {**other._origin, **origin, "mask": holes | origin.get("mask", False)}
        elif isinstance(other, np.generic):
            # As Python's, it leaves the type of the coefficients alone.
            others = [other.item()] * len(groups)
        elif isinstance(other, (int, float, complex)) or getattr(other, "ndim", None) == 0:
            others = [other] * len(groups)
        else:
            raise TypeError(
                f"coefficients go with a number or with Coefficients, not with {type(other).__name__}"
            )
        if self._plan._dtype != "int32":
            return self._like([function(group, own) for group, own in zip(groups, others)], origin)
        # In float64 a result that int32 cannot hold is refused, where an integer would wrap round.
        wide = [library_of(group).dense(group, "float64") for group in groups]
        return self._like(
            [converted(function(*pair), like) for *pair, like in zip(wide, others, groups)], origin
        )

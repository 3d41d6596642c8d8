"""What runs a linear map between one dense array and several, with its inverse and their adjoints."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from . import _native
from ._devices import Device, launch, place
from ._libraries import Array, Library, constant, library_of
from ._samples import PARTS


class Linear(ABC):
    _device: Device | str | None
    _picture_shapes: Sequence[tuple[int, ...]]
    _group_shapes: Sequence[tuple[int, ...]]
    #: The number of coefficients.
    _work: int
    #: Each is under whether it is the inverse, whether it is an adjoint, its type and its GPU.
    _kernels: dict[tuple[bool, bool, str, int | None], _native.Kernel]

    @abstractmethod
    def _compile(
        self, inverse: bool, adjoint: bool, dtype: str, device: _native.Device
    ) -> _native.Kernel: ...

    @abstractmethod
    def _spec(self) -> str:
        """Its `spec_of`, from which `_tensors.ops` makes it again."""

    @staticmethod
    def _outputs(
        library: Library,
        like: Array,
        shapes: Sequence[Sequence[int]],
        dtype: str,
        given: Sequence[Array] | None,
    ) -> Sequence[Array]:
        if given is None:
            return library.empty(like, shapes, dtype)
        if type(library_of(given[0])) is not type(library) or library.type_name(given[0]) != dtype:
            raise ValueError(f"out must be of the input's library, and hold {dtype}")
        library.overwritten(given)
        return given

    def _apply(
        self,
        library: Library,
        inverse: bool,
        adjoint: bool,
        inputs: Sequence[Array],
        outputs: Sequence[Array] | None,
    ) -> Sequence[Array]:
        return library.applied(self, inverse, adjoint, inputs, outputs)

    def _run(
        self,
        library: Library,
        inverse: bool,
        adjoint: bool,
        inputs: Sequence[Array],
        outputs: Sequence[Array] | None = None,
    ) -> Sequence[Array]:
        """`inputs` are dense, and of one type."""
        first = inputs[0]
        dtype, gpu = library.type_name(first), library.gpu(first)
        shapes = self._group_shapes if inverse == adjoint else self._picture_shapes
        given, outputs = outputs, self._outputs(library, first, shapes, dtype, outputs)
        if dtype in PARTS:
            # The taps are real, so the two parts do not mix.
            parts = [[library.adopt(getattr(one, part)) for one in inputs] for part in ("real", "imag")]
            real, imag = [self._run_as(library, inverse, adjoint, part, PARTS[dtype]) for part in parts]
            for output, *own in zip(outputs, real, imag):
                output.real[...], output.imag[...] = own
            return outputs
        # Only the kernels of a GPU convert 16 bits, and they cannot write just anywhere in a vector.
        widens = gpu is None and dtype in library.halves
        if widens or (given is not None and gpu is not None and not library.is_aligned(given)):
            results = self._run_as(library, inverse, adjoint, inputs, "float32" if widens else dtype)
            for output, result in zip(outputs, results):
                output[...] = result
            return outputs
        key = inverse, adjoint, dtype, gpu
        if (kernel := self._kernels.get(key)) is None:
            kernel = self._compile(inverse, adjoint, dtype, place(self._device, gpu, dtype))
            self._kernels[key] = kernel
        launch(kernel, library, gpu, inputs, outputs, self._work)
        return outputs

    def _run_as(
        self, library: Library, inverse: bool, adjoint: bool, inputs: Sequence[Array], dtype: str
    ) -> Sequence[Array]:
        return self._run(library, inverse, adjoint, [library.dense(one, dtype) for one in inputs])


@constant
def spec_of(kind: str, *settings: object) -> str:
    """What names a `Linear` to PyTorch's ops, whatever its batch. Exported programs store it."""
    return json.dumps([kind, *settings])


def parsed(text: str) -> Any:
    """JSON, with tuples for its arrays."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return frozen(json.loads(text))

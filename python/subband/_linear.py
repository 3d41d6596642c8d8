"""What runs a linear map between one dense array and several, with its inverse and their adjoints."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from . import _native
from ._devices import Device, launch, place
from ._libraries import Array, Library, library_of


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
        if library.needs_gradient(inputs if outputs is None else [*inputs, *outputs]):
            if outputs is not None:
                raise ValueError("out cannot be used while gradients are recorded")
            from ._autograd import differentiate

            return differentiate(self, inverse, adjoint, inputs)
        return self._run(library, inverse, adjoint, inputs, outputs)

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
        key = inverse, adjoint, dtype, gpu
        if (kernel := self._kernels.get(key)) is None:
            kernel = self._compile(inverse, adjoint, dtype, place(self._device, gpu, dtype))
            self._kernels[key] = kernel
        shapes = self._group_shapes if inverse == adjoint else self._picture_shapes
        outputs = self._outputs(library, first, shapes, dtype, outputs)
        launch(kernel, library, gpu, inputs, outputs, self._work)
        return outputs

from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeAlias, final

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Path: TypeAlias = str | PathLike[str]
_Range: TypeAlias = tuple[float, float] | None

VERSION: str

@final
class Device:
    def __new__(cls, name: str, threads: int | None) -> Device: ...
    @property
    def name(self) -> str: ...
    @property
    def hardware(self) -> str: ...

@final
class Kernel:
    def run(self, inputs: Sequence[object], outputs: Sequence[object], stream: int | None) -> None: ...

@final
class Layout:
    def __new__(cls, meta: str) -> Layout: ...
    def equals(self, other: Layout) -> bool: ...
    @property
    def lowpass(self) -> tuple[int, int] | None: ...
    @property
    def scales(self) -> list[list[tuple[int, int]]]: ...
    @property
    def margin(self) -> int: ...
    def kernel(self, inverse: bool, adjoint: bool, dtype: str, device: Device) -> Kernel: ...

@final
class Operator:
    def kernel(self, shape: tuple[int, int, int], dtype: str, device: Device) -> tuple[Kernel, list[int]]: ...
    @staticmethod
    def convolution(kernel: _Array, mode: str, boundary: str, method: str) -> Operator: ...
    @staticmethod
    def edges(level: int, low: float | None, high: float | None) -> Operator: ...
    @staticmethod
    def noise_level() -> Operator: ...
    @staticmethod
    def shrinking(
        domain: Layout,
        sigma: float | None,
        noise: str,
        threshold: str | None,
        shrink: str | None,
        margin: int | None,
    ) -> Operator: ...
    @staticmethod
    def lfad(
        blind: bool,
        sigma: float | None,
        noise: str,
        lambda_: float | None,
        steps: int | None,
        colour: bool,
        range: _Range,
    ) -> Operator: ...
    @staticmethod
    def slic(
        count: int,
        step: int | None,
        compactness: float,
        iterations: int,
        smooth: bool,
        colour: bool,
        range: _Range,
    ) -> Operator: ...
    @staticmethod
    def gabor(
        scales: int,
        orientations: int,
        frequencies: tuple[float, float],
        window: int | None,
        method: str,
        preset: str | None,
        rank: int | None,
        kernel_size: int | None,
    ) -> Operator: ...
    @staticmethod
    def gabor_filter(
        frequency: float,
        theta: float,
        bandwidth: float,
        sigma_x: float | None,
        sigma_y: float | None,
        n_stds: float,
        offset: float,
        boundary: str,
    ) -> Operator: ...

def devices() -> list[tuple[str, bool, str]]: ...
def limits(given: dict[str, int]) -> list[tuple[str, int]]: ...
def wavelet_names() -> list[str]: ...
def wavelet_filters(name: str) -> list[list[float]]: ...
def all_finite(array: _Array) -> bool: ...
def keep_largest(layout: Layout, bands: Sequence[_Array], count: int) -> list[_Array]: ...
def edge_points(edges: Operator, picture: Sequence[_Array], device: Device) -> _Array: ...
def describe(gabor: Operator, picture: Sequence[_Array], labels: _Array, device: Device) -> _Array: ...
def segment(
    gabor: Operator, picture: Sequence[_Array], regions: int, seed: int, device: Device
) -> _Array: ...
def regions(labels: _Array, picture: _Array) -> list[list[float]]: ...
def oracle(
    pictures: Sequence[_Array],
    noise: str,
    lambda_: float | None,
    steps: int | None,
    range: _Range,
    device: Device,
) -> _Array: ...
def fuse(
    domain: Layout, pictures: Sequence[_Array], details: str, lowpass: str, scale: str, device: Device
) -> _Array: ...
def fusion_scores(pictures: Sequence[_Array], scale: str) -> list[float]: ...
def save(path: _Path, layout: Layout, bands: Sequence[_Array]) -> None: ...
def load(
    path: _Path, pyramid: str | None, directional: str | None
) -> tuple[str, list[_Array], str | None]: ...
def mosaic(layout: Layout, bands: Sequence[_Array]) -> _Array: ...
def read(path: _Path, gray: bool) -> tuple[_Array, str, bool]: ...
def write(path: _Path, picture: _Array, bits: int, colour: bool, stack: bool, range: _Range) -> None: ...

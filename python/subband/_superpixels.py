"""SLIC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from ._applications import Input, job
from ._devices import Device
from ._holes import adopt_labels
from ._interrupt import interruptible
from ._libraries import NUMPY, Array
from ._samples import Axes, black_and_white, host_planes, integers, like, optional_whole, whole


def superpixels(
    image: Array,
    count: int = 400,
    *,
    step: int | None = None,
    compactness: float = 10,
    iterations: int = 10,
    smooth: bool = False,
    value_range: Sequence[float] | None = None,
    mask: Array = None,
    channel_axis: int | None = None,
    dtype: Any = None,
    device: Device | str | None = None,
    memory_limit: int | None = None,
    out: Array = None,
) -> Array:
    """Each pixel's superpixel, as int32 from 0, or -1 in a hole. Each is one connected piece, and every device gives the same.

    There are about `count`, or one for each square with the side `step`. `compactness`, from 1 to 100, weighs place
    against colour, and `smooth` helps under noise. Three channels are taken as sRGB, and any other number as bands that all
    count. `value_range` is black and white: by default 0 to 255 for uint8, and otherwise each picture's own, without its outliers.
    """
    given = Input(image, channel_axis, dtype, device, memory_limit, out, mask=mask)
    axes, limits = given.axes, black_and_white(value_range)
    sizes = whole("count", count), optional_whole("step", step)
    recipe = (
        _native.Job.slic,
        *sizes,
        compactness,
        whole("iterations", iterations),
        bool(smooth),
        limits,
    )
    leading = axes.leading if channel_axis is None else axes.leading[:-1]
    if channel_axis is not None and axes.leading[-1] not in (1, 3):
        return given.through_host(job(recipe), lambda _: Axes(leading, axes.size, None))
    return given.run(recipe, lambda _: Axes(leading, axes.size, None), squares=True, dtype="int32")


@dataclass(frozen=True)
class Regions:
    """An entry for each label, from 0 to the greatest. One that no pixel has gets NaN."""

    sizes: Array
    #: The mean row and column.
    centres: Array
    #: The mean of each plane.
    means: Array


def regions(labels: Array, image: Array, *, channel_axis: int | None = None) -> Regions:
    """Measures the regions of one picture of `labels`, such as its superpixels."""
    library, array = adopt_labels(labels)
    axes, planes = host_planes(image, channel_axis, None)
    if array.shape != axes.size:
        raise ValueError(f"the labels have shape {tuple(array.shape)}, but must have {axes.size}")
    numbers = integers(NUMPY, library.to_host(array))
    rows = np.array(interruptible(lambda: _native.regions(numbers, planes), planes.size))
    rows = rows.reshape(-1, 3 + axes.planes)
    columns = rows[:, 0].astype(np.int64), rows[:, 1:3], rows[:, 3:].reshape(len(rows), *axes.leading)
    return Regions(*(like(image, column) for column in columns))

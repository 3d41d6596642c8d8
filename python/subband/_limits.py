"""The limits on what the process accepts."""

from . import _native
from ._devices import clear_cache
from ._samples import whole


def limits(
    *,
    max_pixels: int | None = None,
    max_levels: int | None = None,
    max_depth: int | None = None,
    max_taps: int | None = None,
) -> dict[str, int]:
    """Sets the limits that are given, for every thread, and returns them all.

    They bound an input's pixels over all its planes, a transform's levels, a directional bank's depth and a kernel's taps.
    """
    asked = {"max_pixels": max_pixels, "max_levels": max_levels, "max_depth": max_depth, "max_taps": max_taps}
    given = {name: whole(name, value) for name, value in asked.items() if value is not None}
    if given:
        clear_cache()
    return dict(_native.limits(given))

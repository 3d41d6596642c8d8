"""Whole calls of subband's Python package, for JOB SIDE DEVICE."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from timing import SAMPLES, WARM_UP, report

import subband

#: The share of the samples that `keep_largest` keeps.
KEPT = 0.05


def dwt(side: int, device: str) -> None:
    picture = np.random.default_rng(0).integers(0, 256, (side, side), dtype=np.uint8)

    def call(array: np.ndarray, _: int) -> None:
        subband.dwt(array, device=device)

    for array in (picture.astype(np.float32), picture):
        report(f"subband, {array.dtype} from NumPy", partial(call, array))


def largest(side: int, device: str) -> None:
    picture = torch.randint(0, 256, (side, side), device=device).float()
    wait = getattr(torch, device).synchronize
    for transform in (subband.dwt, subband.contourlet):
        # Each call needs coefficients that are still all there.
        waiting = [transform(picture) for _ in range(WARM_UP + SAMPLES)]
        wait()

        def keep(turn: int, waiting: list[subband.Coefficients] = waiting) -> None:
            waiting[turn].keep_largest(int(KEPT * side * side))
            wait()

        def forward(_: int, transform: Callable[[torch.Tensor], object] = transform) -> None:
            transform(picture)
            wait()

        report(f"subband, keep_largest after {transform.__name__}", keep)
        report(f"subband, {transform.__name__}", forward)


def main(job: str, side: int, device: str) -> None:
    {"dwt": dwt, "largest": largest}[job](side, device)

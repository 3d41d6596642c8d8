"""Signals and volumes beside PyWavelets on one core, for RANK COUNT SIDE WAVELET, in three levels of periodization."""

import os
from collections.abc import Callable
from importlib.metadata import version

import numpy as np
import pywt
from timing import report

import subband
from subband import compat


def main(rank: int, count: int, side: int, wavelet: str) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    shape = (count, side, side) if rank == 3 else (count, side) if count > 1 else (side,)
    data = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    name, repeats = "wavedecn" if rank == 3 else "wavedec", max(1, 2**20 // data.size)
    calls: dict[str, Callable[[], object]] = {
        f"PyWavelets {version('PyWavelets')}": lambda: getattr(pywt, name)(data, wavelet, "periodization", 3),
        "subband.compat": lambda: getattr(compat, name)(data, wavelet, "periodization", 3),
        "subband": lambda: subband.dwt(data, wavelet, 3, mode="periodization", dims=rank),
    }
    for library, call in calls.items():

        def run(_: int, call: Callable[[], object] = call) -> None:
            for _ in range(repeats):
                call()

        report(library, run, repeats)

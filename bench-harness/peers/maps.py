"""One level of WAVELET on COUNT maps of SIDE, beside PyWavelets on one core."""

from importlib.metadata import version

import numpy as np
import pywt
from timing import report

import subband


def main(wavelet: str, count: int, side: int) -> None:
    maps, core = np.random.default_rng(0).random((count, side, side), np.float32), subband.Device("cpu", 1)
    report(f"PyWavelets {version('PyWavelets')}", lambda _: pywt.dwt2(maps, wavelet))
    report("subband", lambda _: subband.dwt(maps, wavelet, 1, device=core))

"""`subband.compat` beside PyWavelets, for FUNCTION SIDE, with `db2` in float64 and the other defaults."""

from functools import partial
from importlib.metadata import version
from types import ModuleType

import numpy as np
import pywt
from timing import report

from subband import compat


def main(function: str, side: int) -> None:
    picture = np.random.default_rng(0).uniform(-1, 1, (side, side))
    argument = picture if function == "wavedec2" else pywt.wavedec2(picture, "db2")
    calls = max(1, 2**18 // side**2)

    def run(library: ModuleType, _: int) -> None:
        for _ in range(calls):
            getattr(library, function)(argument, "db2")

    report(f"PyWavelets {version('PyWavelets')}", partial(run, pywt), calls)
    report("subband", partial(run, compat), calls)

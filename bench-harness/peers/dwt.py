"""PyWavelets' `wavedec2`, for SIDE LEVELS PICTURES."""

from importlib.metadata import version

import numpy as np
import pywt
from timing import report


def main(side: int, levels: int, count: int) -> None:
    random = np.random.default_rng(0)
    pictures = random.uniform(-1, 1, (count, side, side)).astype(np.float32)
    report(
        f"PyWavelets {version('PyWavelets')}",
        lambda turn: pywt.wavedec2(pictures[turn % count], "bior4.4", "periodization", levels),
    )

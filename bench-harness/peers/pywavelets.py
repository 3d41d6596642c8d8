"""Times `wavedec2` for SIDE LEVELS PICTURES, and prints the version, the median and the spread."""

import json
import sys
import time
from importlib.metadata import version

import numpy as np
import pywt  # type: ignore[import-untyped]

SAMPLES = 11


def main(side: int, levels: int, count: int) -> None:
    random = np.random.default_rng(0)
    pictures = random.uniform(-1, 1, (count, side, side)).astype(np.float32)

    def seconds(turn: int) -> float:
        start = time.perf_counter()
        pywt.wavedec2(pictures[turn % count], "bior4.4", "periodization", levels)
        return time.perf_counter() - start

    warm = [seconds(turn) for turn in range(2 + SAMPLES)][2:]
    spread = [min(warm), max(warm)]
    print(json.dumps([version("PyWavelets"), sorted(warm)[SAMPLES // 2], spread]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Prints each command's time and peak memory at 1, 10 and 100 megapixels: `scaling.py PATH/TO/subband`."""

import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEGAPIXELS = (1, 10, 100)
COMMANDS = (
    "contourlet -o a.npz",
    "reconstruct -o a.npy",
    "dwt --wavelet bior4.4 -o a.npz",
    "nsct --depths 2,1 -o a.npz",
    "edges -o a.npy",
    "denoise -o a.npy",
    "superpixels --step 20 -o a.npy",
    "segment -o a.npy",
)


def write_noise(path: Path, side: int) -> None:
    """By rows, because a child's peak starts from its parent's."""
    generator = random.Random(0)
    with path.open("wb") as file:
        file.write(f"P5 {side} {side} 255\n".encode())
        file.writelines(generator.randbytes(side) for _ in range(side))


def measure(command: list[str], folder: str) -> str:
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    start = time.perf_counter()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    return "failed" if status else f"{seconds:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main(program: str) -> None:
    cells: dict[str, list[str]] = {command: [] for command in COMMANDS}
    for megapixels in MEGAPIXELS:
        with tempfile.TemporaryDirectory() as folder:
            write_noise(Path(folder, "a.pgm"), math.isqrt(megapixels * 10**6))
            for command, row in cells.items():
                source = "a.npz" if command.startswith("reconstruct") else "a.pgm"
                row.append(
                    measure([os.path.abspath(program), *command.split(), source, "--device", "cpu"], folder)
                )
    for command, row in cells.items():
        print(f"| `{command.split(' -o')[0]}` | {' | '.join(row)} |")


if __name__ == "__main__":
    main(sys.argv[1])

"""Prints each command's time and peak memory as images grow, whole and in strips: `scaling.py PATH/TO/subband`."""

import math
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

MEGAPIXELS = (1, 10, 100)
WHOLE = (
    "contourlet -o a.npz",
    "reconstruct -o a.npy",
    "dwt --wavelet bior4.4 -o a.npz",
    "nsct --depths 2,1 -o a.npz",
    "edges -o a.npy",
    "denoise -o a.npy",
    "superpixels --step 20 -o a.npy",
    "segment -o a.npy",
)
ROWS, COLS = (6554, 65536), 2048
IN_STRIPS = (
    "contourlet --memory-limit 64MiB -o a.npz",
    "reconstruct --memory-limit 64MiB -o a.tif",
    "dwt --wavelet bior4.4 --memory-limit 64MiB -o a.npz",
    "edges --memory-limit 64MiB -o a.npy",
    "denoise --method atrous --memory-limit 64MiB -o a.npy",
    "denoise --memory-limit 64MiB -o a.npy",
    "fuse noise --method contourlet --memory-limit 256MiB -o a.npy",
)


def write_pgm(path: Path, megapixels: int) -> None:
    """Writes by rows, because a child's peak starts from its parent's."""
    generator, side = random.Random(0), math.isqrt(megapixels * 10**6)
    with path.open("wb") as file:
        file.write(f"P5 {side} {side} 255\n".encode())
        file.writelines(generator.randbytes(side) for _ in range(side))


def write_npy(path: Path, rows: int) -> None:
    generator = random.Random(0)
    header = str({"descr": "<f4", "fortran_order": False, "shape": (rows, COLS)}).ljust(117) + "\n"
    with path.open("wb") as file:
        file.write(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode())
        file.writelines(struct.pack(f"<{COLS}f", *generator.randbytes(COLS)) for _ in range(rows))


def measure(command: list[str], folder: str) -> str:
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    start = time.perf_counter()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    return "failed" if status else f"{seconds:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def print_table(
    program: str, commands: Sequence[str], sizes: Sequence[int], write: Callable[[Path, int], None]
) -> None:
    cells: dict[str, list[str]] = {command: [] for command in commands}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "noise"), size)
            for command, row in cells.items():
                name, *options = command.split()
                source = "a.npz" if name == "reconstruct" else "noise"
                row.append(measure([program, name, source, *options, "--device", "cpu"], folder))
    for command, row in cells.items():
        print(f"| `{command.split(' -o')[0].replace(' noise', '')}` | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    print_table(os.path.abspath(sys.argv[1]), WHOLE, MEGAPIXELS, write_pgm)
    print()
    print_table(os.path.abspath(sys.argv[1]), IN_STRIPS, ROWS, write_npy)

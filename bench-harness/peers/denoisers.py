"""One denoiser of another library, told SIGMA, on each .npy in FOLDER. Its results replace the files.

It prints its version, and the seconds that one thread takes for the image with the number TIMED, if there is one.
"""

import json
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np


def denoiser(name: str, sigma: float) -> Callable[[Any], Any]:
    if name == "BM3D":
        import bm3d

        profile = bm3d.BM3DProfile()
        profile.num_threads = 1
        return lambda noisy: bm3d.bm3d(noisy, sigma, profile)
    from skimage import restoration

    if name == "NL-means":
        return lambda noisy: restoration.denoise_nl_means(noisy, 5, 6, h=0.6 * sigma, sigma=sigma)
    if name == "total variation":
        return lambda noisy: restoration.denoise_tv_chambolle(noisy, weight=0.8 * sigma)
    return lambda noisy: restoration.denoise_wavelet(noisy, sigma, "db4")


def replace(name: str, sigma: float, path: Path) -> None:
    np.save(path, denoiser(name, sigma)(np.load(path)).astype(np.float32))


def main(name: str, folder: str, sigma: float, timed: int | None = None) -> None:
    paths, seconds = sorted(Path(folder).glob("*.npy")), None
    if timed is not None:
        denoise, noisy = denoiser(name, sigma), np.load(paths[timed])
        denoise(noisy[:64, :64])
        start = time.perf_counter()
        denoise(noisy)
        seconds = time.perf_counter() - start
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(replace, name, sigma), paths))
    package = "bm3d" if name == "BM3D" else "scikit-image"
    print(json.dumps([f"{package} {version(package)}", seconds]))

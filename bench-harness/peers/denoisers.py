"""One denoiser of another library, told SIGMA, on each .npy in FOLDER. Its results replace the files.

It prints its version, and the seconds that each took on one thread, after one run to warm up.
"""

import json
import time
from collections.abc import Callable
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


def main(name: str, folder: str, sigma: float) -> None:
    denoise, seconds = denoiser(name, sigma), []
    paths = sorted(Path(folder).glob("*.npy"))
    denoise(np.load(paths[0])[:64, :64])
    for path in paths:
        noisy, start = np.load(path), time.perf_counter()
        result = denoise(noisy)
        seconds.append(time.perf_counter() - start)
        np.save(path, result.astype(np.float32))
    package = "bm3d" if name == "BM3D" else "scikit-image"
    print(json.dumps([f"{package} {version(package)}", seconds]))

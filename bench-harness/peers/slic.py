"""SLIC by scikit-image and fast-slic, of the planes in FILE with a step of STEP."""

from importlib.metadata import version

import numpy as np
from fast_slic.avx2 import SlicAvx2
from skimage.segmentation import slic
from timing import report


def main(path: str, step: int) -> None:
    pixels = np.ascontiguousarray(np.moveaxis(np.load(path), 0, 2), np.uint8)
    shares = pixels.astype(np.float32) / 255
    count = pixels.shape[0] * pixels.shape[1] // step**2

    def fast(_: int) -> None:
        # An object that is used again starts from its last centres.
        fresh = SlicAvx2(count, compactness=10, subsample_stride=1, num_threads=1)
        fresh.iterate(pixels, max_iter=10)

    report(f"fast-slic {version('fast-slic')}", fast)
    report(
        f"scikit-image {version('scikit-image')}",
        lambda _: slic(shares, n_segments=count, compactness=10, max_num_iter=10),
    )

"""scikit-image's fast NL-means, of the image in FILE with noise of SIGMA."""

from importlib.metadata import version

import numpy as np
from skimage.restoration import denoise_nl_means
from timing import report


def main(path: str, sigma: float) -> None:
    noisy = np.load(path)
    report(
        f"scikit-image {version('scikit-image')}, NL-means",
        lambda _: denoise_nl_means(noisy, patch_size=5, patch_distance=6, h=0.6 * sigma, sigma=sigma),
    )

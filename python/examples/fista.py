"""Compressed sensing: a complex image from a fifth of its Fourier coefficients, by FISTA. Run it in a clone.

Beck and Teboulle, "A fast iterative shrinkage-thresholding algorithm for linear inverse problems", 2009.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import subband

Picture = NDArray[np.complexfloating[Any, Any]]

#: Each transform, and the weight of its coefficients' magnitudes.
PRIORS = {
    "wavelet": (subband.Dwt("db4", 3, "periodization"), 0.008),
    "contourlet": (subband.Contourlet((3, 3, 2)), 0.008),
    "NSCT": (subband.Nsct((3, 3, 2)), 0.001),
}


def fista(spectrum: Picture, mask: NDArray[np.bool_], plan: subband.Plan, weight: float) -> Picture:
    """Finds coefficients with a small sum of magnitudes, whose image has `spectrum` where `mask` is true."""
    step = 1 / plan.operator("synthesis").norm() ** 2
    estimate = ahead = plan.forward(np.fft.ifft2(spectrum, norm="ortho"))
    pace = 1.0
    for _ in range(60):
        residual = mask * np.fft.fft2(ahead.inverse(), norm="ortho") - spectrum
        latest = ahead - step * plan.inverse_adjoint(np.fft.ifft2(residual, norm="ortho"))
        latest.threshold(step * weight)
        previous, pace = pace, (1 + (1 + 4 * pace**2) ** 0.5) / 2
        ahead, estimate = latest + (previous - 1) / pace * (latest - estimate), latest
    picture: Picture = estimate.inverse()
    return picture


def main() -> dict[str, float]:
    magnitude = subband.read("datasets/camera.png").reshape(256, 2, 256, 2).mean((1, 3)) / 255
    down, across = np.meshgrid(*[np.fft.fftfreq(256)] * 2, indexing="ij")
    # As in MRI, the phase varies slowly, and low frequencies are sampled more densely.
    truth = (magnitude * np.exp(2j * np.fft.fftshift(down + across**2))).astype(np.complex64)
    mask = np.random.default_rng(0).random(truth.shape) < 1 / (1 + (np.hypot(down, across) / 0.19) ** 3)
    spectrum = mask * np.fft.fft2(truth, norm="ortho")

    pictures: dict[str, Picture] = {"zero filling": np.fft.ifft2(spectrum, norm="ortho")}
    for name, (transform, weight) in PRIORS.items():
        pictures[name] = fista(spectrum, mask, subband.Plan(transform, truth.shape), weight)
    psnr = {name: -10 * float(np.log10(np.mean(abs(one - truth) ** 2))) for name, one in pictures.items()}
    print(
        f"From {mask.mean():.0%} of the spectrum:",
        *[f"{name}: {db:.1f} dB" for name, db in psnr.items()],
        sep="\n",
    )
    return psnr


if __name__ == "__main__":
    main()

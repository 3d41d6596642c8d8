"""The default bank's 48 planes by OpenCV, with one DFT shared by all filters, for SIDE."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray
from timing import report

SIGMAS, WINDOW = (1.405430, 1.854435), (32, 32)
# 3.5 deviations of the coarsest filter, as in the preset `fine`.
REACH = 52


def spectrum(scale: int, orientation: int, side: int) -> NDArray[np.float32]:
    size, angle = 2**scale, math.pi * orientation / 6
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1] / size
    along = x * math.cos(angle) + y * math.sin(angle)
    across = y * math.cos(angle) - x * math.sin(angle)
    exponent = -((along / SIGMAS[0]) ** 2 + (across / SIGMAS[1]) ** 2) / 2
    kernel = np.exp(exponent + 0.8j * math.pi * along)
    kernel /= 2 * math.pi * SIGMAS[0] * SIGMAS[1] * size
    bins = np.fft.fft2(kernel, (side, side), norm="forward")
    return np.dstack([bins.real, bins.imag]).astype(np.float32)


def main(side: int) -> None:
    cv2.setNumThreads(1)
    picture = np.random.default_rng(0).uniform(-1, 1, (side, side)).astype(np.float32)
    padded_side = cv2.getOptimalDFTSize(side + 2 * REACH)
    after, kept = padded_side - side - REACH, slice(2 * REACH, 2 * REACH + side)
    spectra = [spectrum(m, n, padded_side) for m in range(4) for n in range(6)]
    features = np.empty((len(spectra), 2, side, side), np.float32)

    def run(_: int) -> None:
        border = cv2.BORDER_REFLECT
        padded = cv2.copyMakeBorder(picture, REACH, after, REACH, after, border)
        bins = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)
        for own, (mean, deviation) in zip(spectra, features):
            response = cv2.idft(cv2.mulSpectrums(bins, own, 0))[kept, kept]
            magnitude = cv2.magnitude(*cv2.split(response))
            cv2.blur(magnitude, WINDOW, mean, borderType=border)
            squares = cv2.blur(magnitude * magnitude, WINDOW, borderType=border)
            cv2.sqrt(cv2.max(squares - mean * mean, 0), deviation)

    report(f"OpenCV {cv2.__version__}", run)

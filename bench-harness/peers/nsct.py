"""The default NSCT's directional trees alone by cuFFT, for ROWS and COLS.

On the torus a band is a product with a real response, so this is the route that competes with
stencils. The responses' values do not change the time, and the pyramid is left out.
"""

import cupy as cp
from timing import report

BANDS, CALLS = (8, 8, 4), 10


def main(rows: int, cols: int) -> None:
    picture = cp.random.rand(rows, cols, dtype=cp.float32)
    responses = [cp.random.rand(n, rows, cols // 2 + 1, dtype=cp.float32) for n in BANDS]

    def run(_: int) -> None:
        for _ in range(CALLS):
            for own in responses:
                bins = cp.fft.rfft2(picture) * own
                cp.fft.irfft2(bins, (rows, cols), norm="forward")
        cp.cuda.Device().synchronize()

    report(f"CuPy {cp.__version__}, trees alone by FFT", run, CALLS)

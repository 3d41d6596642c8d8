"""cuDNN and a CuPy FFT in mode `same`, as CUDA graphs, for SIDE TAPS PICTURES."""

import cupy
import torch
from cupyx.scipy import fft
from timing import report

REPLAYS = 20


def cudnn(pictures: torch.Tensor, kernel: torch.Tensor, exact: torch.Tensor) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    weight = kernel.flip(0, 1)[None, None].contiguous()

    def run() -> list[torch.Tensor]:
        return [torch.conv2d(picture[None, None], weight, padding=len(kernel) // 2) for picture in pictures]

    assert (run()[0][0, 0] - exact).abs().max() < 1e-4
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()

    def replay(_: int) -> None:
        for _ in range(REPLAYS):
            graph.replay()
        torch.cuda.synchronize()

    name = f"cuDNN {torch.backends.cudnn.version()}"
    report(name, replay, REPLAYS * len(pictures))


def cupy_fft(pictures: torch.Tensor, kernel: torch.Tensor, exact: torch.Tensor) -> None:
    """With the kernel's spectrum, the padding and the plans made beforehand."""
    side, reach = pictures.shape[1], len(kernel) // 2
    # Zeros on one side serve both, since the transform wraps.
    size = (fft.next_fast_len(side + reach, True),) * 2
    with cupy.cuda.Stream(non_blocking=True) as stream:
        inputs, padded = cupy.asarray(pictures), cupy.zeros(size, cupy.float32)
        outputs, full = cupy.empty_like(inputs), cupy.empty_like(padded)
        spectrum = fft.rfft2(cupy.asarray(kernel), size, norm="forward")
        bins = cupy.empty_like(spectrum)
        forward = fft.get_fft_plan(padded, size, (0, 1), "R2C")
        inverse = fft.get_fft_plan(bins, size, (0, 1), "C2R")

        def run() -> None:
            for picture, output in zip(inputs, outputs):
                padded[:side, :side] = picture
                forward.fft(padded, bins, cupy.cuda.cufft.CUFFT_FORWARD)
                cupy.multiply(bins, spectrum, out=bins)
                inverse.fft(bins, full, cupy.cuda.cufft.CUFFT_INVERSE)
                output[...] = full[reach : reach + side, reach : reach + side]

        run()
        assert abs(outputs[0] - cupy.asarray(exact)).max() < 1e-4
        stream.begin_capture()
        run()
        graph = stream.end_capture()

        def replay(_: int) -> None:
            for _ in range(REPLAYS):
                graph.launch(stream)
            stream.synchronize()

        report(f"CuPy {cupy.__version__} FFT", replay, REPLAYS * len(pictures))


def main(side: int, taps: int, count: int) -> None:
    torch.manual_seed(0)
    pictures = 2 * torch.rand(count, side, side, device="cuda") - 1
    kernel = (2 * torch.rand(taps, taps, device="cuda") - 1) / taps
    weight = kernel.flip(0, 1)[None, None].double()
    exact = torch.conv2d(pictures[:1, None].double(), weight, padding=taps // 2)[0, 0]
    cudnn(pictures, kernel, exact)
    cupy_fft(pictures, kernel, exact)

"""A DWT of a batch, forward and backward, from PyTorch. Each library is given a gradient for all its outputs."""

import os
from collections.abc import Callable, Sequence
from importlib.metadata import version

import ptwt
import torch
from pytorch_wavelets import DWTForward
from timing import report

import subband.torch

Outputs = Callable[[torch.Tensor], Sequence[torch.Tensor]]


def main(batch: int, side: int, count: int, device: str) -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    batches = [torch.rand(batch, 3, side, side, device=device, requires_grad=True) for _ in range(count)]
    ours, theirs = subband.torch.Dwt("bior4.4", 3, "zero"), DWTForward(3, "bior4.4", "zero").to(device)

    def by_ptwt(x: torch.Tensor) -> list[torch.Tensor]:
        lowpass, *levels = ptwt.wavedec2(x, "bior4.4", mode="zero", level=3)
        return [lowpass, *(band for level in levels for band in level)]

    def by_pytorch_wavelets(x: torch.Tensor) -> list[torch.Tensor]:
        lowpass, levels = theirs(x)
        return [lowpass, *levels]

    def by_subband(x: torch.Tensor) -> list[torch.Tensor]:
        coefficients = ours(x)
        return [coefficients.lowpass, *(coefficients.stack(scale) for scale in range(3))]

    libraries: dict[str, Outputs] = {
        "subband": by_subband,
        "ptwt": by_ptwt,
        "pytorch_wavelets": by_pytorch_wavelets,
    }
    expected = None
    for name, outputs in libraries.items():
        gradients = [band.detach().clone() for band in outputs(batches[0])]
        [found] = torch.autograd.grad(outputs(batches[0]), batches[0], gradients)
        expected = found if expected is None else expected
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4)

        def run(_: int, outputs: Outputs = outputs, gradients: list[torch.Tensor] = gradients) -> None:
            for x in batches:
                torch.autograd.grad(outputs(x), x, gradients)
            getattr(torch, device).synchronize()

        report(f"{name} {version(name) if name != 'subband' else 'from PyTorch'}", run, count)

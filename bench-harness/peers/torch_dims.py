"""ptwt on signals or a volume on the GPU, called eagerly, for RANK COUNT SIDE WAVELET, in three levels."""

from importlib.metadata import version

import ptwt
import torch
from timing import report


def main(rank: int, count: int, side: int, wavelet: str) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    data = 2 * torch.rand((1, count, side, side) if rank == 3 else (count, side), device="cuda") - 1
    transform = ptwt.wavedec3 if rank == 3 else ptwt.wavedec

    def run(_: int) -> None:
        transform(data, wavelet, mode="periodic", level=3)
        torch.cuda.synchronize()

    with torch.no_grad():
        report(f"ptwt {version('ptwt')}, eager", run)

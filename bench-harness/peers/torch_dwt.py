"""ptwt and pytorch_wavelets on the GPU, called eagerly as their users do."""

from collections.abc import Callable
from importlib.metadata import version

import ptwt
import torch
from pytorch_wavelets import DWTForward
from timing import report


def main(side: int, levels: int, count: int) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    pictures = 2 * torch.rand(count, 1, 1, side, side, device="cuda") - 1
    transforms: dict[str, Callable[[torch.Tensor], object]] = {
        "ptwt": lambda x: ptwt.wavedec2(x[0], "bior4.4", mode="periodic", level=levels),
        "pytorch_wavelets": DWTForward(levels, "bior4.4", "periodization").cuda(),
    }
    for name, transform in transforms.items():

        def run(_: int, transform: Callable[[torch.Tensor], object] = transform) -> None:
            for picture in pictures:
                transform(picture)
            torch.cuda.synchronize()

        with torch.no_grad():
            report(f"{name} {version(name)}, eager", run, count)

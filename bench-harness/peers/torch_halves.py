"""Three levels of WAVELET on an image of SIDE, in float32 and in 16 bits."""

import torch
from graphs import report_replays

import subband.torch


def main(wavelet: str, side: int) -> None:
    module = subband.torch.Dwt(wavelet, 3, "periodization")
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        pictures, name = list(torch.rand(2, side, side, device="cuda", dtype=dtype)), str(dtype)[6:]
        report_replays(f"subband, {name}", module, pictures)
        report_replays(f"subband, {name}, inverse", module.inverse, [module(one) for one in pictures])

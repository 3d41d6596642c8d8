"""One level of WAVELET on COUNT maps of SIDE, in 256 channels, beside the grouped convolutions that people write."""

import torch
from graphs import report_replays
from torch.nn.functional import conv2d, conv_transpose2d

import subband.torch
from subband import compat

CHANNELS = 256


def main(wavelet: str, count: int, side: int) -> None:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    maps = list(torch.rand(3, count // CHANNELS, CHANNELS, side, side, device="cuda"))
    filters = torch.tensor(compat.Wavelet(wavelet).filter_bank[2:], device="cuda")
    weights = torch.einsum("ai,bj->baij", filters, filters).flatten(0, 1).repeat(CHANNELS, 1, 1)[:, None]
    padding, ours = filters.shape[1] - 2, subband.torch.Dwt(wavelet, 1, "zero")

    def split(one: torch.Tensor) -> torch.Tensor:
        # An odd side loses its last coefficients, which spares it a copy with more padding.
        return conv2d(one, weights, stride=2, padding=padding, groups=CHANNELS)

    def merge(bands: torch.Tensor) -> torch.Tensor:
        return conv_transpose2d(bands, weights, stride=2, padding=padding, groups=CHANNELS)

    expected = split(maps[0])[:, 3::4]
    torch.testing.assert_close(ours(maps[0])[0, 2][..., : expected.shape[2], : expected.shape[3]], expected)
    last = [one.to(memory_format=torch.channels_last) for one in maps]
    down = subband.torch.DwtDownsample(wavelet)
    report_replays("grouped conv2d", split, maps)
    report_replays("grouped conv2d, channels_last", split, last)
    report_replays("grouped conv_transpose2d", merge, [split(one) for one in maps])
    report_replays("subband", ours, maps)
    report_replays("subband, inverse", ours.inverse, [ours(one) for one in maps])
    report_replays("subband, DwtDownsample", down, maps)
    report_replays("subband, DwtDownsample, channels_last", down, last)

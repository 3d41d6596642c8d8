"""Trains a small denoiser that resamples by wavelets, with a loss over contourlet bands. Run it in a clone."""

import torch
from torch import nn

import subband
from subband.torch import BandLoss, DwtDownsample, DwtUpsample

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIGMA = 25 / 255


def gray(name: str) -> torch.Tensor:
    picture = torch.tensor(subband.read(f"datasets/{name}.png", gray=True), device=DEVICE)
    return picture[None, None].float() / 255


def psnr(found: torch.Tensor, clean: torch.Tensor) -> float:
    return -10 * (found - clean).square().mean().log10().item()


def main() -> tuple[float, float]:
    torch.manual_seed(0)
    # It estimates the noise. Unlike pooling, the downsampling loses nothing.
    network = nn.Sequential(
        DwtDownsample("haar"),
        nn.Conv2d(4, 24, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(24, 24, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(24, 4, 3, padding=1),
        DwtUpsample("haar"),
    ).to(DEVICE)
    loss = BandLoss(subband.Contourlet((3, 2)), weights=(1.0, 0.5), lowpass=0.5)
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)

    patches = gray("astronaut").unfold(2, 32, 8).unfold(3, 32, 8).reshape(-1, 1, 32, 32)
    for _ in range(300):
        clean = patches[torch.randint(len(patches), (32,))]
        noisy = clean + SIGMA * torch.randn_like(clean)
        optimiser.zero_grad()
        loss(noisy - network(noisy - 0.5), clean).backward()
        optimiser.step()

    clean = gray("camera")
    noisy = clean + SIGMA * torch.randn_like(clean)
    before, after = psnr(noisy, clean), psnr(noisy - network(noisy - 0.5), clean)
    print(f"On another picture: {before:.1f} dB with the noise, and {after:.1f} dB without")
    return before, after


if __name__ == "__main__":
    main()

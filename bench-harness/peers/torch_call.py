"""subband's Python package on an image so small that only the cost of the call shows."""

from collections.abc import Callable

import torch
from timing import report

import subband

CALLS = 1000


def main(side: int, device: str) -> None:
    picture = torch.rand(side, side, device=device)
    plan = subband.Plan(subband.Dwt(mode="periodization"), picture.shape)
    out = plan.forward(picture)
    calls: dict[str, Callable[[], object]] = {
        "a plan with out": lambda: plan.forward(picture, out=out),
        "a plan": lambda: plan.forward(picture),
        "one call": lambda: subband.dwt(picture, mode="periodization"),
    }
    for name, call in calls.items():

        def run(_: int, call: Callable[[], object] = call) -> None:
            for _ in range(CALLS):
                call()
            getattr(torch, device).synchronize()

        report(f"subband from PyTorch, {name}", run, CALLS)

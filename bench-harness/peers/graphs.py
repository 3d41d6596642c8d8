"""Times work on the GPU as a CUDA graph, which leaves out the cost of the calls."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from timing import report

_T = TypeVar("_T")
REPLAYS = 8


def report_replays(library: str, call: Callable[[_T], object], inputs: Sequence[_T]) -> None:
    """`inputs` take turns, so that none stays in the cache."""
    graph = torch.cuda.CUDAGraph()
    call(inputs[0])
    with torch.cuda.graph(graph):
        results = [call(one) for one in inputs]

    def run(_: int) -> None:
        for _ in range(REPLAYS):
            graph.replay()
        torch.cuda.synchronize()

    report(library, run, REPLAYS * len(results))

"""Ctrl-C during a native call. Python handles signals only on its main thread, and only between its own steps."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from . import _native

_R = TypeVar("_R")

#: Less work than this, counted in a wavelet transform's coefficients, is over long before a second is.
LONG = 1 << 23


def interruptible(
    call: Callable[[], _R],
    work: int = LONG,
    cancellation: _native.Cancellation | None = None,
    *,
    uses_arrays: bool = True,
) -> _R:
    """Makes a long call on a thread of its own, and waits for it in a way that Ctrl-C can end.

    The interpreter frees its arrays as it exits, so it must first wait for a call that `uses_arrays`.
    """
    if work < LONG or threading.current_thread() is not threading.main_thread():
        return call()
    future: Future[_R] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:  # noqa: BLE001
            future.set_exception(error)

    thread = threading.Thread(target=run, name="subband", daemon=not uses_arrays)
    thread.start()
    try:
        # On Windows, only a wait that ends lets a signal through. An interrupted `join` takes its thread for finished.
        while not future.done():
            wait([future], 0.1)
    except BaseException:
        if cancellation is not None:
            cancellation.cancel()
            wait([future], 0.5)
        raise
    thread.join()
    return future.result()

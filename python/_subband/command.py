"""The `subband` command of the wheel."""

import os
import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def main() -> int:
    """Runs this process's command line, and returns the exit status."""
    # An ordinary import would run the package's `__init__.py` first.
    package = os.path.join(os.path.dirname(os.path.dirname(__file__)), "subband")
    spec = PathFinder.find_spec("subband._native", [package])
    assert spec and spec.loader
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    # The command takes Ctrl-C only if nothing else has it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    status: int = native.command(sys.argv)
    return status

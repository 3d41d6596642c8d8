"""Times the libraries that pip can install: `peers.py TOPIC ARGUMENT...`.

Each topic is a module, so that only its own libraries are needed. `bench-harness peers` runs this,
and stores what it prints beside subband's times.
"""

import sys
from importlib import import_module


def main(topic: str, *arguments: str) -> None:
    import_module(topic).main(*(int(one) if one.isdigit() else one for one in arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])

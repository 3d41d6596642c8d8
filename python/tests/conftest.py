import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import subband

ROOT = Path(__file__).parents[2]
FAULTS = ROOT / "crates/subband-io/tests/faults"
VECTORS = ROOT / "crates/subband-conformance/vectors"


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def host(array):
    return (
        array.detach().cpu().numpy() if hasattr(array, "detach") else getattr(array, "get", lambda: array)()
    )


def assert_close(found, expected, tolerance=1e-10):
    """Bounds the largest error in arrays, or in lists and dictionaries of them that are nested alike."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list | tuple):
        assert (type(found), len(found)) == (type(expected), len(expected))
        for one, other in zip(found, expected):
            assert_close(one, other, tolerance)
        return
    found, expected = host(found), host(expected)
    assert found.shape == np.shape(expected)
    assert np.abs(found - expected).max() <= tolerance * max(1, np.abs(expected).max())


def bands(coefficients):
    return [band for _, band in coefficients.items()]


def unavailable(backend, why):
    if backend in os.environ.get("SUBBAND_REQUIRE", "").split(","):
        pytest.fail(f"{backend} is required, but {why}")
    pytest.skip(f"no {backend}: {why}")


@functools.cache
def offers():
    return subband.devices()


def need(backend):
    offer = next(offer for offer in offers() if offer.name.startswith(backend))
    if not offer.available:
        unavailable(backend, offer.description)
    return offer.name


@pytest.fixture(params=["cpu", "cuda", "wgpu"])
def device(request):
    return need(request.param)


def cuda():
    """PyTorch's name for it."""
    import torch

    need("cuda")
    if not torch.cuda.is_available():
        unavailable("cuda", "PyTorch has none")
    return "cuda"


@pytest.fixture(params=["cpu", "cuda"])
def place(request):
    return cuda() if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def programs():
    if not shutil.which("cargo"):
        unavailable("cargo", "it builds the command")
    build = ["cargo", "build", "--bins", "--examples", "--message-format", "json"]
    lines = subprocess.run(build, cwd=ROOT, check=True, capture_output=True).stdout.splitlines()
    return {
        one["target"]["name"]: one["executable"] for one in map(json.loads, lines) if one.get("executable")
    }


@pytest.fixture
def command(programs, tmp_path, monkeypatch):
    """Runs the command in the test's folder, and returns what it said."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        done = subprocess.run(
            [programs["subband"], *line.split()], capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done.stderr + done.stdout

    return run


@pytest.fixture(scope="session")
def camera():
    return subband.read(ROOT / "datasets/camera.png")


@pytest.fixture(scope="session")
def astronaut():
    return subband.read(ROOT / "datasets/astronaut.png")[:120, 150:290]


LINEAR = [
    subband.Contourlet((3, 0)),
    subband.Contourlet((2,), "5-3", "9-7", "periodic"),
    subband.Nsct((2, 0)),
    subband.Pyramid(2),
    subband.DirectionalBank(2),
    subband.Dwt("bior4.4", 2),
    subband.Dwt("db2", 2, "periodization"),
    subband.Swt("db2", 2),
    subband.Swt("haar", 2, "symmetric"),
    subband.Atrous(2),
]


@pytest.fixture(params=LINEAR, ids=str)
def transform(request):
    return request.param

"""Threads, forks, memory, and what an import brings."""

import os
import pickle
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import assert_close, bands, need, noise

import subband

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs fork and /proc")


def run(script, *arguments):
    """In a new interpreter, where no library's path is given."""
    environment = {key: value for key, value in os.environ.items() if key != "LD_LIBRARY_PATH"}
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=environment, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_threads_give_the_same_results(device):
    images = noise(24, 64, 80).astype(np.float32)

    def work(image):
        return [*bands(subband.contourlet(image, device=device)), subband.denoise(image, device=device)]

    with ThreadPoolExecutor(6) as pool:
        assert_close(list(pool.map(work, images)), list(map(work, images)), 0)


def test_the_gil_is_released():
    plan, image = subband.Plan(subband.Nsct(), (512, 512)), noise(512, 512)
    coefficients, seen = plan.forward(image), set()
    for array in coefficients.arrays:
        array[...] = np.nan
    worker = threading.Thread(target=plan.forward, args=(image,), kwargs={"out": coefficients})
    worker.start()
    while worker.is_alive():
        seen.add(frozenset(bool(np.isnan(array[-1])) for array in coefficients.arrays))
    # Only a thread that runs beside the transform can see it half done.
    assert {True, False} in seen


FORK = """
import os, sys, numpy as np, subband
image = np.random.default_rng(0).random((600, 600), np.float32)
plans = [subband.Plan(subband.Contourlet(), image.shape, device=name) for name in ("cpu", sys.argv[1])]
expected = [plan.forward(image).lowpass for plan in plans][0]
if os.fork() == 0:
    assert (plans[0].forward(image).lowpass == expected).all()
    assert (subband.contourlet(image).lowpass == expected).all()
    for call in (plans[1].forward, lambda image: subband.dwt(image, device=sys.argv[1])):
        try:
            call(image)
            print("works")
        except RuntimeError as error:
            print("refused" if "fork" in str(error) else error)
    del plans
    sys.stdout.flush()
    os._exit(0)
assert os.wait()[1] == 0
plans[1].forward(image)
"""


@on_linux
def test_after_a_fork_the_cpu_works_and_a_gpu_refuses(device):
    assert run(FORK, device).split() == ["works" if device == "cpu" else "refused"] * 2


@on_linux
def test_memory_is_flat_over_many_small_calls():
    image = noise(8, 8)

    def resident_after(calls):
        for _ in range(calls):
            subband.dwt(image, levels=1).inverse()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    before = resident_after(5000)
    assert resident_after(100_000) - before < 1 << 20


def test_pytorch_is_optional():
    script = "import sys, subband, subband.compat; subband.dwt([[1, 2]]); print('torch' in sys.modules)"
    assert run(script) == "False"


@on_linux
def test_nvrtc_is_loaded_from_its_pip_package():
    pytest.importorskip("nvidia")
    script = "import ctypes, subband; subband.devices(); print(open('/proc/self/maps').read())"
    assert re.search(r"nvidia/\w+/lib/libnvrtc\.so", run(script))


@on_linux
@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_the_command_loads_nvidias_packages_only_for_cuda(name, tmp_path):
    pytest.importorskip("nvidia")
    np.save(tmp_path / "in.npy", np.ones((16, 16), np.float32))
    script = "from _subband.command import main; assert main() == 0; print(open('/proc/self/maps').read())"
    maps = run(script, "dwt", tmp_path / "in.npy", "-o", tmp_path / "out.npz", "--device", need(name))
    assert bool(re.search(r"nvidia/\w+/lib/libnvrtc\.so", maps)) == (name == "cuda")


def test_a_device_pickles_by_name():
    assert pickle.loads(pickle.dumps(subband.Device(need("cpu"), threads=1))).name == "cpu"


def test_the_stubs_match_the_module(tmp_path, monkeypatch):
    pytest.importorskip("mypy")
    monkeypatch.chdir(tmp_path)
    subprocess.run(
        [sys.executable, "-m", "mypy.stubtest", "--ignore-missing-stub", "subband._native"], check=True
    )

"""Memory maps, files and interruption."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import subband

MIB = 1 << 20


@pytest.fixture
def mapped(tmp_path):
    picture = np.random.default_rng(1).integers(0, 4000, (5000, 70), np.uint16)
    np.save(tmp_path / "in.npy", picture)
    return np.load(tmp_path / "in.npy", mmap_mode="r")


@pytest.mark.parametrize("order", "CF")
def test_a_map_is_denoised_into_another(mapped, tmp_path, order):
    out = np.memmap(tmp_path / "out", np.float32, "w+", shape=mapped.shape, order=order)
    assert subband.denoise(mapped, memory_limit=3 * MIB, out=out) is out
    assert np.abs(out - subband.denoise(np.array(mapped))).max() < 0.1


def test_coefficients_go_to_a_file_and_back(mapped, tmp_path):
    path, out = tmp_path / "bands.npz", np.memmap(tmp_path / "out", np.float64, "w+", shape=mapped.shape)
    subband.decompose(mapped, subband.Dwt("db2"), memory_limit=MIB // 2, out=path)
    assert np.abs(np.load(path)["s1_d2"] - subband.dwt(mapped, "db2")[1, 2]).max() < 0.01
    subband.reconstruct(path, memory_limit=MIB // 2, out=out)
    assert np.abs(out - mapped).max() < 0.01


def test_an_out_that_would_lose_data_is_refused(mapped, tmp_path):
    again = np.load(tmp_path / "in.npy", mmap_mode="r+")
    for out, cause in [
        (again, "share"),
        (np.empty(mapped.shape, np.uint8), "hold float32"),
        (np.empty((70, 5000), np.float32), "shape"),
        (np.broadcast_to(np.float32(0), mapped.shape), "writable"),
    ]:
        with pytest.raises(ValueError, match=cause):
            subband.denoise(mapped, out=out)


def test_a_limit_that_is_too_low_says_what_is_needed(mapped):
    with pytest.raises(MemoryError, match=r"needs \d+ KiB"):
        subband.denoise(mapped, memory_limit=1000)


@pytest.mark.parametrize("scale", [2.0**-90, 2.0**90])
def test_tiny_and_huge_values_are_denoised_like_ordinary_ones(mapped, scale):
    picture = mapped[:80].astype(np.float32)
    found = subband.denoise(picture * np.float32(scale)) / scale
    assert np.abs(found - subband.denoise(picture)).max() < 1


@pytest.mark.parametrize(
    "transform",
    [
        subband.Dwt("db3", 2),
        subband.Swt("haar", 2),
        subband.Atrous(2),
        subband.Contourlet([2]),
        subband.Nsct([1]),
    ],
    ids=repr,
)
def test_a_block_with_its_halo_gives_what_the_whole_does(transform):
    def smooth(picture):
        bands = subband.decompose(picture, transform)
        bands.threshold(0.5)
        return bands.inverse()

    halo, period = transform.halo(), transform.period()
    assert halo % period == 0
    start, side = halo + period, 2 * halo + 4 * period
    picture = np.random.default_rng(2).normal(size=(side + 2 * start,) * 2)
    block = (slice(start, start + side),) * 2
    error = smooth(picture)[block] - smooth(picture[block])
    assert np.abs(error[halo:-halo, halo:-halo]).max() < 1e-10 < np.abs(error).max()


def test_band_tools_equal_numpy(mapped):
    bands = subband.dwt(np.array(mapped[:64], np.float64), "db2", 2)
    band, numbers = bands[1, 2].copy(), bands.statistics()["s1_d2"]
    assert numbers.mean == pytest.approx(band.mean()) and numbers.deviation == pytest.approx(band.std())
    counts = np.histogram(band.clip(-900, 900), 9, (-900, 900))[0]
    assert bands.histogram((1, 2), (-900, 900), 9).tolist() == counts.tolist()
    from_the_end = (1 - len(bands), 2 - len(bands[1]))
    assert bands.histogram(from_the_end, (-900, 900), 9).tolist() == counts.tolist()
    hard, lowpass = bands.copy(), bands.lowpass.copy()
    hard.threshold([0, [1, 2, 500]], "hard")
    assert np.array_equal(hard[1, 2], band * (abs(band) > 500)) and np.array_equal(hard[0, 1], bands[0, 1])
    bands.threshold(500)
    assert np.allclose(bands[1, 2], np.sign(band) * np.maximum(abs(band) - 500, 0))
    assert np.array_equal(bands.lowpass, lowpass)


@pytest.mark.parametrize(
    "transform", [subband.Atrous(2), subband.Contourlet([2, 1]), subband.Nsct([2])], ids=repr
)
def test_noise_gains_are_those_of_white_noise(transform):
    bands = subband.decompose(np.random.default_rng(3).normal(size=(512, 512)), transform)
    for scale, gains in enumerate(transform.noise_gains()):
        assert [bands[scale, k].std() for k in range(len(gains))] == pytest.approx(gains, rel=0.03)


@pytest.mark.skipif(os.name == "nt", reason="it sends SIGINT")
@pytest.mark.parametrize(
    "call", ["denoise(picture, 'nsct')", "segment(picture)", "fuse([picture, picture.T])"]
)
def test_ctrl_c_stops_a_call_and_leaves_the_package_usable(call):
    script = f"""
import atexit, signal, sys, numpy as np, subband
# A call that outlived the interpreter would read arrays that it has freed.
atexit.register(lambda: print("threads", len(sys._current_frames())))
# A shell's background jobs start with SIGINT ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
picture = np.random.default_rng(0).random((3000, 3000), np.float32)
try:
    print(flush=True)
    subband.{call}
except KeyboardInterrupt:
    print("stopped", subband.denoise(picture[:9, :9]).shape)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        assert (child.stdout.read(), child.wait()) == ("stopped (9, 9)\nthreads 1\n", 0)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2"])
def test_small_integers_give_what_their_floats_do(dtype, device):
    limits = np.iinfo(dtype)
    picture = np.random.default_rng(2).integers(limits.min, limits.max, (3, 301, 77), dtype, endpoint=True)
    for limit in (MIB << 6, MIB // 8):
        found, expected = (
            subband.dwt(one, device=device, memory_limit=limit) for one in (picture, picture.astype("f4"))
        )
        assert all(map(np.array_equal, found.arrays, expected.arrays))

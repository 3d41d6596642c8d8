"""Signals and volumes: against PyWavelets, through files, and denoised."""

import nibabel
import numpy as np
import pytest
import pywt
import tifffile
import torch
from conftest import assert_close, bands, noise
from scipy import ndimage

import subband

pytestmark = pytest.mark.filterwarnings("ignore:.*boundary effects")


def nested(coefficients):
    """As PyWavelets lists them."""
    return [coefficients.lowpass, *(band for scale in coefficients.scales[::-1] for band in scale)]


def listed(levels):
    return [levels[0], *(level[key] for level in levels[1:] for key in sorted(level))]


@pytest.mark.parametrize("dims", [1, 3])
def test_every_wavelet_and_mode_equals_pywavelets(dims):
    random = np.random.default_rng(dims)
    for number, wavelet in enumerate(set(pywt.wavelist(kind="discrete")) - {"dmey"}):
        mode, levels = pywt.Modes.modes[number % 9], 1 + number % 3
        levels = 1 if mode in ("smooth", "antireflect", "reflect") else levels
        data = noise(*random.integers(1, 3, number % 3), *random.integers(5, 14 if dims == 3 else 300, dims))
        found, axes = subband.dwt(data, wavelet, levels, mode=mode, dims=dims), range(-dims, 0)
        assert_close(nested(found), listed(pywt.wavedecn(data, wavelet, mode, levels, axes)))
        assert_close(found.inverse(), data, 1e-6 if mode in ("smooth", "antireflect") else 1e-9)


@pytest.mark.parametrize("dims", [1, 3])
@pytest.mark.parametrize("wavelet", ["haar", "bior2.2"])
def test_the_stationary_transform(dims, wavelet, device):
    data = noise(2, 8, 12, 16).astype(np.float32)
    expected = pywt.swtn(data, wavelet, 2, axes=range(-dims, 0), trim_approx=True)
    assert_close(nested(subband.swt(data, wavelet, 2, dims=dims, device=device)), listed(expected), 1e-5)
    odd = data[:, :5, :7, :9]
    found = subband.swt(odd, wavelet, 2, mode="symmetric", dims=dims, device=device)
    padded = np.pad(odd, [(0, 0)] * (4 - dims) + [(found.margin,) * 2] * dims, "symmetric")
    assert_close(bands(found), bands(subband.swt(padded, wavelet, 2, dims=dims)), 1e-5)
    assert_close(found.inverse(), odd, 1e-5)


@pytest.mark.parametrize("dims", [1, 3])
@pytest.mark.parametrize("mode", [*pywt.Modes.modes, "swt periodic", "swt symmetric"])
def test_adjoints_and_gradients(dims, mode):
    kind = subband.Swt if "swt" in mode else subband.Dwt
    data = noise(2, 7, 6, 9)
    plan = subband.Plan(kind("db3", 2, mode.split()[-1], dims=dims), data.shape)
    other = plan.forward(data).map(lambda band: noise(*band.shape, seed=band.size), lowpass=True)

    def dot(coefficients):
        return sum(np.vdot(a, b) for a, b in zip(bands(coefficients), bands(other)))

    assert dot(plan.forward(data)) == pytest.approx(np.vdot(data, plan.forward_adjoint(other)), rel=1e-11)
    assert dot(plan.inverse_adjoint(data)) == pytest.approx(np.vdot(data, plan.inverse(other)), rel=1e-11)
    tensor = torch.tensor(data, requires_grad=True)
    sum(
        (band * torch.tensor(own)).sum() for band, own in zip(bands(plan.forward(tensor)), bands(other))
    ).backward()
    assert_close(tensor.grad, plan.forward_adjoint(other))


@pytest.mark.parametrize(
    ("dims", "shape"), [(1, (40,)), (1, (2, 5, 40, 3)), (3, (9, 10, 11)), (3, (2, 9, 10, 11, 3))]
)
@pytest.mark.parametrize("ending", ["npz", "mat"])
def test_coefficients_are_edited_saved_and_drawn(dims, shape, ending, tmp_path):
    data, channel_axis = noise(*shape), -1 if shape[-1] == 3 else None
    data.flat[17] = np.nan
    found = subband.dwt(data, "db2", 2, dims=dims, channel_axis=channel_axis)
    found.save(path := tmp_path / f"c.{ending}")
    assert_close(bands(subband.load(path)), bands(found), 0)
    for back in (found.inverse(), subband.load(path).inverse(), subband.reconstruct(path)):
        assert_close(np.nan_to_num(back, nan=9), np.nan_to_num(data, nan=9))
    assert found.draw().std() > 0

    # Each signal or volume has its own statistics, and keeps its own largest.
    own = tuple(range(-dims - (channel_axis is not None), -1 if channel_axis else 0))
    assert_close(found.statistics()["s1_d0"].maximum, found[1, 0].max(own))
    soft = pywt.threshold(found[0, 0], 0.25)
    found.threshold(0.25)
    assert_close(found[0, 0], soft)
    found.keep_largest(5)
    assert (sum((band != 0).sum(own) for band in bands(found)) == 5).all()


def test_a_signals_gaps_are_bridged_from_its_own_samples():
    data = noise(5, 90) + 1e3 * np.arange(5)[:, None] ** 3
    gaps, at = noise(5, 90, seed=1) > 0.2, np.arange(90)
    gaps[0, :9] = gaps[1, -9:] = True
    bridged = [np.interp(at, at[~gap], signal[~gap]) for signal, gap in zip(data, gaps)]
    assert_close(nested(subband.dwt(data, "db2", dims=1, mask=gaps)), pywt.wavedec(bridged, "db2", level=3))
    assert not np.any(subband.dwt(np.full(9, np.nan), dims=1).lowpass)


def test_a_signal_past_a_pictures_longest_side(command):
    data = np.random.default_rng(0).integers(-99, 99, (1 << 25) + 7, np.int16)
    found = subband.dwt(data, "db2", 2, dims=1)
    assert_close(nested(found), pywt.wavedec(data.astype(np.float32), "db2", level=2), 1e-6)
    found.threshold(1e9)
    assert not found[0, 0].any()
    np.save("long.npy", data)
    command("dwt long.npy --dims 1 -o long.npz")
    command("reconstruct long.npz -o back.npy")
    assert_close(np.load("back.npy"), data, 1e-5)
    assert "is no image" in command("denoise long.npy -o no.npy", 1)


def phantom(depth=40, side=64):
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in (depth, side, side)), indexing="ij")
    balls = 90.0 * (x**2 + 1.5 * y**2 + z**2 < 0.7) + 60 * ((x - 0.2) ** 2 + y**2 + (z + 0.1) ** 2 < 0.1)
    return 60 + ndimage.gaussian_filter(balls, 1) + 20 * np.sin(5 * x + 3 * y + 4 * z)


def psnr(found, clean):
    return 10 * np.log10(255**2 / np.nanmean((found - clean) ** 2))


def normal(shape, blur=0):
    own = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal(shape), blur)
    return own / own.std()


@pytest.mark.parametrize("method", ["collaborative", "atrous"])
@pytest.mark.parametrize("sigma", [20, None])
def test_a_volume_gains_over_its_slices(method, sigma):
    clean = phantom()
    noisy = (clean + 20 * normal(clean.shape)).astype(np.float32)
    slices, whole = (subband.denoise(noisy, method, sigma=sigma, dims=dims) for dims in (2, 3))
    assert psnr(whole, clean) > psnr(slices, clean) + 1.5
    assert_close(subband.denoise(torch.tensor(noisy), method, sigma=sigma, dims=3), whole, 1e-6)


def test_missing_slices_make_no_edge():
    ramp = np.add.outer(5.0 * np.arange(12), noise(9, 10))
    holed, filled = ramp.copy(), ramp.copy()
    holed[[0, 4, 5]], filled[0] = np.nan, ramp[1]
    found = subband.dwt(np.stack([holed, holed + 99]), "db2", 1, dims=3)
    assert_close(bands(found), bands(subband.dwt(np.stack([filled, filled + 99]), "db2", 1, dims=3)))


@pytest.mark.parametrize(
    ("axes", "shape"),
    [("ZCYX", (5, 5, 8, 9)), ("TZCYX", (2, 5, 3, 8, 9)), ("TZYX", (3, 4, 8, 9)), ("TZYXS", (2, 4, 8, 9, 3))],
)
@pytest.mark.parametrize("dims", [2, 3])
def test_arrays_have_their_files_axes(axes, shape, dims, command):
    data = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    tifffile.imwrite("in.tif", data, imagej=True, metadata={"axes": axes})
    assert_close(subband.read("in.tif"), data, 0)
    command(f"dwt in.tif --dims {dims} -o command.npz")
    found = subband.load("command.npz")
    channel_axis = -1 if "S" in axes else -3 if "C" in axes else None
    own = subband.dwt(data, dims=dims, channel_axis=channel_axis)
    assert_close(bands(found), bands(own), 1e-6)
    assert_close(subband.reconstruct("command.npz"), data, 1e-5)
    subband.write("written.tif", found.inverse(), like="in.tif")
    found.save("again.npz")
    own.save("python.npz", like="in.tif")
    for name in ("again", "python"):
        command(f"reconstruct {name}.npz -o {name}.tif")
    for name in ("written", "again", "python"):
        with tifffile.TiffFile(f"{name}.tif") as back:
            assert back.series[0].axes == axes, name
            assert_close(back.asarray(), data, 1e-5)
    if shape[0] != shape[1]:
        with pytest.raises(ValueError, match="put them in that order"):
            subband.write("swapped.tif", data.swapaxes(0, 1), like="in.tif")


def test_noise_that_is_correlated_along_the_depth_goes(command):
    clean = phantom()
    noisy = (clean + 15 * normal(clean.shape, (0.8, 0, 0))).astype(np.float32)
    np.save("noisy.npy", noisy)
    correlation = command("denoise noisy.npy --dims 3 -o clean.npy").split("correlated by")[1].split()[0]
    assert float(correlation) == pytest.approx(np.exp(-1 / (4 * 0.8**2)), abs=0.05)
    found = psnr(np.load("clean.npy"), clean)
    assert (
        found
        > max(psnr(subband.denoise(noisy, sigma=15, dims=3), clean), psnr(subband.denoise(noisy), clean)) + 1
    )


def test_holes_flat_volumes_and_shallow_ones():
    clean = phantom(16)
    noisy = (clean + 20 * normal(clean.shape)).astype(np.float32)
    assert_close(subband.denoise(noisy[:3], dims=3), subband.denoise(noisy[:3]), 0)
    assert_close(subband.denoise(np.full((9, 20, 20), 7.5), dims=3), np.full((9, 20, 20), 7.5), 0)
    whole, holes = subband.denoise(noisy, dims=3), np.zeros(noisy.shape, bool)
    holes[:, :, :30] = holes[3] = True
    found = subband.denoise(np.where(holes, np.nan, noisy), dims=3)
    assert (np.isnan(found) == holes).all()
    assert psnr(found, clean) > psnr(whole[~holes], clean[~holes]) - 1.5


def test_a_file_is_cut_into_volumes_by_its_depth(command):
    data = np.stack([[phantom(9, 24) * (1 + time + 2 * channel) for channel in (0, 1)] for time in (0, 1)])
    data = (data + 10 * normal(data.shape)).astype(np.float32)
    data[1, 0, 4, 5, 6] = np.nan
    tifffile.imwrite("cells.tif", data.swapaxes(1, 2), imagej=True, metadata={"axes": "TZCYX"})
    nibabel.save(nibabel.Nifti1Image(data[:, 1].T, np.eye(4)), "head.nii")
    np.save("both.npy", np.asfortranarray(data[:, 0]))
    reads = {
        "cells.tif": lambda path: tifffile.imread(path).swapaxes(1, 2),
        "head.nii": lambda path: nibabel.load(path).get_fdata().T,
        "both.npy": np.load,
    }
    for (name, read), own in zip(reads.items(), (data, data[:, 1], data[:, 0])):
        assert "--dims 3" in command(f"denoise {name} --preset fast -o slices_{name}")
        assert "--dims 3" not in command(f"denoise {name} --dims 3 -o clean_{name}")
        assert_close(np.nan_to_num(read(f"clean_{name}")), np.nan_to_num(subband.denoise(own, dims=3)), 1e-6)
        command(f"dwt {name} --dims 3 --wavelet db2 -o {name}.npz --preview {name}.png")
        expected = subband.dwt(own.reshape(-1, *own.shape[-3:]), "db2", dims=3)
        assert_close(np.load(f"{name}.npz")["s1_d6"], expected[1, 6], 1e-6)
        command(f"reconstruct {name}.npz -o back_{name}")
        assert_close(np.nan_to_num(read(f"back_{name}")), np.nan_to_num(own), 1e-5)


@pytest.mark.parametrize(
    ("job", "limit"),
    [
        ("dwt --wavelet db2", "3M"),
        ("swt --levels 1", "4M"),
        ("denoise --preset fast", "14M"),
        ("denoise --method atrous --levels 2", "20M"),
    ],
)
def test_a_volume_goes_in_slabs(job, limit, command):
    clean = phantom(601, 40)
    np.save("deep.npy", (clean + 20 * normal(clean.shape, (0.6, 0, 0))).astype(np.float32))
    ending = "npy" if "denoise" in job else "npz"
    command(f"{job} deep.npy --dims 3 -o whole.{ending}")
    assert "strips" in command(f"{job} deep.npy --dims 3 --memory-limit {limit} -o slabs.{ending}")
    if ending == "npy":
        assert np.std(np.load("slabs.npy") - np.load("whole.npy")) < 0.002 * 20
        return
    assert_close(bands(subband.load("slabs.npz")), bands(subband.load("whole.npz")), 1e-6)
    assert "strips" in command(f"reconstruct slabs.npz --memory-limit {limit} -o back.npy")
    assert_close(np.load("back.npy"), np.load("deep.npy"), 1e-5)


def test_what_cannot_be_done_is_named():
    picture, volume = noise(20, 20), noise(9, 20, 20)
    for call, cause in [
        (lambda: subband.dwt(picture, dims=3), "is no volume"),
        (lambda: subband.swt(picture, dims=4), "dims must be 1, 2 or 3"),
        (lambda: subband.dwt(noise(9, 9, 9, 3), dims=3), "channels last"),
        (lambda: subband.denoise(volume, dims=1), "2 or 3"),
        (lambda: subband.denoise(volume, "lfad", dims=3), "dims is no setting"),
        (lambda: subband.denoise(volume, "nsct", dims=3), "collaborative or atrous"),
        (lambda: subband.fuse([picture, picture], subband.Dwt(dims=1)), "two dimensions"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()

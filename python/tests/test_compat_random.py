"""Seeded random calls of the drop-in, against the installed PyWavelets."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import pywt
import torch
from conftest import assert_close, noise

from subband import compat

pytestmark = pytest.mark.filterwarnings("ignore:.*(boundary effects|norm=True)")

WAVELETS = ["haar", "db2", "db5", "sym4", "coif1", "bior1.3", "bior2.2", "bior4.4", "rbio3.1"]
TYPES = ["float64", "float32", "float16", "uint8", "int32", "complex64", "complex128"]
SEEDS = pytest.mark.parametrize("seed", range(60))


def mapped(function, nest):
    if isinstance(nest, dict):
        return {key: mapped(function, part) for key, part in nest.items()}
    return (
        type(nest)(mapped(function, part) for part in nest)
        if isinstance(nest, list | tuple)
        else function(nest)
    )


class Draw:
    """An array with some of its axes, and a wavelet and a mode for all of those or for each."""

    def __init__(self, seed, count=None, multiple=1):
        self.random = random = np.random.default_rng(seed)
        count = count or random.integers(1, 4)
        rank = random.integers(count, 5)
        trailing = random.random() < 0.5
        self.axes = tuple(range(-count, 0)) if trailing else tuple(random.permutation(rank)[:count].tolist())
        shape = random.integers(1, 4, rank)
        shape[list(self.axes)] = multiple * random.integers(2, 4 + 40 // count // multiple, count)
        data, dtype = random.uniform(0, 100, (2, *shape)), TYPES[seed % len(TYPES)]
        data = (data[0] + 1j * data[1] if "complex" in dtype else data[0]).astype(dtype)
        self.data = np.asfortranarray(data) if random.random() < 0.3 else data
        self.wavelet, self.mode = (self.setting(choices) for choices in (WAVELETS, pywt.Modes.modes))
        self.tolerance = 3e-4 if dtype in ("float32", "float16", "complex64") else 1e-9

    def setting(self, choices):
        chosen = tuple(self.random.choice(choices, len(self.axes)).tolist())
        return chosen if len(chosen) > 1 and self.random.random() < 0.4 else chosen[0]

    def same(self, name, *arguments, **keywords):
        """Returns PyWavelets' result, changed so that only the right inverse agrees on it."""
        # Ours comes first, since some of PyWavelets' functions change their arguments.
        found = getattr(compat, name)(*arguments, **keywords)
        expected = getattr(pywt, name)(*arguments, **keywords)
        assert mapped(lambda band: band.dtype, found) == mapped(lambda band: band.dtype, expected)
        assert_close(found, expected, self.tolerance)
        return mapped(lambda band: band + np.cos(abs(band)), expected)


@SEEDS
@pytest.mark.parametrize(("ending", "count"), [("", 1), ("2", 2), ("n", None)])
def test_decimated(seed, ending, count):
    draw = Draw(seed, count)
    settings = {
        "wavelet": draw.wavelet,
        "mode": draw.mode,
        **({"axes": draw.axes} if ending else {"axis": draw.axes[0]}),
    }
    bands = draw.same(f"dwt{ending}", draw.data, **settings)
    draw.same(f"idwt{ending}", *([bands] if ending else bands), **settings)
    level = None if "reflect" in str(draw.mode) else seed % 4
    draw.same(
        f"waverec{ending}", draw.same(f"wavedec{ending}", draw.data, level=level, **settings), **settings
    )
    if level != 0 and pywt.dwtn_max_level(draw.data.shape, draw.wavelet, draw.axes):
        draw.same(f"imra{ending}", draw.same(f"mra{ending}", draw.data, transform=f"dwt{ending}", **settings))


@SEEDS
@pytest.mark.parametrize(("ending", "count"), [("", 1), ("2", 2), ("n", None)])
def test_stationary(seed, ending, count):
    draw = Draw(seed, count, 4)
    axes = {"axes": draw.axes} if ending else {"axis": draw.axes[0]}
    start, norm = int(seed % 5 == 0), seed % 3 == 0
    forward = {"level": 2 - start, "start_level": start, "trim_approx": seed % 2 == 0, "norm": norm, **axes}
    bands = draw.same(f"swt{ending}", draw.data, draw.wavelet, **forward)
    # PyWavelets' iswt2 takes only two dimensions.
    if ending != "2" or draw.data.ndim == 2:
        draw.same(f"iswt{ending}", bands, draw.wavelet, norm=norm, **axes)
        draw.same(f"mra{ending}", draw.data, draw.wavelet, 2, **axes)


@SEEDS
def test_packing_and_shapes(seed):
    draw = Draw(seed)
    settings = draw.wavelet, draw.mode, None if "reflect" in str(draw.mode) else seed % 3, draw.axes
    bands, shapes = pywt.wavedecn(draw.data, *settings), compat.wavedecn_shapes(draw.data.shape, *settings)
    assert shapes == pywt.wavedecn_shapes(draw.data.shape, *settings)
    assert compat.wavedecn_size(shapes) == pywt.wavedecn_size(shapes)
    for pack, unpack in (("coeffs_to_array", "array_to_coeffs"), ("ravel_coeffs", "unravel_coeffs")):
        (found, *places), (expected, *theirs) = (
            getattr(one, pack)(bands, axes=draw.axes) for one in (compat, pywt)
        )
        assert_close(found, expected, 0)
        assert places == theirs or len(bands) == 1
        assert_close(getattr(compat, unpack)(found, *places), bands, 0)
    found, expected = (one.fswavedecn(draw.data, *settings) for one in (compat, pywt))
    assert (found.levels, found.detail_keys()) == (expected.levels, expected.detail_keys())
    assert_close([found.coeffs, found.approx], [expected.coeffs, expected.approx], draw.tolerance)
    assert_close(compat.fswaverecn(found), pywt.fswaverecn(expected), draw.tolerance)


@SEEDS
def test_signals_padding_and_thresholds(seed):
    draw = Draw(seed, 1)
    signal, part = noise(20 + seed, seed=seed), "ad"[seed % 2]
    draw.same("downcoef", part, signal, draw.wavelet, draw.mode, 1 + seed % 3)
    draw.same("upcoef", part, signal, draw.wavelet, 1 + seed % 3, seed)
    draw.same("pad", noise(5, 6), draw.random.integers(1, 15, (2, 2)), draw.mode)
    if draw.data.dtype != np.float16:
        data = draw.data - 50.0
        for mode in ("soft", "hard", "garrote", *(() if np.iscomplexobj(data) else ("greater", "less"))):
            draw.same("threshold", data, 20.5, mode, seed % 3)
        draw.same("threshold_firm", np.tile(data.ravel(), 2), 10.5, 30.5)


@pytest.mark.parametrize("kind", ["", "2D", "ND"])
def test_packets(kind):
    data = noise(21, 18)
    found, expected = (getattr(one, f"WaveletPacket{kind}")(data, "db2", "reflect") for one in (compat, pywt))
    for order in [{}] + [{"order": "freq"}] * (kind != "ND"):
        own, theirs = (tree.get_level(2, **order) for tree in (found, expected))
        assert mapped(lambda node: node.path, own) == mapped(lambda node: node.path, theirs)
        assert_close(mapped(lambda node: node.data, own), mapped(lambda node: node.data, theirs))
    first, second = (node.path for node in expected.get_level(2)[1:3])
    for tree in (found, expected):
        tree[first] = 2 * tree[first].data
        del tree[second]
    # PyWavelets fails at the root of an n-dimensional tree.
    top = first[:2] * (kind == "ND")
    assert_close(pickle.loads(pickle.dumps(found))[top].reconstruct(), expected[top].reconstruct())


def test_wavelets_describe_themselves():
    assert compat.wavelist() == pywt.wavelist(kind="discrete")
    facts = "name filter_bank inverse_filter_bank dec_len family_name short_family_name orthogonal biorthogonal symmetry"
    for name in compat.wavelist():
        found, expected = compat.Wavelet(name), pywt.Wavelet(name)
        for fact in [*facts.split(), "vanishing_moments_psi", "vanishing_moments_phi", "number"]:
            assert getattr(found, fact) == getattr(expected, fact), (name, fact)
        assert str(found) == str(expected)
        assert_close(found.wavefun(3), list(expected.wavefun(3)))
        assert compat.central_frequency(name, 4) == pytest.approx(pywt.central_frequency(name, 4))


def test_nan_spreads_and_equal_samples_cancel():
    data = np.full((8, 8, 8), 77.7)
    for axes in ((0,), (1, 2), (0, 1, 2)):
        assert not any(band.any() for band in compat.wavedecn(data, "haar", axes=axes)[-1].values())
    data[2, 3, 4] = np.nan
    for axes in ((0,), (1, 2), (0, 1, 2)):
        found, expected = (one.dwtn(data, "db2", axes=axes) for one in (compat, pywt))
        assert_close(
            mapped(lambda band: 1.0 * np.isnan(band), found),
            mapped(lambda band: 1.0 * np.isnan(band), expected),
            0,
        )


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("axes", [(0,), (2, 0), (1, 2), (0, 1, 2)])
def test_tensors_have_gradients(axes, dtype):
    data = torch.randn(5, 4, 6, dtype=dtype, requires_grad=True, generator=torch.Generator().manual_seed(0))

    def shrunk(library, array):
        packed, places = library.coeffs_to_array(library.wavedecn(array, "db2", "smooth", 1, axes), axes=axes)
        return library.waverecn(
            library.array_to_coeffs(library.threshold(packed, 0.5), places), "db2", "smooth", axes
        )

    assert_close(shrunk(compat, data), shrunk(pywt, data.detach().numpy()))
    assert torch.autograd.gradcheck(lambda array: shrunk(compat, array), [data], fast_mode=True)


def test_other_libraries_run_on_it(tmp_path):
    script = """
import sys
import numpy as np
if sys.argv[1] == "compat":
    from subband import compat
    compat.install()
from skimage.restoration import denoise_wavelet, estimate_sigma
random = np.random.default_rng(0)
volume = np.round(np.linspace(0, 99, 40)[:, None] + random.normal(0, 5, (33, 40, 36))) / 255
volume[:, :20, :20] = 0.7
results = [denoise_wavelet(volume[1]), estimate_sigma(volume[1]), denoise_wavelet(volume), denoise_wavelet(volume[0], wavelet="sym4", mode="hard"), estimate_sigma(volume)]
assert sys.modules["pywt"].__name__.endswith(sys.argv[1])
np.savez(sys.argv[2], *results)
"""
    for name in ("compat", "pywt"):
        subprocess.run([sys.executable, "-c", script, name, os.fspath(tmp_path / name)], check=True)
    assert_close(*(dict(np.load(tmp_path / f"{name}.npz")) for name in ("compat", "pywt")))
    with pytest.raises(RuntimeError, match="already imported"):
        compat.install()

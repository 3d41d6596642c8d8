"""What a user gets without asking for anything."""

import numpy as np
import pytest
import pywt
import scipy.io
import torch
from conftest import assert_close, bands, noise

import subband
import subband.torch
from subband import compat


def test_the_default_variants_are_the_seamless_ones():
    image = noise(32, 48)
    for found in (
        subband.contourlet(image),
        subband.dfb(image),
        subband.torch.Contourlet()(torch.rand(32, 48)),
    ):
        assert found.transform.boundary == "periodic"
    assert subband.nsct(image).transform == subband.Nsct(tree="wedge") == subband.Nsct()
    toolbox = subband.contourlet(image, (3,), boundary="toolbox")
    assert_close(compat.pdfbdec(image, "9-7", "pkva", [3])[1], list(toolbox[0]), 0)
    assert_close(compat.nsctdec(image, [4])[1], list(subband.nsct(image, (4,), tree="toolbox")[0]), 0)


@pytest.mark.parametrize(
    ("transform", "shape", "name"),
    [
        (subband.Contourlet((3,)), (32, 32), "y_periodic"),
        (subband.Contourlet((2,)), (32, 48), "y_periodic"),
        (subband.Contourlet((2, 0)), (32, 32), "y"),
        (subband.Contourlet((3,), directional="9-7"), (32, 32), "y"),
        (subband.Contourlet((3,), boundary="toolbox"), (32, 48), "y"),
        (subband.Contourlet((3,), directional="haar", boundary="toolbox"), (32, 48), "y_haar"),
        (subband.Nsct((4,)), (32, 48), "y_wedge"),
        (subband.Nsct((3,)), (32, 48), "y"),
    ],
    ids=str,
)
def test_only_cells_that_the_toolbox_inverts_are_named_y(transform, shape, name, tmp_path):
    image, path = noise(*shape), tmp_path / "a.mat"
    subband.decompose(image, transform).save(path)
    stored = scipy.io.loadmat(path)
    assert [key for key in stored if key.startswith("y")] == [name]
    # Without its meta, a file under the name y is read as the toolbox would.
    scipy.io.savemat(path, {key: stored[key] for key in (name, "pfilt", "dfilt")})
    assert_close(subband.load(path).inverse(), image, 1e-9)


def test_coefficients_refuse_to_be_iterated_and_name_what_to_use():
    coefficients = subband.dwt(noise(16, 16))
    for attempt in (list, reversed, lambda c: sum((band**2).sum() for band in c)):
        with pytest.raises(TypeError, match=r"items\(\).*scales.*lowpass"):
            attempt(coefficients)
    assert [len(scale) for scale in coefficients.scales] == [3, 3, 3]


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_map_gets_one_band_at_a_time(transform, convert):
    coefficients = subband.decompose(convert(noise(2, 21, 26, 3)), transform, channel_axis=-1)
    mapped = coefficients.map(lambda band: band / band.std(), lowpass=True)
    assert_close(bands(mapped), [band / band.std() for band in bands(coefficients)])


def test_the_stride_of_an_axis_of_size_one_means_nothing():
    batch = torch.rand(4, 32, 32, 1).permute(0, 3, 1, 2)
    assert_close(subband.dwt(batch).inverse(), batch, 1e-5)
    assert np.array_equal(subband.edges(batch), subband.edges(batch.numpy()))
    out = torch.empty(4, 32, 32, 1).permute(0, 3, 1, 2)
    coefficients = subband.dwt(batch)
    assert_close(coefficients.plan.inverse(coefficients, out=out), batch, 1e-5)


@pytest.mark.parametrize("device", ["auto", subband.Device("auto")], ids=["by name", "as a device"])
def test_auto_takes_a_device_that_has_float64(device):
    image = noise(16, 24)
    assert_close(subband.dwt(image, device=device).inverse(), image)
    assert subband.fuse([image, image], "swt", device=device).dtype == np.float64
    assert subband.denoise(image, "atrous", device=device).dtype == np.float64


@pytest.mark.parametrize("wavelet", ["haar", "bior1.3"])
def test_haar_details_are_zero_wherever_pywavelets_has_zeros(wavelet, device):
    blocks = np.kron(np.random.default_rng(0).integers(0, 256, (5, 6)), np.ones((13, 11))).astype("f4")
    found = subband.dwt(blocks, wavelet, 1, device=device)[0]
    for band, expected in zip(found, pywt.dwt2(blocks, wavelet)[1]):
        assert (expected == 0).mean() > 0.5 and not band[expected == 0].any()


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("method", ["lfad", "atrous", "lfad-oracle"])
def test_decibels_are_refused_as_speckle(method, convert):
    image = convert(5 * noise(32, 32) - 17)
    with pytest.raises(ValueError, match="decibels"):
        subband.denoise(image, method, noise="speckle", clean=image if "oracle" in method else None)


def test_an_outlier_in_float32_overflows_nothing(camera, device):
    noisy = (camera[:128, 200:328] + 35 * noise(128, 128)).astype("f4")
    spoilt = noisy.copy()
    spoilt[3, 3] = np.finfo("f4").min
    found, expected = (subband.denoise(one, device=device) for one in (spoilt, noisy))
    assert found[3, 3] == spoilt[3, 3] and np.std((found - expected)[32:]) < 0.1
    assert np.isfinite(subband.edge_points(spoilt, device=device)).all()


def test_a_large_kernel_spreads_an_outlier_no_further_than_it_reaches():
    image, box = noise(300, 300).astype("f4"), np.ones((33, 33)) / 1089
    expected = subband.convolve(image, box)
    image[0, 0] = -1e30
    assert_close(subband.convolve(image, box)[17:], expected[17:], 1e-5)

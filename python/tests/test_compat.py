"""The drop-in functions, live against PyWavelets, and against the toolboxes' vectors."""

import numpy as np
import pytest
import pywt
from conftest import VECTORS, assert_close, noise
from scipy import ndimage

import subband
from subband import compat

pytestmark = pytest.mark.filterwarnings("ignore:.*(border|boundary effects|norm=True)")


def bent(nest):
    """No image has such coefficients, so only the right inverse agrees on them."""
    return type(nest)(map(bent, nest)) if isinstance(nest, list | tuple) else nest * abs(nest) + 0.1


def check_dwt(data, wavelet, mode="symmetric", level=None, axes=(-2, -1), tolerance=1e-9):
    expected = pywt.wavedec2(data, wavelet, mode, level, axes)
    found = compat.wavedec2(data, wavelet, mode, level, axes)
    assert found[0].dtype == expected[0].dtype
    assert_close(found, expected, tolerance)
    expected = bent(expected)
    assert_close(
        compat.waverec2(expected, wavelet, mode, axes),
        pywt.waverec2(expected, wavelet, mode, axes),
        tolerance,
    )


def test_bands_may_come_in_one_array_and_samples_as_objects():
    signal, picture = noise(32), noise(8, 10)
    assert_close(compat.iswt(np.array(pywt.swt(signal, "db2", 3, trim_approx=True)), "db2"), signal)
    low, details = pywt.dwt2(picture, "haar")
    assert_close(compat.idwt2([low, np.array(details)], "haar"), picture)
    assert_close(compat.dwt(signal.astype(object), "db2"), pywt.dwt(signal, "db2"))


def test_every_wavelet():
    for name in pywt.wavelist(kind="discrete"):
        assert name in subband.wavelets() or name == "dmey"
        check_dwt(noise(29, 34), name, level=2)


@pytest.mark.parametrize("mode", pywt.Modes.modes)
@pytest.mark.parametrize("shape", [(32, 48), (37, 21), (2, 3, 19, 3)])
def test_every_mode(mode, shape):
    check_dwt(noise(*shape), "db3", mode, 2)
    check_dwt(noise(*shape), "bior2.2", getattr(pywt.Modes, mode))


def test_other_arguments():
    own = pywt.Wavelet("own", [list(noise(6, seed=seed)) for seed in range(4)])
    for wavelet in (pywt.Wavelet("sym4"), own, ("db2", "db2")):
        check_dwt(noise(30, 41), wavelet, level=2)
    for axes in ((0, 1), (2, 0), (1, 0)):
        check_dwt(noise(20, 27, 12), "db2", axes=axes)
    check_dwt(noise(20, 27), "db2", level=0)
    check_dwt((255 * noise(20, 27) ** 2).astype(np.uint8), "db2")
    check_dwt(noise(20, 27).astype(np.float32), "db2", tolerance=1e-5)
    check_dwt(noise(20, 27) + 1j * noise(20, 27, seed=1), "db2")
    check_dwt(noise(20, 27).tolist(), "haar")


def test_none_stands_for_zeros():
    lowpass, coarse, fine = pywt.wavedec2(noise(32, 48), "db2", level=2)
    for coeffs in (
        [None, coarse, fine],
        [lowpass, (None, coarse[1], None), fine],
        [lowpass, coarse, (None,) * 3],
    ):
        assert_close(compat.waverec2(coeffs, "db2"), pywt.waverec2(coeffs, "db2"))


@pytest.mark.parametrize("wavelet", ["haar", "db3", "bior2.2"])
@pytest.mark.parametrize(
    "options", [{}, {"trim_approx": True}, {"norm": True}, {"start_level": 1}, {"axes": (1, 0)}], ids=str
)
def test_swt(wavelet, options):
    data = noise(16, 24)
    expected = pywt.swt2(data, wavelet, 2, **options)
    assert_close(compat.swt2(data, wavelet, 2, **options), expected)
    back = {key: value for key, value in options.items() if key in ("norm", "axes")}
    assert_close(compat.iswt2(bent(expected), wavelet, **back), pywt.iswt2(bent(expected), wavelet, **back))


def cells(name, counts):
    stored = np.load(VECTORS / name)
    scales = [[stored[f"s{j}_d{k}"] for k in range(count)] for j, count in enumerate(counts)]
    nest = [stored["lowpass"], *(scale if len(scale) > 1 else scale[0] for scale in scales[::-1])]
    return stored["input"].astype(np.float64), nest


def test_the_contourlet_toolbox():
    x, y = cells("ct_97_pkva_530_64x96.npz", [32, 8, 3])
    assert_close(compat.pdfbdec(x, "9-7", "pkva", [0, 3, 5]), y)
    assert_close(compat.pdfbrec(y, "9-7", "pkva"), x, 1e-9)


def test_the_nsct_toolbox():
    x, y = cells("nsct_maxflat_pkva_210_76x76.npz", [4, 2, 1])
    assert_close(compat.nsctdec(x, np.array([0.0, 1, 2]), "pkva", "maxflat"), y)
    assert_close(compat.nsctrec(y, "pkva", "maxflat"), x, 1e-9)


def test_the_halves_of_the_contourlet_toolbox():
    for name, depth in (("pkva6_4_56x40", 4), ("53_5_48x80", 5), ("pkva_2_30x20", 2)):
        stored, filter_name = np.load(VECTORS / f"dfb_{name}.npz"), name.split("_")[0].replace("53", "5-3")
        x, y = stored["input"].astype(np.float64), [stored[f"s0_d{k}"] for k in range(1 << depth)]
        assert_close(compat.dfbdec(x, filter_name, depth), y)
        assert_close(compat.dfbrec(y, filter_name), x, 1e-9)
    for depth in (0, 1, 3):
        assert_close(compat.dfbrec(compat.dfbdec(noise(16, 24), "pkva", depth), "pkva"), noise(16, 24))

    x, (h, g) = noise(12, 20), compat.pfilters("5-3")
    assert_close(h, np.sqrt(2) * np.array([-1, 2, 6, 2, -1]) / 8)
    coarse, spread = ndimage.convolve(x, np.outer(h, h), mode="wrap")[::2, ::2], np.zeros_like(x)
    spread[::2, ::2] = coarse
    detail = x - ndimage.convolve(spread, np.outer(g, g), mode="wrap")
    for filters in ((h, g), ("5-3",)):
        assert_close(compat.lpdec(x, *filters), (coarse, detail))
        assert_close(compat.lprec(coarse, detail, *filters), x)
    with pytest.raises(ValueError, match="pfilters"):
        compat.lpdec(x, g, h)


def test_a_contourlet_as_a_vector():
    y = compat.pdfbdec(noise(32, 48), "9-7", "pkva", [0, 2])
    c, s = compat.pdfb2vec(y)
    assert s[[0, 3, 7]].tolist() == [[1, 1, 8, 12], [2, 3, 8, 12], [3, 4, 16, 24]]
    assert_close(c[96:192], y[1][0].ravel("F"), 0)
    assert_close(compat.vec2pdfb(c, s), y, 0)


def test_misshapen_coefficients_are_named():
    y = compat.pdfbdec(noise(32, 32), "9-7", "pkva", [2, 2])
    y[2][1] = y[2][1][1:]
    with pytest.raises(ValueError, match="band s0_d1 has shape"):
        compat.pdfbrec(y, "9-7", "pkva")
    with pytest.raises(ValueError, match="cH, cV, cD"):
        compat.waverec2([noise(4, 4), noise(4, 4)], "haar")
    with pytest.raises(ValueError, match="one for each of the 2 axes"):
        compat.wavedec2(noise(8, 8), ("haar", "db2", "db3"))

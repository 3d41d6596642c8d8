"""Arrays as users have them, and what is refused."""

import numpy as np
import pytest
from conftest import assert_close, bands, noise

import subband
import subband.compat

BASE = np.random.default_rng(0).integers(0, 100, (2, 24, 36))


def frozen(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    moved = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1).reshape(array.shape)
    moved[...] = array
    return moved


FORMS = {
    "fortran": np.asfortranarray,
    "sliced": lambda array: array[:, ::2, 1::3],
    "flipped": lambda array: array[::-1, ::-1, ::-1],
    "broadcast": lambda array: np.broadcast_to(array[:1, :1], array.shape),
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": frozen,
    "unaligned": unaligned,
    "masked": np.ma.array,
    "plain": lambda array: array,
}
NARROW = ["bool", "uint8", "int8", "uint16", "int16", "float16", "float32"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [*NARROW, "uint32", "int32", "uint64", "int64", "float64", "longdouble"])
def test_every_form_gives_the_same_values(form, dtype):
    array = FORMS[form](BASE.astype(dtype))
    plain = np.array(array, "float32" if dtype in NARROW else "float64", order="C")
    found = subband.contourlet(array, (2, 1))
    assert found.lowpass.dtype == plain.dtype
    assert_close(bands(found), bands(subband.contourlet(plain, (2, 1))), 0)
    assert_close(subband.convolve(array, [[1, 2]]), subband.convolve(plain, [[1, 2]]), 0)
    assert (array == plain).all()


def test_memory_maps_and_lists(tmp_path):
    np.save(tmp_path / "a.npy", BASE.astype(np.float32))
    for array in (np.load(tmp_path / "a.npy", mmap_mode="r"), BASE.tolist()):
        assert_close(subband.dwt(array).inverse(), BASE, 1e-6)


@pytest.mark.parametrize("axis", [0, 1, 2, 3, -1])
def test_channels_stay_on_their_axis(axis):
    planes = noise(2, 3, 20, 28)
    image = np.moveaxis(planes, 1, axis)
    found = subband.nsct(image, (1,), channel_axis=axis)
    assert_close(found[0, 1], np.moveaxis(subband.nsct(planes, (1,))[0, 1], 1, axis), 0)
    assert_close(found.inverse(), image, 1e-9)
    assert_close(
        subband.denoise(image, channel_axis=axis),
        np.moveaxis(subband.denoise(planes, channel_axis=1), 1, axis),
        0,
    )


def with_infinity():
    image = noise(16, 16)
    image[11, 2] = np.inf
    return image


IMAGE = noise(16, 16)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: subband.contourlet(noise(32, 32, 3)), ValueError, "channel_axis=-1"),
        (lambda: subband.denoise(noise(32, 32, 3)), ValueError, "channel_axis=-1"),
        (lambda: subband.dwt(with_infinity()), ValueError, r"inf at \[11, 2\]"),
        (lambda: subband.dwt(IMAGE * 1e300, dtype="float32"), ValueError, "range of float32"),
        (lambda: subband.dwt(noise(16)), ValueError, "rows and columns"),
        (lambda: subband.dwt(noise(0, 16)), ValueError, "empty"),
        (lambda: subband.dwt(noise(0, 16, 16)), ValueError, "empty"),
        (lambda: subband.denoise(IMAGE * 1j), TypeError, "real numbers"),
        (lambda: subband.dwt([["a"]]), TypeError, "real numbers"),
        (lambda: subband.dwt(IMAGE, "db99"), ValueError, "db99"),
        (lambda: subband.dwt(IMAGE, levels=-1), ValueError, "levels"),
        (lambda: subband.dwt(IMAGE, levels=2.5), TypeError, "levels"),
        (lambda: subband.dwt(IMAGE, levels=10**9), ValueError, "1 to 16"),
        (lambda: subband.dwt(IMAGE, dtype=np.int8), ValueError, "float32 or float64"),
        (lambda: subband.dwt(IMAGE, device="tpu"), ValueError, "tpu"),
        (lambda: subband.dwt(IMAGE, device="cuda:99"), RuntimeError, "(?i)cuda"),
        (lambda: subband.contourlet(IMAGE, 3), TypeError, "each scale"),
        (lambda: subband.contourlet(IMAGE, (40,)), ValueError, "depth 40"),
        (lambda: subband.decompose(IMAGE, "dwt"), TypeError, "no transform"),
        (lambda: subband.denoise(IMAGE, "median"), ValueError, "choose from"),
        (lambda: subband.denoise(IMAGE, sigma=-1), ValueError, "sigma"),
        (lambda: subband.denoise(IMAGE, "nsct", steps=3), ValueError, "no setting"),
        (lambda: subband.convolve(IMAGE, [1, 2]), ValueError, "rows and columns"),
        (lambda: subband.convolve(IMAGE, [[np.inf]]), ValueError, "finite"),
        (lambda: subband.fuse([IMAGE, IMAGE[1:]]), ValueError, "15x16"),
        (lambda: subband.denoise(IMAGE, sigma=np.ones(3)), TypeError, "one number"),
        (lambda: subband.dwt(IMAGE).map(lambda group: 1j * group), TypeError, "real numbers"),
        (lambda: subband.dwt(IMAGE)[0, :], TypeError, "a direction is an integer"),
        (lambda: subband.compat.pdfbdec(noise(8, 8, 3), "9-7", "pkva", [2]), ValueError, "colour"),
        (lambda: subband.write("a.png", noise(8, 8, 4)), ValueError, "3 channels"),
        (lambda: subband.superpixels(IMAGE, 0), ValueError, "count"),
        (lambda: subband.load("missing.npz"), FileNotFoundError, "missing.npz"),
        (lambda: subband.read(__file__), OSError, "format is unknown"),
    ],
)
def test_errors_are_ordinary_and_name_the_cause(call, kind, words):
    with pytest.raises(kind, match=words):
        call()

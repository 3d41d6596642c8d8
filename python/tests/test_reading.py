"""What scanners, satellites and microscopes deliver, against the right values and other people's decoders."""

import io
import subprocess
import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
import rasterio
import tifffile
from conftest import FAULTS, noise
from PIL import Image, ImageOps

import subband

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
RIGHT = [
    path
    for path in sorted(FAULTS.iterdir())
    if path.stem.split("_")[0] in ("tiff", "dicom", "jpeg", "webp", "nifti")
]


@pytest.mark.filterwarnings("ignore:.*differ in size or type")
@pytest.mark.parametrize(
    "path", [path for path in RIGHT if path.suffix != ".npy"], ids=lambda path: path.stem
)
def test_the_right_values(path):
    found, right = subband.read(path), np.load(FAULTS / (path.name.split(".")[0] + ".right.npy"))
    if path.stem == "tiff_scale_offset":
        scale, offset = subband.metadata(path)["bands"][0]["scale"]
        found = found * scale + offset
    if path.stem in ("nifti_rescaled", "tiff_ome_series"):
        right = right.reshape(2, -1, 6, 7)
    assert (found.shape, found.dtype) == (right.shape, right.dtype)
    np.testing.assert_allclose(found, right, rtol=1e-12, atol=3 if path.suffix == ".jpg" else 1e-12)


def test_what_other_readers_make_of_odd_tags():
    upright = ImageOps.exif_transpose(Image.open(FAULTS / "exif_after_idat.png"))
    assert np.array_equal(subband.read(FAULTS / "exif_after_idat.png"), upright)
    with rasterio.open(FAULTS / "ycbcr_studio_range.tif") as file:
        by_libtiff = np.moveaxis(file.read()[:3], 0, -1).astype(int)
    assert np.abs(subband.read(FAULTS / "ycbcr_studio_range.tif") - by_libtiff).max() <= 1
    stored = pydicom.dcmread(FAULTS / "private_rescale_wins.dcm").pixel_array
    assert np.array_equal(subband.read(FAULTS / "private_rescale_wins.dcm"), 2.0 * stored - 100)
    with pytest.warns(UserWarning, match=r"2 page\(s\) differ"):
        subband.read(FAULTS / "tiff_unlike_pages.tif")


def encapsulated(path, syntax, frames, image, bits):
    dataset = pydicom.dcmread(FAULTS / "dicom_jpegls.dcm")
    dataset.file_meta.TransferSyntaxUID, dataset.NumberOfFrames = syntax, len(frames)
    dataset.Rows, dataset.Columns = image.shape[:2]
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = (
        (3, "RGB") if image.ndim > 2 else (1, "MONOCHROME2")
    )
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8 * image.itemsize, bits, bits - 1
    dataset.PixelRepresentation = int(image.dtype.kind == "i")
    dataset.PixelData = pydicom.encaps.encapsulate(frames, fragments_per_frame=2)
    dataset.save_as(path)
    return subband.read(path)


def textured(random, dtype, bits):
    """Flat patches, slopes and noise, which take a coder through all its modes."""
    shape = (*random.integers(1, 70, 2), *[3][: random.integers(2)])
    slope = np.indices(shape).sum(0) * random.random() * 2**bits / 64
    image = slope + random.normal(size=shape) * 2.0 ** random.uniform(-2, bits)
    image[random.random(shape[:2]).cumsum(1) % 12 < 6] = random.integers(2**bits)
    return (image.astype(int) % 2**bits - (2 ** (bits - 1) if dtype[0] == "i" else 0)).astype(dtype)


@pytest.mark.parametrize("seed", range(60))
def test_jpeg_ls_equals_charls(seed, tmp_path):
    random = np.random.default_rng(seed)
    dtype, bits = [("u1", 8), ("u2", 16), ("u2", 11)][seed % 3]
    image = textured(random, dtype, bits)
    stream = imagecodecs.jpegls_encode(image, level=int(random.choice([0, 0, 1, 5])))
    found = encapsulated(
        tmp_path / "a.dcm", pydicom.uid.JPEGLSNearLossless, [stream] * 2, image, 8 * image.itemsize
    )
    assert np.array_equal(found[1], imagecodecs.jpegls_decode(stream).reshape(image.shape))


@pytest.mark.parametrize(
    "name", ["SC_rgb_jls_lossy_line", "SC_rgb_jls_lossy_sample", "MR_small_jpeg_ls_lossless"]
)
def test_jpeg_ls_in_each_interleaving(name):
    path = f"{pydicom.__path__[0]}/data/test_files/{name}.dcm"
    stream = next(pydicom.encaps.generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=1))
    assert np.array_equal(subband.read(path), imagecodecs.jpegls_decode(stream))


@pytest.mark.parametrize("seed", range(24))
def test_jpeg_2000_is_lossless(seed, tmp_path):
    dtype, bits = [("u1", 8), ("u2", 16), ("i2", 16), ("u2", 12)][seed % 4]
    image = textured(np.random.default_rng(seed), dtype, bits)
    stream = imagecodecs.jpeg2k_encode(
        image, codecformat=["j2k", "jp2"][seed % 2], bitspersample=bits, planar=False
    )
    found = encapsulated(tmp_path / "a.dcm", pydicom.uid.JPEG2000Lossless, [stream] * 2, image, bits)
    assert np.array_equal(found[1], image)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}], ids=str)
def test_a_jpeg_is_read_if_all_its_samples_are_there(options, astronaut, tmp_path):
    Image.fromarray(astronaut).save(saved := io.BytesIO(), "JPEG", **options)
    whole, path = saved.getvalue(), tmp_path / "a.jpg"
    path.write_bytes(whole)
    right, scan = subband.read(path), whole.rindex(b"\xff\xda")
    for stream in (
        whole[:-2],
        whole + b"trailer\xff\xd8\xff",
        whole[:-2] + bytes(40) + whole[-2:],
        whole[:20] + b"some junk\xff\xff" + whole[20:],
        whole[:scan] + bytes(9) + whole[scan:],
    ):
        path.write_bytes(stream)
        assert np.array_equal(subband.read(path), right)
    for stream in (whole[:scan], whole[: scan + 60], whole[:-40]):
        path.write_bytes(stream)
        with pytest.raises(OSError, match="truncated"):
            subband.read(path)


@pytest.mark.parametrize("interleave", ["pixel", "band"])
@pytest.mark.parametrize(("dtype", "predictor"), [("uint8", 1), ("int16", 2), ("float32", 3), ("float64", 3)])
@pytest.mark.parametrize(
    "cut", [{"tiled": True, "blockxsize": 16, "blockysize": 32}, {"blockysize": 8}], ids=str
)
def test_zstandard_and_sparse_tiffs_equal_gdal(interleave, dtype, predictor, cut, tmp_path):
    options = {"compress": "zstd", "predictor": predictor, "interleave": interleave, "sparse_ok": True, **cut}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 45, 75, 2, dtype=dtype, nodata=7, **options) as file:
        file.write((100 + 80 * noise(2, 30, 45)).astype(dtype), window=((45, 75), (0, 45)))
    with rasterio.open(tmp_path / "a.tif") as file:
        right, found = file.read(masked=True), subband.read(tmp_path / "a.tif")
    assert np.array_equal(found.data, right.data) and np.array_equal(found.mask, right.mask)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "byteorder": ">"}], ids=str)
def test_one_header_may_stand_for_a_stack_that_is_whole(options, tmp_path):
    image, path = (1000 * noise(2, 3, 9, 14) ** 2).astype("u2"), tmp_path / "a.tif"
    tifffile.imwrite(path, image, truncate=True, photometric="minisblack", **options)
    assert np.array_equal(subband.read(path), image)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(OSError, match="lacks some of its 6 pages"):
        subband.read(path)


DAMAGE = """
import pathlib, random, resource, sys, warnings
import subband
warnings.simplefilter("ignore")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
copy = pathlib.Path(sys.argv[1])
for path in sys.argv[2:]:
    whole, draw = pathlib.Path(path).read_bytes(), random.Random(0)
    for _ in range(150):
        data = bytearray(whole)
        at = draw.randrange(min(len(data), 900))
        data[at : at + 2] = draw.choice([b"\\xff\\xff", b"\\x7f\\x7f", b"\\0\\0", draw.randbytes(2)])
        copy.write_bytes(data[: draw.choice([None, None, None, draw.randrange(len(data))])])
        try:
            subband.read(copy)
        except (OSError, MemoryError) as error:
            assert str(copy) in str(error), error
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space")
def test_damage_is_refused_within_a_gibibyte(tmp_path):
    paths = [path for path in FAULTS.iterdir() if path.suffix != ".npy"]
    subprocess.run([sys.executable, "-c", DAMAGE, tmp_path / "damaged", *paths], check=True, timeout=600)

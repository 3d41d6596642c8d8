"""Files, live against pydicom, Pillow, tifffile, SciPy and NumPy."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
import scipy.io
import tifffile
from conftest import assert_close, bands, noise
from PIL import Image

import subband
from subband import compat

DICOM = Path(pydicom.__file__).parent / "data/test_files"
EXACT = [
    *("CT_small", "MR_small", "MR_small_RLE", "MR_small_bigendian", "MR_small_implicit", "MR_small_padded"),
    *("ExplVR_BigEnd", "image_dfl", "examples_overlay", "examples_palette", "examples_rgb_color"),
    *("SC_rgb_rle_2frame", "SC_rgb_rle_16bit_2frame", "SC_rgb_rle_32bit", "SC_rgb_small_odd_big_endian"),
    *("rtdose", "rtdose_expb", "rtdose_rle", "SC_ybr_full_422_uncompressed"),
    *("MR_small_jp2klossless", "examples_jpeg2k", "J2K_pixelrep_mismatch"),
]
LOSSY = [
    "examples_ybr_color",
    *("JPEG2000", "693_J2KI", "SC_rgb_gdcm_KY"),
    "SC_rgb_jpeg",
    "SC_rgb_jpeg_dcmtk",
    "SC_rgb_dcmtk_+eb+cr",
    "SC_rgb_dcmtk_+eb+cy+s2",
    "SC_jpeg_no_color_transform",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", EXACT + LOSSY)
def test_dicom_equals_pydicom(name):
    dataset = pydicom.dcmread(DICOM / f"{name}.dcm")
    expected = pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)
    if "DoseGridScaling" in dataset:
        expected = expected * float(dataset.DoseGridScaling)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        expected = pydicom.pixels.apply_color_lut(expected, dataset)
    found = np.asarray(subband.read(DICOM / f"{name}.dcm"))
    assert found.shape == expected.shape
    assert np.abs(found.astype(float) - expected).max() <= (4 if name in LOSSY else 0)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("JPGExtended", "JPEG Extended"),
        ("MR_truncated", "truncated"),
        ("rtplan", "no pixel data"),
    ],
)
def test_dicom_refusals(name, cause):
    with pytest.raises(OSError, match=cause):
        subband.read(DICOM / f"{name}.dcm")


def test_a_segmented_palette(tmp_path):
    dataset = pydicom.dcmread(DICOM / "examples_palette.dcm")
    for colour, top in (("Red", 65535), ("Green", 30000), ("Blue", 900)):
        del dataset[f"{colour}PaletteColorLookupTableData"]
        segments = np.array([0, 2, 7, 1000, 1, 100, top, 1, 154, 0], "<u2").tobytes()
        dataset.add_new(f"Segmented{colour}PaletteColorLookupTableData", "OW", segments)
    dataset.save_as(tmp_path / "a.dcm")
    expected = pydicom.pixels.apply_color_lut(dataset.pixel_array, dataset)
    assert np.abs(subband.read(tmp_path / "a.dcm").astype(int) - expected).max() <= 1


@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 3), (2, 9, 14), (1, 9, 14, 3), (2, 9, 14, 3)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exact_formats(shape, dtype, tmp_path):
    image = (1000 * noise(*shape)).astype(dtype)
    for name, read in (("a.npy", np.load), ("a.tif", tifffile.imread)):
        subband.write(tmp_path / name, image)
        for found in (read(tmp_path / name), subband.read(tmp_path / name)):
            assert found.dtype == dtype and np.array_equal(found.squeeze(), image.squeeze())


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("a.png", (9, 14), "u1"),
        ("a.png", (9, 14), "u2"),
        ("a.png", (9, 14, 3), "u1"),
        ("a.tif", (9, 14), "f4"),
    ],
)
def test_pillow_reads_what_is_written(name, shape, dtype, tmp_path):
    image = ((255 if dtype == "u1" else 65535) * noise(*shape) ** 2).astype(dtype)
    subband.write(tmp_path / name, image)
    assert np.array_equal(Image.open(tmp_path / name), image)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("planes", ["separate", "contig"])
@pytest.mark.parametrize("cut", [{"tile": (16, 32)}, {"rowsperstrip": 7}], ids=str)
@pytest.mark.parametrize(("photometric", "extra"), [("minisblack", 4), ("rgb", 2)])
def test_tiff_bands_are_a_stack(dtype, planes, cut, photometric, extra, tmp_path):
    image = (200 * noise(5, 21, 45) ** 2).astype(dtype)
    stored = image if planes == "separate" else np.moveaxis(image, 0, -1)
    options = {"photometric": photometric, "planarconfig": planes, "extrasamples": [0] * extra, **cut}
    tifffile.imwrite(tmp_path / "a.tif", stored, compression="zlib", **options)
    assert np.array_equal(subband.read(tmp_path / "a.tif"), image)


def test_what_a_tiff_has_for_display_is_left_out(tmp_path):
    image, path = (200 * noise(21, 45) ** 2).astype("u1"), tmp_path / "a.tif"
    tifffile.imwrite(path, image, imagej=True, colormap=np.outer([0, 257, 0], range(256)).astype("u2"))
    assert np.array_equal(subband.read(path), image)
    with tifffile.TiffWriter(path) as writer:
        writer.write(image[::4, ::4], subfiletype=1)
        writer.write(image)
    assert np.array_equal(subband.read(path), image)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (np.ones((6, 16, 16), "u1"), {"volumetric": True, "tile": (8, 16, 16)}, "volumetric"),
        (np.ones((8, 8), "u1"), {"compression": "lzma"}, "LZMA"),
    ],
)
def test_tiff_refusals(data, options, cause, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", data, **options)
    with pytest.raises(OSError, match=f"a.tif: .*{cause}"):
        subband.read(tmp_path / "a.tif")


def test_an_array_whose_samples_spell_dicm_is_an_array(tmp_path):
    image = np.frombuffer(b"DICM" * 6, "u1").reshape(2, 12)
    np.save(tmp_path / "a.npy", image)
    assert np.array_equal(subband.read(tmp_path / "a.npy"), image)


def test_colour_pages_become_gray_pages(tmp_path):
    pages = noise(2, 9, 14, 3)
    np.save(tmp_path / "a.npy", np.asfortranarray(pages))
    assert_close(subband.read(tmp_path / "a.npy", gray=True), pages @ [0.299, 0.587, 0.114])


def cells(nest):
    row = np.empty((1, len(nest)), object)
    for number, one in enumerate(nest):
        row[0, number] = cells(one) if isinstance(one, list) else one
    return row


def lists(row):
    return [lists(one) if one.dtype == object else one for one in row[0]]


X = noise(32, 48)
TOOLBOXES = {
    "contourlet": (
        subband.Contourlet((3, 0, 1), "5-3", "pkva6", "toolbox"),
        lambda: compat.pdfbdec(X, "5-3", "pkva6", [1, 0, 3]),
    ),
    "thesis": (
        subband.Contourlet((2,), "5-3", "9-7", "toolbox"),
        lambda: compat.pdfbdec(X, "5-3", "9-7", [2]),
    ),
    "nsct": (
        subband.Nsct((2, 0), "pyr", "pkva", "toolbox"),
        lambda: compat.nsctdec(X, [0, 2], "pkva", "pyr"),
    ),
    "one scale": (
        subband.Nsct((2,), "pyr", "pkva", "toolbox"),
        lambda: compat.nsctdec(X, [2], "pkva", "pyr"),
    ),
}


@pytest.mark.parametrize("name", TOOLBOXES)
def test_mat_files_have_the_toolboxes_cells(name, tmp_path):
    (transform, decompose), path = TOOLBOXES[name], tmp_path / "a.mat"
    subband.decompose(X, transform).save(path)
    stored = scipy.io.loadmat(path)
    assert_close(lists(stored["y"]), decompose(), 0)
    assert (stored["pfilt"], stored["dfilt"]) == (transform.pyramid, transform.directional)
    assert stored["nlevs"].tolist() == [list(transform.depths[::-1])]

    scipy.io.savemat(path, {name: stored[name] for name in ("y", "pfilt", "dfilt")})
    assert subband.load(path).transform == transform
    with pytest.raises(OSError, match="own pyramid filter"):
        subband.load(path, pyramid="Burt")

    scipy.io.savemat(path, {"other": {"a": 1}, "coefficients": stored["y"]}, do_compression=True)
    assert_close(
        subband.load(path, pyramid=transform.pyramid, directional=transform.directional).inverse(), X, 1e-9
    )
    with pytest.warns(UserWarning, match="not named"):
        subband.load(path)


def test_every_transform_comes_back_from_a_mat_file(transform, tmp_path):
    coefficients = subband.decompose(noise(21, 26, 3), transform, channel_axis=-1)
    coefficients.save(tmp_path / "a.mat")
    assert_close(bands(subband.load(tmp_path / "a.mat")), bands(coefficients), 0)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda y: y[2].pop(), "band s0_d7 is missing"),
        (lambda y: y[1].__setitem__(1, y[1][1][1:]), r"band s1_d1, y\{2\}\{2\}: its shape is \[7, 12\]"),
        (lambda y: y[1].__setitem__(0, y[1][0] * 1j), "real numbers"),
        (lambda y: y[0].fill(np.nan), "lowpass.*NaN"),
        (lambda y: y.pop(0), "first cell"),
    ],
)
def test_faults_in_cells_are_named(edit, cause, tmp_path):
    y = compat.pdfbdec(X, "9-7", "pkva", [2, 3])
    edit(y)
    scipy.io.savemat(tmp_path / "a.mat", {"y": cells(y), "pfilt": "9-7", "dfilt": "pkva"})
    with pytest.raises(OSError, match=cause):
        subband.load(tmp_path / "a.mat")

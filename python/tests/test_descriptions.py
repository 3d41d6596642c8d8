"""What describes an image comes back with its result, as rasterio, tifffile, nibabel and Pillow see it."""

import gzip
from pathlib import Path
from xml.etree import ElementTree

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from conftest import FAULTS, assert_close, noise
from PIL import Image, ImageCms
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from scipy.spatial.transform import Rotation

import subband

TEXT = '<b> & "µ" &amp; \\u0041 ]]>\nimages=9'
TRANSFORM = Affine(10, 0, 500000, 0, -10, 4000000)
DENOISE = "denoise --method atrous"


def routes(command, source, target):
    """Each way by which an unchanged image can come to `target`."""
    Path("one.txt").write_text("1")
    yield command(f"convolve {source} --kernel one.txt -o {target}")
    yield command(f"convolve {source} --kernel one.txt --memory-limit 40KiB -o {target}")
    for bands in ("bands.npz", "bands.mat"):
        command(f"dwt {source} -o {bands}")
        yield command(f"reconstruct {bands} -o {target}")
    image = subband.read(source)
    yield subband.write(target, image, like=source)
    axes = {"channel_axis": -1} if image.shape[-1] == 3 else {}
    subband.dwt(image, **axes).save("saved.npz", like=source)
    subband.decompose(image, subband.Dwt(), out="streamed.npz", like=source, **axes)
    yield command(f"reconstruct streamed.npz -o {target}")
    loaded = subband.load("saved.npz")
    yield subband.write(target, loaded.inverse(), like=loaded)


def geotiff(path, count=5, dtype="uint16", **options):
    image = (120 + 100 * noise(count, 60, 70)).astype(dtype)
    image[:, :20, :25] = 0
    options = {"crs": "EPSG:32633", "transform": TRANSFORM, "nodata": 0, **options}
    with rasterio.open(path, "w", "GTiff", 70, 60, count, dtype=dtype, **options) as file:
        file.write(image)
        file.descriptions, file.units = [f"{TEXT}{band}" for band in range(count)], ["K"] * count
        file.scales, file.offsets = 1e-4 * np.arange(1, count + 1), [-0.1] * count
        file.update_tags(SENSOR=TEXT)
        file.update_tags(1, wavelength="665", STATISTICS_MEAN="3")
    return image


def place(file):
    return file.crs, file.transform, [point.asdict() for point in file.gcps[0]], file.gcps[1]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"count": 1, "dtype": "float32", "transform": TRANSFORM @ Affine.rotation(20)},
        {"count": 3, "dtype": "uint8"},
        {"count": 4, "dtype": "uint8"},
        {
            "interleave": "band",
            "transform": None,
            "gcps": [GroundControlPoint(n, n * n, 5 + n, 50 - n) for n in range(4)],
        },
    ],
    ids=["bands", "rotated", "rgb", "rgba", "control points"],
)
def test_a_geotiff_comes_back(command, options):
    image = geotiff("in.tif", **options)

    def facts(file):
        bands = file.descriptions, file.units, file.scales, file.offsets, file.colorinterp, file.interleaving
        return place(file), file.nodata, bands, file.tags()["SENSOR"], file.tags(1)["wavelength"]

    for _ in routes(command, "in.tif", "out.tif"):
        with rasterio.open("in.tif") as before, rasterio.open("out.tif") as after:
            assert facts(after) == facts(before) and "STATISTICS_MEAN" not in after.tags(1)
            assert_close(after.read().astype(float), image.astype(float), 1e-5)
            assert np.array_equal(after.read() == 0, image == 0)


@pytest.mark.parametrize(
    ("job", "count"), [("edges", 2), ("superpixels", 1), ("segment --regions 2", 1), ("gabor --scales 2", 48)]
)
def test_measurements_lie_on_the_map_without_the_pictures_scale(command, job, count):
    holes = geotiff("in.tif", 2)[0] == 0
    command(f"{job} in.tif -o out/")
    with rasterio.open("in.tif") as before, rasterio.open("out/in.tif") as after:
        assert (place(after), after.count) == (place(before), count)
        assert (set(after.scales), set(after.offsets), set(after.units)) == ({1}, {0}, {None})
        assert (after.read(masked=True).mask == holes).all()


@pytest.mark.parametrize(("mode", "shift"), [("full", -1), ("valid", 1)])
def test_a_convolution_of_another_size_moves_its_corner(command, mode, shift):
    image = geotiff("in.tif", 1)
    Path("centre.txt").write_text("0 0 0 0 0\n0 0 1 0 0\n0 0 0 0 0")
    command(f"convolve in.tif --kernel centre.txt --mode {mode} -o out.tif")
    with rasterio.open("out.tif") as file:
        assert file.transform == TRANSFORM @ Affine.translation(2 * shift, shift)
        points = [TRANSFORM @ (col + 0.5, row + 0.5) for row, col in [(19, 24), (20, 24), (40, 50)]]
        assert np.ravel(list(file.sample(points))).tolist() == [0, image[0, 20, 24], image[0, 40, 50]]


def test_gdals_own_mask_marks_holes(command, astronaut):
    valid = np.indices(astronaut.shape[:2]).sum(0) > 70
    with rasterio.open(
        "in.tif", "w", "GTiff", 140, 120, 3, "EPSG:32633", TRANSFORM, "uint8", tiled=True
    ) as file:
        file.write(np.moveaxis(astronaut, -1, 0))
        file.write_mask(valid)
    assert np.array_equal(subband.read("in.tif").mask, ~np.dstack([valid] * 3))
    for job in (DENOISE, f"{DENOISE} --gray", "superpixels"):
        command(f"{job} in.tif -o out.tif")
        with rasterio.open("out.tif") as file:
            assert ((file.read_masks() > 0) == valid).all()


def test_what_a_format_cannot_hold_is_named_in_one_note(command):
    geotiff("in.tif", 1)
    [note] = [line for line in command(f"{DENOISE} in.tif -o out.png").splitlines() if "note" in line]
    assert all(word in note for word in ("georeferencing", "names", "scale", "holes"))
    with pytest.warns(UserWarning, match="georeferencing"):
        subband.write("out.npy", subband.read("in.tif"), like="in.tif")
    with pytest.raises(ValueError, match="same rows and columns"):
        subband.write("out.tif", np.zeros((9, 9)), like="in.tif")


def test_a_hyperstack_comes_back(command):
    image = (1000 * noise(2, 3, 2, 20, 24) ** 2).astype("u2")
    tables = [np.outer(colour, range(256)).astype("u1") for colour in ([0, 1, 0], [1, 0, 1])]
    said = {"axes": "TZCYX", "spacing": 0.5, "unit": "\\u00B5m", "finterval": 2.5, "mode": "composite"}
    said |= {"Labels": ["DAPI µ", "<GFP>"] * 6, "LUTs": tables}
    tifffile.imwrite("in.tif", image, imagej=True, resolution=(1 / 0.065, 4), metadata=said)
    for _ in routes(command, "in.tif", "out.tif"):
        with tifffile.TiffFile("out.tif") as file:
            assert (file.series[0].axes, file.pages[0].resolution) == ("TZCYX", (200 / 13, 4))
            assert_close(file.asarray().astype(float), image.astype(float), 1e-5)
            assert all(np.array_equal(file.imagej_metadata[name], said[name]) for name in list(said)[1:])
    command("superpixels in.tif --step 8 -o labels.tif")
    command("fuse in.tif -o sharp.tif")
    command(f"{DENOISE} in.tif -o out.ome.tif")
    for name, axes in [("labels.tif", "TZYX"), ("sharp.tif", "TCYX"), ("out.ome.tif", "TZCYX")]:
        with tifffile.TiffFile(name) as file:
            assert file.series[0].axes == axes
    assert [band["name"] for band in subband.metadata("out.ome.tif")["bands"]] == said["Labels"][:2]
    command("convolve in.tif --kernel one.txt -o out.nii")
    volume = nibabel.load("out.nii")
    assert np.array_equal(volume.get_fdata(), image.transpose(4, 3, 1, 0, 2))
    assert (volume.header.get_xyzt_units(), volume.header.get_zooms()[1:4]) == (
        ("micron", "sec"),
        (0.25, 0.5, 2.5),
    )


@pytest.mark.parametrize(("axes", "shape"), [("TZCYX", (2, 3, 2)), ("CZYX", (2, 3)), ("ZTCYX", (3, 2, 2))])
def test_an_ome_tiff_comes_back(command, axes, shape):
    image = noise(*shape, 20, 24).astype("f4")
    said = {"PhysicalSizeX": 0.1, "PhysicalSizeZ": 300.0, "PhysicalSizeZUnit": "nm", "TimeIncrement": 4.0}
    channels = {"Name": ["DAPI", "a &amp; &lt;b&gt; &quot;µ&quot;"], "Color": [65535, -16776961]}
    tifffile.imwrite("in.tif", image, ome=True, metadata={"axes": axes, "Channel": channels, **said})

    def facts(file):
        pixels = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
        names = [(one.get("Name"), one.get("Color")) for one in pixels.findall("{*}Channel")]
        return file.series[0].axes, [pixels.get(name) for name in said], names

    for _ in routes(command, "in.tif", "out.tif"):
        with tifffile.TiffFile("in.tif") as before, tifffile.TiffFile("out.tif") as after:
            assert facts(after) == facts(before)
            assert_close(after.asarray(), image, 1e-5)


@pytest.mark.parametrize("shape", [(2, 5, 20, 24), (1, 20, 24), (4, 20, 24), (20, 24, 4), (2, 20, 24, 5)])
def test_a_plain_stack_keeps_its_shape(command, shape):
    image = (1000 * noise(*shape) ** 2).astype("u2")
    layout = {"photometric": "minisblack", "planarconfig": "contig"} if shape[-1] == 5 else {}
    if 4 in shape:
        layout = {"photometric": "rgb", "planarconfig": "separate" if shape[0] == 4 else "contig"}
    tifffile.imwrite("in.tif", image, **layout)
    for _ in routes(command, "in.tif", "out.tif"):
        assert_close(tifffile.imread("out.tif").astype(float), image.astype(float), 1e-5)


@pytest.mark.parametrize("name", ["in.nii", "in.nii.gz"])
@pytest.mark.parametrize(
    ("kind", "shape", "order"),
    [
        (nibabel.Nifti1Image, (24, 20, 5), "<"),
        (nibabel.Nifti1Image, (24, 20, 3, 2), ">"),
        (nibabel.Nifti2Image, (24, 20, 2), "<"),
    ],
)
def test_a_nifti_comes_back(command, name, kind, shape, order):
    affine = np.eye(4)
    affine[:3] = np.c_[Rotation.random(random_state=len(shape)).as_matrix() * [-0.5, 0.75, 3], [10, -20, 30]]
    before = kind((3000 * noise(*shape)).astype("i2"), None, kind.header_class(endianness=order), dtype="i2")
    before.set_qform(affine, 1)
    before.set_sform(affine + np.diag([0.125, 0, 0, 0]), 4)
    before.header.set_slope_inter(0.25, -7)
    before.header.set_xyzt_units("mm", "msec")
    before.header["descrip"], before.header["cal_max"], before.header["pixdim"][4] = "T1", 9, 800
    before.to_filename(name)
    before = nibabel.load(name)
    assert np.array_equal(subband.read(name), before.get_fdata().T)
    for _ in routes(command, name, f"out{name[2:]}"):
        after = nibabel.load(f"out{name[2:]}")
        assert_close(after.get_fdata(), before.get_fdata(), 1e-5)
        for form in (nibabel.Nifti1Image.get_qform, nibabel.Nifti1Image.get_sform):
            assert_close(form(after), form(before), 1e-5)
            assert form(after, coded=True)[1] == form(before, coded=True)[1]
        assert_close(np.array(after.header.get_zooms()), np.array(before.header.get_zooms()), 1e-6)
        assert (after.header.get_xyzt_units(), after.header["descrip"], after.header["cal_max"]) == (
            ("mm", "msec"),
            b"T1",
            0,
        )
    for _ in range(2):
        command(f"convolve {name} --kernel one.txt --type int16 -o batch/")
    after = nibabel.load(f"batch/{name}").dataobj
    assert (after.slope, after.inter) == (0.25, -7) and np.array_equal(
        after.get_unscaled(), before.dataobj.get_unscaled()
    )


def test_a_long_gzip_stream_is_one_member(tmp_path):
    image = noise(9, 300, 400).astype("f4")
    subband.write(tmp_path / "a.nii.gz", image)
    assert gzip.decompress((tmp_path / "a.nii.gz").read_bytes())[352:] == image.tobytes()


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize(
    ("source", "target"), [("png", "png"), ("tif", "png"), ("png", "tif"), ("tif", "tif")]
)
def test_a_photograph_keeps_its_alpha_profile_and_resolution(command, astronaut, mode, source, target):
    photo = Image.fromarray(np.dstack([astronaut, astronaut[::-1, :, 0]])).convert(mode)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() if mode == "RGBA" else None
    photo.save(f"in.{source}", icc_profile=profile, dpi=(300, 150))
    for _ in routes(command, f"in.{source}", f"out.{target}"):
        after = Image.open(f"out.{target}")
        assert np.array_equal(after, photo) and after.info.get("icc_profile") == profile
        assert np.allclose(np.array(after.info["dpi"], float), (300, 150), atol=0.05)
    assert "alpha" in command(f"{DENOISE} in.{source} -o out.jpg")
    assert (Image.open("out.jpg").info.get("icc_profile"), Image.open("out.jpg").info["dpi"]) == (
        profile,
        (300, 150),
    )
    command(f"{DENOISE} in.{source} --gray -o gray.png")
    assert "icc_profile" not in Image.open("gray.png").info


def test_a_turned_photograph_is_not_turned_again(command, astronaut):
    photo, exif = Image.fromarray(np.dstack([astronaut, astronaut[::-1, :, 0]])), Image.Exif()
    exif.update({274: 6, 282: 300, 283: 150, 296: 2})
    photo.save("in.png", exif=exif)
    next(routes(command, "in.png", "out.png"))
    after = Image.open("out.png")
    assert np.array_equal(after, np.rot90(photo, -1)) and after.getexif().get(274, 1) == 1
    assert np.allclose(after.info["dpi"], (150, 300), atol=0.05)


@pytest.mark.parametrize("name", ["out.tif", "out.npy", "out.nii"])
@pytest.mark.parametrize(
    "dtype", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
)
def test_a_chosen_type_rounds_clips_and_says_so(command, name, dtype):
    np.save("in.npy", image := 40000 * noise(9, 14) ** 5)
    Path("one.txt").write_text("1")
    said = command(f"convolve in.npy --kernel one.txt --type {dtype} -o {name}")
    readers = {
        "tif": tifffile.imread,
        "npy": np.load,
        "nii": lambda name: np.asarray(nibabel.load(name).dataobj).T,
    }
    found, clipped = readers[name[4:]](name), 0
    if dtype[0] != "f":
        rounded = np.rint(image)
        image = rounded.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        clipped = (image != rounded).sum()
    assert found.dtype == dtype and np.array_equal(found, image.astype(dtype))
    assert f" {clipped} sample(s) clipped" in said if clipped else "clipped" not in said


def test_a_batch_keeps_each_format_that_loses_nothing(command, astronaut):
    Path("in").mkdir()
    for name in ("a.png", "b.jpg", "c.tif", "d.npy", "e.nii.gz"):
        subband.write(f"in/{name}", astronaut)
    Path("in/f.dcm").write_bytes((FAULTS / "ct_padding.dcm").read_bytes())
    for _ in range(2):
        command(f"{DENOISE} in -o out")
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "a.png",
        "b.png",
        "c.tif",
        "d.npy",
        "e.nii.gz",
        "f.dcm",
    ]
    # They may round a half either way.
    assert np.abs(np.subtract(Image.open("out/c.tif"), Image.open("out/a.png"), dtype=int)).mean() < 1e-4
    assert "cannot be float32" in command(f"{DENOISE} in/a.png --type float32 -o a.png", 1)


def test_each_picture_of_an_ome_file_keeps_its_own_description(command):
    wells = [("left", 0.1, ["DAPI", "GFP"], [461.0, 509.0]), (TEXT[:5], 0.4, ["RFP", "Cy5"], [584.0, 670.0])]
    with tifffile.TiffWriter("in.ome.tif") as file:
        for name, size, names, light in wells:
            channels = {"Name": names, "EmissionWavelength": light}
            metadata = {"axes": "CYX", "Name": name.strip("<>& "), "PhysicalSizeX": size, "Channel": channels}
            file.write(noise(2, 40, 50).astype("f4"), metadata=metadata)
    for _ in routes(command, "in.ome.tif", "out.tif"):
        images = tifffile.xml2dict(tifffile.tiffcomment("out.tif"))["OME"]["Image"]
        for image, (name, size, names, light) in zip(images, wells, strict=True):
            assert (image["Name"], image["Pixels"]["PhysicalSizeX"]) == (name.strip("<>& "), size)
            found = [(own["Name"], own["EmissionWavelength"]) for own in image["Pixels"]["Channel"]]
            assert found == list(zip(names, light))
    assert "spacing; names" in command("edges in.ome.tif -o out.nii")
    assert nibabel.load("out.nii").header.get_zooms()[0] == 1


def test_a_scale_outlasts_ome_and_gray(command):
    geotiff("in.tif", 3, photometric="RGB")
    with rasterio.open("in.tif", "r+") as file:
        file.scales = [0.01] * 3
    command(f"{DENOISE} in.tif -o first.ome.tif")
    command(f"{DENOISE} first.ome.tif -o second.tif")
    command(f"{DENOISE} in.tif --gray -o gray.tif")
    with rasterio.open("second.tif") as file, rasterio.open("gray.tif") as gray:
        assert (file.scales, file.descriptions[2], file.tags()["SENSOR"]) == ((0.01,) * 3, f"{TEXT}2", TEXT)
        assert (gray.scales, gray.offsets, gray.units) == ((0.01,), (-0.1,), ("K",))


@pytest.mark.parametrize("bits", [2, 8])
def test_a_palettes_nodata_is_masked_and_no_colour_moves(command, bits):
    indices = np.random.default_rng(0).integers(0, 4, (61, 75)).astype("u1")
    colours = np.array([[255, 255, 255], [0, 0, 0], [0, 0, 0], [255, 0, 128]])
    with rasterio.open(
        "in.tif", "w", "GTiff", 75, 61, 1, "EPSG:32633", TRANSFORM, "uint8", 1, nbits=bits
    ) as file:
        file.write_colormap(1, dict(enumerate(map(tuple, colours))))
        file.write(indices, 1)
    for _ in routes(command, "in.tif", "out.tif"):
        with rasterio.open("out.tif") as file:
            assert ((file.read_masks() > 0) == (indices != 1)).all()
            assert np.array_equal(np.moveaxis(file.read(), 0, -1), colours[indices])
        assert np.array_equal(subband.read("out.tif").mask[..., 0], indices == 1)


def test_alpha_is_framed_as_a_convolution_is(command):
    pixels = (128 + 100 * noise(30, 40, 4)).astype("u1")
    Image.fromarray(pixels).save("in.png")
    np.savetxt("kernel.txt", np.ones((3, 5)) / 15)
    alpha = pixels[..., 3]
    for mode, right in [("valid", alpha[1:-1, 2:-2]), ("full", np.pad(alpha, [(1, 1), (2, 2)], "edge"))]:
        for name in ("out.png", "out.tif"):
            command(f"convolve in.png --kernel kernel.txt --mode {mode} -o {name}")
            assert np.array_equal(np.asarray(Image.open(name))[..., 3], right)


def test_fusing_scenes_that_lie_apart_is_noted(command):
    geotiff("here.tif", 1)
    geotiff("there.tif", 1, crs="EPSG:32610")
    assert "different places" not in command("fuse here.tif here.tif --depths 0 -o out.tif")
    assert "different places" in command("fuse here.tif there.tif --depths 0 -o out.tif")

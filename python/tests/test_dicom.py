"""Series as volumes, and derived images, as pydicom and nibabel see them."""

import shutil
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from conftest import FAULTS, assert_close, noise

import subband

DICOM = Path(pydicom.__file__).parent / "data/test_files"
PATIENT = "Secret^Patient"
ROW, COLUMN, STEP = np.array([0.8, 0.6, 0]), np.array([0, 0, -1.0]), np.array([-1.5, 2.0, 0])


def series(folder, positions=range(5), times=1, step=STEP):
    """Its files are named against their order. It returns the values, as `[times * slices, rows, cols]`."""
    Path(folder).mkdir()
    stored = (1000 + 900 * noise(times * len(positions), 128, 128)).astype("i2")
    for number, pixels in enumerate(stored):
        dataset = pydicom.dcmread(DICOM / "CT_small.dcm")
        dataset.PatientName, dataset.SOPInstanceUID = PATIENT, f"1.2.3.{number}"
        dataset.InstanceNumber = 10 * (number // len(positions)) + 9 - number % len(positions)
        dataset.ImageOrientationPatient, dataset.PixelSpacing = [*ROW, *COLUMN], [0.5, 0.75]
        dataset.ImagePositionPatient = list(
            np.round([10, 20, 30] + positions[number % len(positions)] * step, 3)
        )
        dataset.PixelData = pixels.tobytes()
        dataset.save_as(f"{folder}/IM{number * 7 % len(stored)}")
    return stored - 1024


def values(dataset):
    pixels = pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)
    return pixels.astype(float) * float(dataset.get("DoseGridScaling", 1))


@pytest.mark.parametrize(
    ("times", "step"), [(1, STEP), (2, STEP), (1, STEP + [0, 0, 0.5])], ids=["3-D", "4-D", "tilted"]
)
def test_a_series_is_one_volume_in_its_place(command, times, step):
    right = series("ct", times=times, step=step)
    assert np.array_equal(subband.read("ct"), right.reshape(times, 5, 128, 128).squeeze())
    Path("one.txt").write_text("1")
    for name in ("ct.nii.gz", "ct.nii", "ct.tif"):
        assert "DICOM header" in command(f"convolve ct --kernel one.txt --memory-limit 200KiB -o {name}")
    for name in ("ct.npz", "ct.mat"):
        command(f"dwt ct -o {name}")
    command("reconstruct ct.npz -o back.nii")
    for name in ("ct.nii.gz", "back.nii"):
        volume = nibabel.load(name)
        assert volume.shape == (128, 128, 5, 2)[: 2 + times]
        assert_close(volume.get_fdata().T.reshape(right.shape), right.astype(float), 1e-5)
        in_patient = np.c_[0.75 * ROW, 0.5 * COLUMN, step, [10, 20, 30]]
        assert_close(volume.affine[:3], in_patient * [[-1], [-1], [1]], 1e-6)
        assert volume.header["qform_code"] == (step is STEP)
    with tifffile.TiffFile("ct.tif") as file:
        assert (file.series[0].axes, file.pages[0].resolution) == ("TZYX"[2 - times :], (4 / 3, 2))
        assert file.imagej_metadata["spacing"] == pytest.approx(np.linalg.norm(step))
    for name in ("ct.nii", "ct.tif", "ct.npz", "ct.mat"):
        data = Path(name).read_bytes()
        assert not any(
            text.encode(code) in data
            for text in (PATIENT, "1CT1", "1.3.6.1")
            for code in ("ascii", "utf-16-le")
        )
    assert "straight from DICOM" in command("reconstruct ct.npz -o back.dcm", 1)


def test_what_is_no_volume_is_named(command):
    series("gap", [0, 1, 2, 4, 5])
    assert "not evenly spaced, but from 2.500 to 5.000 mm" in command("edges gap -o a.nii", 1)
    scouts = DICOM / "dicomdirtests/98892001/CT2N"
    assert "differ in their orientation" in command(f"edges {scouts} -o a.nii", 1)
    series("tiles", [0, 1], step=96 * ROW)
    assert "side by side" in command("edges tiles -o a.nii", 1)
    series("two")
    Path("two/other.dcm").write_bytes((DICOM / "MR_small.dcm").read_bytes())
    assert "2 DICOM series" in command("edges two -o a.nii", 1)
    series("cut")
    Path("cut/IM2").write_bytes(Path("cut/IM2").read_bytes()[:-999])
    assert "IM2: the file is truncated" in command("edges cut -o a.nii", 1)
    assert not Path("a.nii").exists()


def test_a_batch_or_a_volume_becomes_one_new_series(command):
    right = series("ct")
    command("denoise ct --method atrous -o clean")
    command("denoise ct --method atrous --sigma 3 -o other")
    subband.write("written/", clean := subband.denoise(subband.read("ct"), "atrous"), like="ct")
    files = {
        name: [pydicom.dcmread(path) for path in Path(name).iterdir()]
        for name in ("ct", "clean", "other", "written")
    }
    assert all(len({one.SeriesInstanceUID for one in own}) == 1 for own in files.values())
    assert len({own[0].SeriesInstanceUID for own in files.values()}) == 4
    assert len({one.SOPInstanceUID for own in files.values() for one in own}) == 4 * len(right)
    for name in ("clean", "written"):
        assert np.abs(subband.read(name) - clean).max() <= 0.501
        assert subband.metadata(name)["sform"] == subband.metadata("ct")["sform"]
    with pytest.raises(OSError, match="replaces no file"):
        subband.write("ct", clean, like="ct")


def test_a_series_is_one_volume_in_three_dimensions(command):
    count = len(series("ct"))
    shutil.copytree("ct", "second")
    clean = subband.denoise(subband.read("ct"), dims=3)
    for _ in range(2):
        command("denoise ct --dims 3 -o clean --residual removed")
    command("denoise ct second --dims 3 -o both")
    for name in ("clean", "both/ct", "both/second"):
        files = [pydicom.dcmread(path) for path in Path(name).iterdir()]
        assert (len(files), len({one.SeriesInstanceUID for one in files})) == (count, 1)
        assert np.abs(subband.read(name) - clean).max() <= 0.501
    Path("mine").mkdir()
    Path("mine/IM1.dcm").write_text("my own")
    assert "did not write" in command("denoise ct --dims 3 -o mine", 1)
    assert len(list(Path("mine").iterdir())) == 1
    command("dwt ct second --dims 3 -o bands")
    assert_close(subband.reconstruct("bands/second.npz"), subband.read("ct"), 1e-5)


OWN = [
    DICOM / f"{name}.dcm"
    for name in ("CT_small", "MR_small_bigendian", "MR_small_implicit", "693_J2KI", "rtdose")
]
OWN += [FAULTS / name for name in ("dicom_modality_lut.dcm", "private_rescale_wins.dcm")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", OWN, ids=lambda path: path.stem)
@pytest.mark.parametrize("taps", ["0.25 0.5 0.25", "-1 3 -1", "0.001 0 -0.001", "900 0 0"])
def test_a_derived_picture_holds_its_values(command, path, taps):
    Path("taps.txt").write_text(taps)
    said = command(f"convolve {path} --kernel taps.txt -o out.dcm")
    command(f"convolve {path} --kernel taps.txt -o out.npy")
    before, after, right = pydicom.dcmread(path), pydicom.dcmread("out.dcm"), subband.read("out.npy")
    assert (
        after.ImageType[0] == "DERIVED" and after.file_meta.MediaStorageSOPInstanceUID == after.SOPInstanceUID
    )
    for name in ("SOPInstanceUID", "SeriesInstanceUID"):
        assert after[name].value.is_valid and after[name].value != before.get(name)
    kept = (
        "PatientName",
        "StudyInstanceUID",
        "FrameOfReferenceUID",
        "ImagePositionPatient",
        "PixelSpacing",
        "SOPClassUID",
    )
    assert [after.get(name) for name in kept] == [before.get(name) for name in kept]
    assert "LargestImagePixelValue" not in after and "clipped" not in said
    step = float(after.get("RescaleSlope", after.get("DoseGridScaling", 1)))
    found, valid = subband.read("out.dcm"), ~np.ma.getmaskarray(subband.read(path))
    assert np.array_equal(~np.ma.getmaskarray(found), valid)
    for read in (values(after), np.asarray(found)):
        assert (
            np.abs(read - right)[valid].max()
            <= (0.51 if valid.all() else 1.01) * step + 1e-6 * np.abs(right[valid]).max()
        )
    assert step <= max(1e-3 * np.ptp(right[valid]), 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "path",
    [
        *(FAULTS / "../variants").glob("[!b]*.dcm"),
        DICOM / "SC_rgb_rle_16bit_2frame.dcm",
        DICOM / "liver_1frame.dcm",
    ],
    ids=lambda path: path.stem,
)
def test_every_kind_of_pixel_comes_back(path, tmp_path):
    subband.write(tmp_path / "a.dcm", (image := subband.read(path)).astype(float), like=path)
    assert_close(subband.read(tmp_path / "a.dcm").astype(float), image.astype(float), 1e-4)
    assert pydicom.dcmread(tmp_path / "a.dcm").pixel_array.shape == image.shape


def test_slices_with_their_own_slopes_keep_them(command):
    series("pet", range(3))
    for name, slope in [("IM0", 0.002), ("IM1", 0.05), ("IM2", 4)]:
        dataset = pydicom.dcmread(f"pet/{name}")
        dataset.RescaleSlope, dataset.RescaleIntercept = slope, 0
        dataset.save_as(f"pet/{name}")
    subband.write("same", subband.read("pet"), like="pet")
    for name in ("IM0", "IM1", "IM2"):
        old, new = pydicom.dcmread(f"pet/{name}"), pydicom.dcmread(f"same/{name}")
        assert new.RescaleSlope == old.RescaleSlope and np.array_equal(new.pixel_array, old.pixel_array)


def test_two_patients_never_share_a_derived_picture(command):
    series("ct", [0])
    other = pydicom.dcmread("ct/IM0")
    other.PatientID = "another"
    other.save_as("other.dcm")
    command("fuse ct/IM0 ct/IM0 --depths 0 -o same.dcm")
    assert "one patient" in command("fuse ct/IM0 other.dcm --depths 0 -o both.dcm", 1)
    assert "different patients" in command("fuse ct/IM0 other.dcm --depths 0 -o both.nii")

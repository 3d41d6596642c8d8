"""Missing samples, and images of many bands."""

import pickle

import numpy as np
import pytest
import scipy.ndimage
import tifffile
from conftest import FAULTS, assert_close, noise

import subband
from subband import compat

RANDOM = np.random.default_rng(0)


def psnr(found, clean):
    return -10 * np.log10(np.mean((found - clean) ** 2) / 255**2)


def framed(image, margin):
    return np.pad(image, margin, constant_values=np.nan)


@pytest.fixture(scope="module")
def clean(camera):
    return camera[100:260, 150:330].astype("f4")


@pytest.mark.parametrize("margin", [7, 64, 300])
@pytest.mark.parametrize(
    "settings",
    [{}, {"method": "atrous"}, {"method": "contourlet", "threshold": "bayes"}, {"noise": "poisson"}],
    ids=str,
)
def test_a_frame_of_holes_hardly_moves_the_estimate_and_leaves_no_halo(clean, margin, settings):
    random = np.random.default_rng(0)
    noisy = (random.poisson(clean) if "noise" in settings else random.normal(clean, 15)).astype("f4")
    # In the widest frame, only 750 of the estimate's blocks lie on the image, which is few for a curve.
    slack = 0.25 if margin == 300 and "noise" in settings else 0.05
    assert subband.noise_level(framed(noisy, margin)) == pytest.approx(subband.noise_level(noisy), rel=slack)
    alone, found = subband.denoise(noisy, **settings), subband.denoise(framed(noisy, margin), **settings)
    assert np.array_equal(np.isnan(found), np.isnan(framed(noisy, margin)))
    found, rim = found[margin:-margin, margin:-margin], np.isnan(framed(noisy[3:-3, 3:-3], 3))
    assert psnr(found, clean) > psnr(alone, clean) - 0.3
    assert psnr(found[rim], clean[rim]) > psnr(alone[rim], clean[rim]) - 2


@pytest.mark.parametrize("margin", [7, 64, 300])
def test_a_frame_of_holes_makes_no_edge(clean, margin):
    alone, found = subband.edges(clean), subband.edges(framed(clean, margin))
    inner = found[margin:-margin, margin:-margin]
    assert inner.sum() == found.sum() and (inner != alone).sum() < 0.04 * alone.sum()
    assert len(subband.edge_points(framed(clean, margin))) == found.sum()


JOBS = [
    subband.denoise,
    lambda image, **rest: subband.denoise(image, "atrous", noise="speckle", **rest),
    lambda image, **rest: subband.convolve(image, np.ones((5, 5)), **rest),
    lambda image, **rest: subband.gabor(image, subband.Gabor(2, 2, (0.2, 0.4)), **rest),
    lambda image, **rest: subband.fuse([image, np.roll(image, 40, 0)], subband.Atrous(2), **rest),
    subband.edges,
    lambda image, **rest: subband.superpixels(image, step=12, **rest),
]


@pytest.mark.parametrize("job", JOBS)
def test_what_is_in_the_holes_counts_for_nothing_on_any_device(clean, device, job):
    mask = scipy.ndimage.uniform_filter(noise(*clean.shape), 9) > 0.06
    image = np.ma.masked_array(clean + 5 * noise(*clean.shape).astype("f4") + 9, mask)
    right = job(image)
    assert np.all(right.mask >= mask) and not right.mask.all()
    for marker in (0, -3e38, np.inf):
        found = job(np.ma.masked_array(image.filled(marker), mask), device=device)
        assert np.array_equal(found.mask, right.mask)
        wrong = np.abs(found.compressed().astype(float) - right.compressed()) > 2e-3 * right.max()
        assert wrong.mean() <= (0.001 if right.dtype == bool else 0)
    assert np.array_equal(job(image.filled(np.nan)), right.data, equal_nan=True)


@pytest.mark.parametrize("job", JOBS[:-1])
def test_strips_have_the_same_holes_and_values(clean, job):
    image = np.tile(clean[:, :60] + 9, (60, 1)) + 5 * noise(9600, 60).astype("f4")
    image[3000:3700, 20:], image[-1, -1] = np.nan, np.nan
    whole, found = job(image), job(image, memory_limit=4 << 20)
    assert np.array_equal(np.isnan(whole), np.isnan(found))
    assert_close(np.nan_to_num(found).astype(float), np.nan_to_num(whole).astype(float), 1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_any_mask_gives_finite_results_and_connected_superpixels(seed):
    random = np.random.default_rng(seed)
    shape = (*random.integers(1, 70, 2), [1, 3, 5][seed % 3])
    mask = random.random(shape if seed % 2 else shape[:2]) < [0.01, 0.5, 0.99, 1][seed % 4]
    image, settings = random.normal(50, 9, shape), {"mask": mask, "channel_axis": -1}
    holes = np.broadcast_to(mask.reshape(*shape[:2], -1), shape)
    for result in (subband.denoise(image, **settings), subband.dwt(image, **settings).inverse()):
        assert np.array_equal(result.mask, holes) and np.isfinite(result.compressed()).all()
    labels = subband.superpixels(image, step=8, **settings).data
    regions = subband.segment(image, 1 + seed % 2 * (image.size > 10), **settings).data.reshape(shape[:2])
    assert np.array_equal(labels < 0, holes.all(-1)) and np.array_equal(regions < 0, holes.all(-1))
    assert all(scipy.ndimage.label(labels == label)[1] == 1 for label in range(labels.max() + 1))


def test_holes_join_no_segment_and_make_none():
    cols = np.indices((192, 192))
    image = np.where(cols[1] < 96, np.sin(0.9 * cols[0]), np.sin(1.2 * cols[1])) + 0.1 * noise(192, 192)
    image[70:130, 20:60] = np.nan
    labels, features = subband.segment(framed(image, 100), 2)[100:-100, 100:-100], subband.gabor(image)
    for side in (labels[:, :76], labels[:, 116:]):
        assert len(set(side.ravel()) - {-1}) == 1
    assert labels[0, 0] != labels[0, -1]
    strongest = features[features[:, 30, 40].argmax()]
    assert strongest[69, 40] == pytest.approx(strongest[30, 40], rel=0.15)


def test_coefficients_carry_their_holes(transform, tmp_path):
    image = noise(21, 26, 3)
    image[3:9, 5:20, 1] = np.nan
    coefficients = subband.decompose(image, transform, channel_axis=-1)
    results = [coefficients.copy().inverse(), pickle.loads(pickle.dumps(coefficients)).inverse()]
    for path in (tmp_path / "a.npz", tmp_path / "a.mat"):
        coefficients.save(path)
        results += [subband.load(path).inverse(), subband.reconstruct(path)]
    for result in results:
        np.testing.assert_allclose(result, image, atol=1e-6)
    assert subband.decompose(noise(21, 26, 3), transform, channel_axis=-1, out=coefficients).mask is None


def test_a_reversible_transform_restores_holes_too(command):
    image = subband.read(FAULTS / "ct_padding.dcm")
    back = subband.decompose(image, subband.ReversibleDwt()).inverse()
    assert np.array_equal(back.filled(-3024), image.data)
    command(f"dwt --reversible {FAULTS}/ct_padding.dcm -o a.npz")
    command("reconstruct a.npz --type input -o a.tif")
    assert (
        np.array_equal(tifffile.imread("a.tif"), image.data)
        and np.load("a.npz")["mask"].sum() == image.mask.sum()
    )


def test_infinity_is_refused_beside_holes_and_bare_bands_take_none():
    image = framed(noise(20, 20), 2)
    with pytest.raises(ValueError, match="not finite"):
        compat.pdfbdec(image, "9-7", "pkva", [1])
    image[9, 9] = np.inf
    for job in (subband.denoise, subband.dwt, subband.segment):
        with pytest.raises(ValueError, match="row 9, column 9 is inf"):
            job(image)


@pytest.mark.parametrize(("name", "deviation"), [("nodata.tif", 5.7), ("ct_padding.dcm", 7.7)])
def test_a_files_own_marker_makes_holes(command, name, deviation):
    image, right = subband.read(FAULTS / name), np.load((FAULTS / name).with_suffix(".right.npy"))
    np.save("bare.npy", image.data)
    for source in (FAULTS / name, f"bare.npy --nodata {image.fill_value}"):
        for job in ("edges", "superpixels --step 12", "denoise"):
            command(f"{job} {source} -o {job[0]}.tif")
        edges, labels, denoised = (tifffile.imread(f"{letter}.tif") for letter in "esd")
        steps = scipy.ndimage.morphological_gradient(np.where(image.mask, np.median(right), right), 5) > 20
        assert (edges > 0).sum() > 250 and steps[edges > 0].all()
        means = scipy.ndimage.mean(right, labels, np.arange(labels.max() + 1))
        assert np.std((right - means[labels])[labels >= 0]) < 1.05 * deviation
        for holes in (np.isnan(edges), labels == -1, denoised == image.fill_value):
            assert np.array_equal(holes, image.mask)


@pytest.mark.parametrize("name", ["nodata.tif", "ct_padding.dcm"])
@pytest.mark.parametrize("output", ["out.nii.gz", "out.npy"])
def test_holes_outlast_a_format_with_no_tag_for_their_marker(command, name, output):
    image = subband.read(FAULTS / name)
    assert "nodata tag" not in command(f"denoise {FAULTS / name} --method atrous -o {output}")
    assert np.array_equal(np.isnan(np.ma.filled(subband.read(output), np.nan)), image.mask)
    subband.write(output, image.astype(np.float32))
    assert np.array_equal(np.isnan(np.ma.filled(subband.read(output), np.nan)), image.mask)
    assert "nodata tag" in command(f"denoise {FAULTS / name} --method atrous --type int16 -o {output}")


def test_labels_come_from_every_band():
    rows, cols = np.indices((96, 96))
    for count in (2, 5, 40):
        bands = RANDOM.normal(size=(count, 96, 96)) * RANDOM.uniform(1, 1000, (count, 1, 1))
        bands[0], bands[-1] = (rows + cols > 101) + 0.02 * noise(96, 96), (rows - cols > 7) * 1e-3
        labels = subband.superpixels(bands, step=16, channel_axis=0)
        for side in (rows + cols > 101, rows - cols > 7):
            share = scipy.ndimage.mean(side, labels, np.arange(labels.max() + 1))
            assert np.abs(side - share[labels]).mean() < 0.01
        bands[:], waves = noise(count, 96, 96), np.sin(0.9 * np.indices((96, 96)))
        for side in (rows < 48, cols < 48):
            bands[-1] = np.where(side, *waves)
            regions = subband.segment(bands, 2, channel_axis=0)
            assert max(np.mean(regions == side), np.mean(regions != side)) > 0.85


def test_fusion_takes_a_files_pages_and_many_bands(command, clean):
    blurred, left = scipy.ndimage.gaussian_filter(clean, 3), np.indices(clean.shape)[1] < 90
    stack = np.stack([np.where(left, clean, blurred), np.where(left, blurred, clean)])
    tifffile.imwrite("stack.tif", stack)
    assert "SSIM" in command("fuse stack.tif -o sharp.tif --scores")
    assert_close(sharp := tifffile.imread("sharp.tif"), subband.fuse(stack, scale="keep"), 1e-5)
    gains = np.arange(1, 6, dtype="f4")[:, None, None]
    for name, page in zip("ab", stack):
        tifffile.imwrite(f"{name}.tif", gains * page, photometric="minisblack", planarconfig="separate")
    command("fuse a.tif b.tif -o bands.tif")
    assert_close(tifffile.imread("bands.tif"), gains * sharp, 1e-3)
    assert_close(subband.fuse([gains * page for page in stack], channel_axis=0), gains * sharp, 1e-3)
    assert "5 bands" in command("fuse a.tif stack.tif -o bands.tif", 1)

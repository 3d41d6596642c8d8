"""Each application, live against SciPy and scikit-image, or against the stored models."""

from dataclasses import astuple

import numpy as np
import pytest
import scipy.signal
import skimage
from conftest import VECTORS, assert_close, noise

import subband


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("mode", "boundary"), [("same", "fill"), ("full", "symm"), ("same", "wrap"), ("valid", "fill")]
)
def test_convolve(mode, boundary, method, device):
    images, kernel = noise(2, 31, 40), noise(4, 7, seed=1)
    expected = np.stack([scipy.signal.convolve2d(image, kernel, mode, boundary) for image in images])
    found = subband.convolve(images, kernel, mode, boundary, method=method, dtype="float32", device=device)
    assert_close(found, expected, 1e-5)


@pytest.mark.parametrize("options", [{}, {"theta": 0.7, "sigma_x": 2, "sigma_y": 3.5, "offset": 0.4}])
def test_gabor_filter(camera, options):
    image = camera[200:260, 200:270] / 255
    assert_close(subband.gabor_filter(image, 0.2, **options), skimage.filters.gabor(image, 0.2, **options))


def test_gabor_features_and_segments():
    stored = np.load(VECTORS / "gabor.npz")
    picture = stored["picture"].astype(np.float64)
    assert subband.gabor(np.stack([picture] * 2)).shape == (2, 48, 45, 61)
    bank = subband.Gabor(2, 3, method="direct")
    magnitudes = subband.gabor(picture, subband.Gabor(2, 3, method="direct", window=None))
    labels = (np.arange(45 * 61).reshape(45, 61) > 1000).astype(np.uint8)
    described = subband.gabor_descriptor(picture, bank, labels)
    assert_close(described[1, 0::2], magnitudes[:, labels == 1].mean(1), 1e-6)
    assert_close(subband.gabor_descriptor(picture, bank)[1::2], magnitudes.std((1, 2)), 1e-6)

    count = int(stored["segments"].max()) + 1
    found = subband.segment(stored["mosaic"], count)
    overlap = skimage.metrics.contingency_table(stored["segments"].astype(int), found).toarray()
    assert overlap.max(1).sum() > 0.98 * found.size


def test_edges_and_atrous_denoising():
    stored = np.load(VECTORS / "model_apps.npz")
    noisy = stored["noisy"].astype(np.float64)
    assert_close(subband.noise_level(noisy), stored["sigma"], 1e-6)
    assert (subband.edges(noisy, 2) == (stored["default_edges_2"] > 0)).all()
    points = stored["points_2"]
    assert_close(subband.edge_points(noisy[0], 2), points[points[:, 0] == 0, 1:], 1e-6)
    assert_close(
        subband.denoise(noisy, "atrous", threshold="bayes", shrink="hard"), stored["bayes_hard"], 1e-6
    )


def test_lfad_and_superpixels(device):
    stored = np.load(VECTORS / "model_lfad.npz")
    noisy, clean, colour = (stored[name].astype(np.float32) for name in ("noisy", "clean", "rgb"))
    where = {"value_range": (0, 255), "device": device}
    assert_close(subband.denoise(noisy, sigma=stored["sigma"][0], **where), stored["plus"], 1e-4)
    assert_close(subband.denoise(noisy, "lfad-oracle", clean=clean, **where), stored["oracle"], 1e-2)
    labels = subband.superpixels(np.moveaxis(colour, 0, -1), step=9, channel_axis=-1, **where)
    assert (labels == stored["slic_rgb_9"]).all()


def test_regions(astronaut):
    labels = subband.superpixels(astronaut, 30, channel_axis=-1)
    assert skimage.measure.label(labels + 1, connectivity=1).max() == labels.max() + 1
    found, expected = (
        subband.regions(labels, astronaut, channel_axis=-1),
        skimage.measure.regionprops(labels + 1, astronaut),
    )
    for column, name in zip(astuple(found), ("area", "centroid", "intensity_mean")):
        assert_close(column, np.array([region[name] for region in expected]))


@pytest.mark.parametrize(
    "method", ["collaborative", "lfad", "lfad-blind", "nsct", "contourlet", "atrous", subband.Nsct((2, 2))]
)
def test_each_denoiser_gains_five_decibels(astronaut, method):
    noisy = astronaut + np.random.default_rng(0).normal(0, 25, astronaut.shape)
    denoised = subband.denoise(noisy, method, channel_axis=-1)
    assert np.mean((denoised - astronaut) ** 2) < 25**2 / 10**0.5


def test_fusion():
    stored = np.load(VECTORS / "model_contourlet_apps.npz")
    sources = list(stored["sources"].astype(np.float64))
    fused = subband.fuse(sources, subband.Nsct((1, 0)))
    assert_close(fused, stored["fused"], 1e-5)
    assert_close(np.array(astuple(subband.fusion_scores(sources, fused))), stored["scores"], 1e-4)


def test_fusion_restores_what_each_picture_lacks(astronaut):
    blurred = scipy.ndimage.gaussian_filter(astronaut.astype(float), (3, 3, 0))
    left = np.arange(astronaut.shape[1])[:, None] < 70
    pair = [np.where(side, astronaut, blurred) for side in (left, ~left)]
    for method in ("nsct", "contourlet", "swt", subband.Dwt("db2", 4)):
        error = subband.fuse(pair, method, channel_axis=-1) - astronaut
        assert error.std() < 0.4 * (pair[0] - astronaut).std()

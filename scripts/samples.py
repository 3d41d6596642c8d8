"""Makes the inputs of the manual's tasks in `samples/`, from public images and simulations.

docs/start.md lists the packages that it needs, and datasets/README.md has the credits.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import rasterio
import tifffile
from matplotlib.cbook import get_sample_data
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from scipy import ndimage
from skimage import data, transform

Array = NDArray[Any]
DATASETS = Path(__file__).parents[1] / "datasets"


def dataset(name: str) -> Array:
    return np.asarray(Image.open(DATASETS / f"{name}.png"))


def microscope_stack(folder: Path, random: np.random.Generator) -> None:
    """Nuclei and filaments under a microscope's blur, with a few photons in each voxel."""
    shape = (24, 224, 224)
    z, y, x = np.indices(shape)
    nuclei, filaments = np.zeros(shape), np.zeros(shape)
    for row, col in np.ndindex(3, 3):
        depth, down, across = random.uniform((9, 24, 24), (15, 50, 50)) + (0, 75 * row, 75 * col)
        tall, wide = random.uniform(15, 25, 2)
        nuclei[((z - depth) / 8) ** 2 + ((y - down) / tall) ** 2 + ((x - across) / wide) ** 2 < 1] = 1
    nuclei *= 1 + 2 * (ndimage.gaussian_filter(random.normal(size=shape), 2.5) > 0.045)
    for _ in range(40):
        turns = random.uniform(0, 7) + random.normal(0, 0.03, 500).cumsum()
        path = random.uniform(0, 224, (2, 1)) + np.cumsum([np.sin(turns), np.cos(turns)], axis=1) / 2
        rows, cols = path[:, ((path >= 0) & (path < 224)).all(axis=0)].astype(int)
        filaments[random.integers(8, 16), rows, cols] = 14
    light = ndimage.gaussian_filter(np.stack([nuclei, filaments], axis=1), (1.5, 0, 1.2, 1.2))
    counts = 100 + 8 * random.poisson(2 + 5 * light) + random.normal(0, 4, light.shape)
    description = {"axes": "ZCYX", "spacing": 0.4, "unit": "um", "mode": "composite"}
    stack = counts.round().astype(np.uint16)
    tifffile.imwrite(folder / "cells.tif", stack, imagej=True, resolution=(5, 5), metadata=description)


def terrain(folder: Path, random: np.random.Generator) -> None:
    """Real heights with noise of 8 m, inside a slanted footprint and around a few voids."""
    model: Any = get_sample_data("jacksboro_fault_dem.npz")
    heights = model["elevation"] + random.normal(0, 8, model["elevation"].shape)
    y, x = np.indices(heights.shape)
    voids = ndimage.gaussian_filter(random.normal(size=heights.shape), 9) > 0.065
    heights[voids | (x + 0.2 * y < 70) | (x + 0.2 * y > 400)] = -9999
    place = rasterio.Affine(model["dx"], 0, model["xmin"], 0, -model["dy"], max(model["ymin"], model["ymax"]))
    size = {"height": heights.shape[0], "width": heights.shape[1], "count": 1, "dtype": "float32"}
    with rasterio.open(
        folder / "terrain.tif", "w", crs="EPSG:4326", transform=place, nodata=-9999, **size
    ) as file:
        file.write(heights.astype(np.float32), 1)


def ct_series(folder: Path, random: np.random.Generator) -> None:
    """A phantom in Hounsfield units, with the noise of filtered back-projection, and padding around it."""
    z, y, x = np.indices((12, 256, 256)) - np.reshape((6, 128, 128), (3, 1, 1, 1))
    units = np.where((y / 88) ** 2 + (x / 116) ** 2 < 1, -90.0, -1000.0)
    for down, across, tall, wide, level in [
        (0, 0, 78, 106, 40),
        (-12, -40, 50, 52, 90),
        (28, 48, 24, 16, 150),
        (52, 0, 16, 16, 600),
        (20, 6, 8, 8, 220),
    ]:
        units[((y - down) / tall) ** 2 + ((x - across) / wide) ** 2 < 1] = level
    for down, across, radius in [(-32, -52, 11), (0, -66, 7), (-20, -18, 5), (10, -38, 4)]:
        units[z**2 + (y - down) ** 2 + (x - across) ** 2 < radius**2] = 60
    series, study, frame = (uid.generate_uid(entropy_srcs=[name]) for name in ("series", "study", "frame"))
    (folder / "ct").mkdir(exist_ok=True)
    for number, clean in enumerate(ndimage.gaussian_filter(units, 0.7)):
        noise = transform.iradon(random.normal(size=(256, 180)), circle=True)
        stored = (clean + 30 * noise / noise[64:192, 64:192].std() + 1024).round().astype(np.int16)
        stored[np.hypot(y[0], x[0]) > 127] = -2000
        file = pydicom.Dataset()
        file.set_pixel_data(stored, "MONOCHROME2", 16)
        file.SOPClassUID, file.Modality, file.PatientName = uid.CTImageStorage, "CT", "Phantom"
        file.SeriesInstanceUID, file.StudyInstanceUID, file.FrameOfReferenceUID = series, study, frame
        file.ImagePositionPatient, file.InstanceNumber = [-192, -192, 1.5 * number], number + 1
        file.ImageOrientationPatient, file.PixelSpacing = [1, 0, 0, 0, 1, 0], [1.5, 1.5]
        file.RescaleSlope, file.RescaleIntercept = 1, -1024
        file.add_new("PixelPaddingValue", "SS", -2000)
        file.save_as(folder / "ct" / f"{number:03}.dcm", enforce_file_format=True)


def focus_stack(folder: Path, random: np.random.Generator) -> None:
    """A slide that lies at a slant, so that each of five pages has one part of it in focus."""
    sharp = data.immunohistochemistry()[:320, :320].astype(float)
    blurs = np.stack([ndimage.gaussian_filter(sharp, (sigma, sigma, 0)) for sigma in np.arange(0, 6, 0.25)])
    y, x = np.indices(sharp.shape[:2])
    pages = [blurs[(23 * abs(x / 320 - focus)).round().astype(int), y, x] for focus in np.linspace(0, 1, 5)]
    stack = (pages + random.normal(0, 1, (5, *sharp.shape))).round().clip(0, 255).astype(np.uint8)
    tifffile.imwrite(folder / "focus.tif", stack, photometric="rgb")


def large_picture(folder: Path, random: np.random.Generator) -> None:
    """8 megapixels of 16 bits, which stand for a file of any size."""
    clean = np.pad(dataset("camera"), ((0, 3584), (0, 1536)), "symmetric")
    noisy = 2000 + 16.0 * clean + random.normal(0, 320, clean.shape)
    tifffile.imwrite(folder / "large.tif", noisy.round().astype(np.uint16), rowsperstrip=64)


def texture_regions() -> Array:
    """Four regions with wavy borders, which the pixels' places alone would not give."""
    y, x = np.indices((384, 384))
    return np.asarray(2 * (y > 192 + 30 * np.sin(x / 61)) + (x > 160 + 40 * np.sin(y / 40)))


def textures(folder: Path, _: np.random.Generator) -> None:
    """Grass beside gravel, and brick beside turned brick."""
    grass, gravel, brick = (dataset(name)[:384, :384] for name in ("grass", "gravel", "brick"))
    Image.fromarray(texture_regions().choose([grass, gravel, brick, brick.T])).save(folder / "textures.png")


def make(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for sample in (microscope_stack, terrain, ct_series, focus_stack, large_picture, textures):
        sample(folder, np.random.default_rng(0))


if __name__ == "__main__":
    make(Path("samples"))

"""Makes every image in `docs/images/`, most of them from what the manual's own commands write.

It needs `pip install '.[test]'`, and takes about a minute.
"""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import manual
import numpy as np
import samples
from matplotlib import colormaps
from matplotlib.colors import LightSource
from PIL import Image, ImageDraw, ImageFont
from samples import Array
from scipy import ndimage

import subband
from subband import compat

Row = dict[str, Array]
Variables = dict[str, Any]
DOCS = manual.ROOT / "docs"
GAP, CAPTION = 8, 26


def window(image: Array, black: float = 0, white: float = 255) -> Array:
    """Bytes to show, with holes in blue."""
    levels = (255 * (np.ma.filled(image.astype(float), np.nan) - black) / (white - black)).clip(0, 255)
    if levels.ndim == 2:
        levels = np.where(np.isnan(levels)[..., None], (70, 110, 170), levels[..., None])
    return np.asarray(levels.round(), np.uint8)


def zoom(image: Array, times: int) -> Array:
    return image.repeat(times, 0).repeat(times, 1)


def save(name: str, *rows: Row) -> None:
    """Lays out panels of bytes under their captions."""
    width = max(sum(panel.shape[1] + GAP for panel in row.values()) for row in rows)
    heights = [CAPTION + max(map(len, row.values())) for row in rows]
    sheet = Image.new("RGB", (width + GAP, sum(heights) + GAP), "white")
    for number, row in enumerate(rows):
        left, top = GAP, sum(heights[:number])
        for caption, panel in row.items():
            ImageDraw.Draw(sheet).text((left, top + 5), caption, "black", ImageFont.load_default(15))
            sheet.paste(Image.fromarray(panel), (left, top + CAPTION))
            left += panel.shape[1] + GAP
    sheet.save(DOCS / "images" / name, optimize=True, quality=92, subsampling=0)


def show(path: str) -> Array:
    image = subband.read(path)
    return window(image, 0, np.iinfo(image.dtype).max)


def make_noisy_photograph() -> None:
    """The noise is correlated between neighbours and grows with the brightness, as a camera's does."""
    clean = samples.dataset("astronaut")[:320, 64:384]
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=clean.shape), (0.5, 0.5, 0))
    noisy = clean + noise / noise.std() * np.sqrt(100 + 2.5 * clean)
    Image.fromarray(window(noisy)).save(samples.DATASETS / "noisy.png", optimize=True)


def start(_: Variables) -> None:
    save("before-after.jpg", {"noisy.png": show("datasets/noisy.png"), "clean.png": show("clean.png")})
    image = samples.dataset("camera").reshape(256, 2, 256, 2).mean((1, 3))

    def alone(start: str) -> Array:
        kept = subband.nsct(image, (2, 0))
        for name, band in kept.items():
            band *= name.startswith(start)
        return np.asarray(kept.inverse())

    scales = {
        "an image": window(image),
        "= its lowpass": window(alone("lowpass")),
        "+ a coarse scale": window(alone("s1"), -40, 40),
        "+ a fine scale": window(alone("s0"), -40, 40),
    }
    directions = {f"the fine scale's direction {k}": window(alone(f"s0_d{k}"), -20, 20) for k in range(4)}
    save("subbands.jpg", scales, directions)
    save("bands.jpg", {"bands.png": show("bands.png")})
    part = np.s_[60:380, 140:460]
    before, after = show("datasets/camera.png")[part], show("approximation.png")[part]
    save("approximation.jpg", {"camera.png": before, "approximation.png": after})


def photograph(_: Variables) -> None:
    names = ("datasets/noisy.png", "clean.png", "removed.png")
    save("photograph.jpg", {Path(name).name: show(name) for name in names})


def microscope(_: Variables) -> None:
    def composite(path: str) -> Array:
        nuclei, filaments = subband.read(path)[12]
        return zoom(window(np.dstack([nuclei, filaments, nuclei])[:160, :160], 110, 215), 2)

    row = {
        "slice 12 of cells.tif": composite("samples/cells.tif"),
        "denoised slice by slice": composite("cells-slices.tif"),
        "denoised with --dims 3": composite("cells-clean.tif"),
    }
    save("microscope.jpg", row)


def geotiff(_: Variables) -> None:
    def relief(path: str) -> Array:
        heights = subband.read(path)
        shade = LightSource().hillshade(heights.filled(np.nan), dx=75, dy=93)
        return window(np.ma.masked_invalid(shade), 0.3, 1)

    row = {"terrain.tif": relief("samples/terrain.tif"), "terrain-clean.tif": relief("terrain-clean.tif")}
    save("geotiff.jpg", {name: zoom(panel[60:280, 40:260], 2) for name, panel in row.items()})


def ct(_: Variables) -> None:
    noisy, clean = subband.read("samples/ct")[6], subband.read("ct-clean")[6]
    row = {
        "a slice, from -60 to 190 HU": window(noisy, -60, 190),
        "denoised": window(clean, -60, 190),
        "what was removed": window(subband.read("ct-removed/ct.nii.gz")[6], -125, 125),
    }
    save("ct.jpg", row)


def focus(_: Variables) -> None:
    pages = subband.read("samples/focus.tif")
    row = {"the first page": window(pages[0]), "the last": window(pages[-1]), "sharp.png": show("sharp.png")}
    save("focus.jpg", row)


def memory(_: Variables) -> None:
    noisy, clean = subband.read("samples/large.tif"), subband.read("large-clean.tif")
    part = np.s_[2120:2440, 1160:1480]
    row = {
        "large.tif": window(noisy[:4080, :2040].reshape(340, 12, 170, 12).mean((1, 3))[:320], 2000, 6080),
        "a part of it": window(noisy[part], 2000, 6080),
        "that part, denoised in strips": window(clean[part], 2000, 6080),
    }
    save("memory.jpg", row)


def moving(variables: Variables) -> None:
    def mosaic(bands: Any) -> Array:
        return window(np.abs(compat.coeffs_to_array(bands)[0][:281, :281]) ** 0.5, 0, 16)

    save("moving.jpg", {"PyWavelets": mosaic(variables["theirs"]), "subband": mosaic(variables["ours"])})


def network(variables: Variables) -> None:
    names = {"an image that it has not seen": "noisy", "the network's result": "denoised"}
    panels = {caption: variables[name][0, 0, 60:380, 140:460].numpy() for caption, name in names.items()}
    save("network.jpg", {caption: window(panel, 0, 1) for caption, panel in panels.items()})


def nsct(_: Variables) -> None:
    impulse = np.zeros((256, 256))
    impulse[128, 128] = 1
    colours = window(np.array([[(0.25, 0.25, 0.25), *colormaps["tab20"](range(16))[:, :3]]]), 0, 1)[0]

    def strongest(tree: str) -> Array:
        bands = subband.nsct(impulse, (4,), tree=tree)
        responses = np.abs(np.fft.fftshift(np.fft.fft2([bands.lowpass, *bands[0]]), (1, 2)))
        return np.asarray(colours[responses.argmax(0)])

    save("nsct-trees.png", {f"the {tree} tree": strongest(tree) for tree in ("toolbox", "wedge")})


def applications(_: Variables) -> None:
    marks = 255 - show("edges.png")
    save(
        "edges.jpg",
        {"coffee.png": show("datasets/coffee.png")[:, 80:500], "edges.png, inverted": marks[:, 80:500]},
    )


def superpixels(_: Variables) -> None:
    save("superpixels.jpg", {"outlines.png": show("outlines.png")})


def texture(_: Variables) -> None:
    save("texture.jpg", {"textures.png": show("samples/textures.png"), "regions.png": show("regions.png")})


#: Each is named after the page that runs before it.
FIGURES: list[Callable[[Variables], None]] = [
    start,
    photograph,
    microscope,
    geotiff,
    ct,
    focus,
    memory,
    moving,
    network,
    nsct,
    applications,
    superpixels,
    texture,
]


def main() -> None:
    make_noisy_photograph()
    with tempfile.TemporaryDirectory() as scratch:
        samples.make(Path(scratch, "samples"))
        for figure in FIGURES:
            page = next(page for page in manual.PAGES if page.stem == figure.__name__)
            os.chdir(tempfile.mkdtemp(dir=scratch))
            figure(manual.run(page, Path(scratch, "samples")))
        os.chdir(manual.ROOT)


if __name__ == "__main__":
    main()

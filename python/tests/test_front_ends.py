"""Every method gives the same from Rust, from the command line and from Python, whole and in strips."""

import re
import subprocess
from functools import partial

import numpy as np
import pytest
import tifffile
from conftest import ROOT

import subband

MIB = 1 << 20


def denoise(method):
    return f"denoise:{method}", partial(subband.denoise, method=method)


def fuse(method):
    return f"fuse:{method}", lambda *images, **rest: subband.fuse(images, method, **rest)


def oracle(noisy, clean, **rest):
    return subband.denoise(noisy, "lfad-oracle", clean=clean, **rest)


# The command, the job of `examples/job.rs`, the Python function, the inputs, and a limit that makes strips.
TABLE = [
    ("contourlet", "contourlet", subband.contourlet, "gray", 2 * MIB),
    ("nsct", "nsct", subband.nsct, "gray", 12 * MIB),
    ("pyramid", "pyramid", subband.pyramid, "colour", MIB // 2),
    ("dfb", "dfb", subband.dfb, "gray", MIB),
    ("dwt", "dwt", subband.dwt, "stack", MIB // 4),
    (
        "dwt --reversible",
        "dwt:reversible",
        partial(subband.decompose, transform=subband.ReversibleDwt()),
        "gray",
        MIB // 4,
    ),
    ("swt", "swt", subband.swt, "gray", MIB),
    ("atrous", "atrous", subband.atrous, "floats", MIB),
    ("reconstruct", "reconstruct", subband.reconstruct, "bands", 2 * MIB),
    ("convolve {0} --kernel {1}", "convolve", subband.convolve, "floats kernel", MIB // 2),
    ("denoise", "denoise", subband.denoise, "gray", 3 * MIB),
    ("denoise", "denoise", subband.denoise, "colour", 8 * MIB),
    ("denoise", "denoise", subband.denoise, "floats", 3 * MIB),
    ("denoise", "denoise", subband.denoise, "tiny", 6 * MIB),
    ("denoise --method lfad", *denoise("lfad"), "colour", 8 * MIB),
    ("denoise --lfad-mode blind", *denoise("lfad-blind"), "floats", 3 * MIB),
    ("denoise {0} --lfad-mode oracle --clean {1}", "denoise:lfad-oracle", oracle, "short short_clean", None),
    ("denoise --method atrous", *denoise("atrous"), "stack", 2 * MIB),
    ("denoise --method contourlet", *denoise("contourlet"), "floats", 10 * MIB),
    ("denoise --method nsct", *denoise("nsct"), "floats", 24 * MIB),
    ("fuse", "fuse", fuse("nsct")[1], "floats other", 100 * MIB),
    ("fuse --method contourlet", *fuse("contourlet"), "colour gray", 24 * MIB),
    ("fuse --method swt", *fuse("swt"), "gray other", 180 * MIB),
    ("edges", "edges", subband.edges, "floats", MIB),
    ("edges", "edges", subband.edges, "tiny", MIB),
    ("gabor", "gabor", subband.gabor, "gray", 16 * MIB),
    ("segment", "segment", subband.segment, "short", None),
    ("superpixels", "superpixels", subband.superpixels, "colour", None),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Tall images whose halves differ, so that no strip has the whole one's statistics."""
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    photo = subband.read(ROOT / "datasets/astronaut.png")
    clean = np.concatenate([photo[:, 30 * n : 30 * n + 61] for n in range(14)])[:7003].astype(np.float32)
    clean[3500:] /= 2
    noisy = clean + random.normal(size=clean.shape) * np.linspace(4, 20, len(clean))[:, None, None]
    colour, floats = noisy.clip(0, 255).astype(np.uint8), noisy[..., 1].astype(np.float32)
    floats[5000, 30] = 60000
    arrays = {
        "colour": colour,
        "gray": colour[..., 1],
        "floats": floats,
        "tiny": floats * np.float32(1e-25),
        "other": (noisy[::-1, :, 0] * 9 + 2000).astype(np.uint16),
        "stack": np.moveaxis(colour[..., :2], -1, 0).astype(np.uint16),
        "kernel": random.normal(size=(13, 12)),
        "short": colour[:96, :, 1],
        "short_clean": clean[:96, :, 1],
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    subband.contourlet(floats).save(folder / "bands.npz")
    return {path.stem: path for path in folder.iterdir()}


def stored(path):
    if path.suffix == ".npy":
        return {"": np.load(path)}
    return {name: band for name, band in subband.load(path).items()}


@pytest.mark.parametrize(
    ("command", "job", "function", "inputs", "limit"), TABLE, ids=[f"{row[1]}-{row[3]}" for row in TABLE]
)
def test_all_front_ends_agree(programs, files, tmp_path, command, job, function, inputs, limit):
    paths = [str(files[name]) for name in inputs.split()]
    arrays = [path if path.endswith("npz") else np.load(path, mmap_mode="r") for path in paths]
    axes = {"channel_axis": -1} if "colour" in inputs else {}
    words = [word.format(*paths) for word in command.split()] + ([] if "{" in command else paths)
    results = {}
    for way, most in [("whole", None), ("in strips", limit)][: 2 if limit else 1]:
        made = function(*arrays, memory_limit=most, **axes)
        has_bands = isinstance(made, subband.Coefficients)
        results[f"Python, {way}"] = dict(made.items()) if has_bands else {"": made}
        output = tmp_path / ("result.npz" if has_bands else "result.npy")
        bound = ["--memory-limit", str(most)] if most else []
        for name, arguments in [
            ("the command", [programs["subband"], *words, "-o", output, "--device", "cpu", *bound]),
            ("Rust", [programs["job"], job, str(most or 0), output, *paths]),
        ]:
            printed = subprocess.run(
                arguments, check=False, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            assert printed.returncode == 0, printed.stdout
            strips = re.search(r"(\d+) strips", printed.stdout)
            assert bool(strips and int(strips[1]) > 1) == bool(most), printed.stdout
            results[f"{name}, {way}"] = stored(output)

    expected = results["Python, whole"]
    for name, found in results.items():
        assert found.keys() == expected.keys(), name
        for band, array in expected.items():
            assert found[band].shape == array.shape, name
            if array.dtype == bool:
                assert array.any() and np.array_equal(found[band] > 0, array), name
                continue
            scale = np.percentile(np.abs(array), 99)
            assert found[band].dtype == array.dtype and scale > 0, name
            error = np.abs(found[band].astype(np.float64) - array).max()
            assert error <= (1e-4 * scale if "strips" in name else 0), (name, band, error, scale)


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("u1", {"photometric": "rgb", "compression": "zlib", "rowsperstrip": 37}),
        (">i2", {"photometric": "minisblack", "planarconfig": "contig", "rowsperstrip": 100}),
        ("u2", {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib", "tile": (96, 128)}),
        ("f4", {"photometric": "minisblack", "compression": "zlib"}),
        (">u2", None),
    ],
)
def test_a_file_that_several_threads_read_is_whole(programs, tmp_path, dtype, options):
    planes = np.random.default_rng(0).integers(-100, 250, (3, 1111, 803)).astype(dtype)
    interleaved = not options or (dtype != "f4" and options.get("planarconfig") != "separate")
    array, path = np.moveaxis(planes, 0, -1) if interleaved else planes, tmp_path / "a.tif"
    if options:
        tifffile.imwrite(path, array, **options)
    else:
        np.save(path := tmp_path / "a.npy", np.ascontiguousarray(array))
    subprocess.run(
        [programs["subband"], "dwt", path, "--reversible", "--threads", "5", "-o", tmp_path / "a.npz"],
        check=True,
    )
    expected = subband.decompose(planes.astype("i4"), subband.ReversibleDwt())
    with np.load(tmp_path / "a.npz") as found:
        assert all(np.array_equal(found[name], band) for name, band in expected.items())

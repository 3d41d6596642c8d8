"""Every transform against the stored vectors, and plans and coefficients."""

import copy
import json
import pickle

import numpy as np
import pytest
from conftest import VECTORS, assert_close, bands, noise

import subband

CASES = json.loads((VECTORS / "cases.json").read_text())


def decomposed(case, image, **where):
    case = {"boundary": "toolbox", "tree": "toolbox", **case}

    def options(*names):
        return {**{name: case[name] for name in names if name in case}, **where}

    match case["transform"]:
        case "contourlet":
            return subband.contourlet(image, case["depths"], **options("pyramid", "directional", "boundary"))
        case "nsct":
            return subband.nsct(image, case["depths"], **options("pyramid", "directional", "tree"))
        case "lp":
            return subband.pyramid(image, case["scales"], **options("pyramid"))
        case "dfb":
            return subband.dfb(image, case["depths"][0], **options("directional", "boundary"))
        case "dwt" | "swt" as name:
            return getattr(subband, name)(
                image, case["wavelet"], case["scales"], **options("mode", "scaling")
            )
        case "atrous":
            return subband.atrous(image, case["scales"], **where)
    return subband.decompose(image, subband.ReversibleDwt(case["scales"]), **where)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.get("prefix", case["file"]))
def test_stored_vectors(case):
    stored, prefix = np.load(VECTORS / case["file"]), case.get("prefix", "")
    coefficients = decomposed(case, stored[prefix + "input"], dtype=np.float64)
    for name, band in coefficients.items():
        assert_close(band, stored[prefix + name], 1e-9)
    if case["has_inverse_of_modified"]:
        modified = coefficients.map(lambda y: y + 0.25 * y * abs(y) + 0.125, lowpass=True)
        assert_close(subband.reconstruct(modified), stored[prefix + "inverse_of_modified"], 1e-9)


def test_each_device_gives_the_cpus_bands(transform, device):
    image = noise(2, 37, 45).astype(np.float32)
    found = subband.decompose(image, transform, device=device)
    assert_close(bands(found), bands(subband.decompose(image, transform, dtype="float64")), 2e-5)
    assert_close(found.inverse(), image, 2e-5)


def test_leading_axes_are_a_batch(transform):
    images = noise(2, 1, 3, 17, 22)
    together = subband.decompose(images, transform)
    alone = subband.decompose(images[1, 0, 2], transform)
    assert_close([band[1, 0, 2] for band in bands(together)], bands(alone), 0)
    assert_close(together.inverse(), images, 1e-9)


def test_adjoints_are_transposes(transform):
    plan, x = subband.Plan(transform, (13, 18)), noise(13, 18)
    y = plan.forward(x).map(lambda group: noise(*group.shape, seed=1), lowpass=True)

    def dot(first, second):
        return sum(np.vdot(one, other) for one, other in zip(first.arrays, second.arrays))

    assert dot(plan.forward(x), y) == pytest.approx(np.vdot(x, plan.forward_adjoint(y)), abs=1e-10)
    assert dot(plan.inverse_adjoint(x), y) == pytest.approx(np.vdot(x, plan.inverse(y)), abs=1e-10)


def test_a_plan_writes_into_out():
    plan, image = subband.Plan(subband.Contourlet(), (40, 56)), noise(40, 56)
    coefficients, out = plan.forward(np.zeros((40, 56))), np.empty((40, 56))
    assert plan.forward(image, out=coefficients) is coefficients
    assert plan.inverse(coefficients, out=out) is out
    assert_close(out, image, 1e-9)

    frozen = np.empty((40, 56))
    frozen.flags.writeable = False
    for bad in (np.empty((40, 56), np.float32), np.empty((40, 56), order="F"), np.empty((40, 57)), frozen):
        with pytest.raises(ValueError, match="out|writable"):
            plan.inverse(coefficients, out=bad)
    with pytest.raises(ValueError, match="share memory"):
        plan.inverse(coefficients, out=coefficients.arrays[0].reshape(40, 56))
    with pytest.raises(ValueError, match="the plan is for"):
        plan.forward(noise(40, 57))
    with pytest.raises(ValueError, match="the coefficients are from"):
        plan.inverse(subband.nsct(image))


def test_bands_are_views_that_edit_the_coefficients():
    image = noise(2, 32, 48)
    coefficients = subband.dwt(image, "db2", 2)
    before = coefficients.map(lambda group: group[...])
    coefficients[0, 2] *= 0
    coefficients[-1][0] = 0
    coefficients.lowpass = 1
    assert [bool(band.any()) for band in bands(coefficients)] == [True, True, False, False, True, True, True]
    assert (coefficients.lowpass == 1).all()
    assert_close(coefficients.stack(0)[:, 1], coefficients[0, 1], 0)
    assert_close(before.inverse(), image)
    with pytest.raises(IndexError, match="no direction 3"):
        coefficients[0, 3]


def test_keep_largest():
    coefficients = subband.contourlet(noise(32, 48))
    magnitudes = np.abs(np.concatenate(coefficients.arrays))
    coefficients.keep_largest(100)
    assert (
        np.flatnonzero(np.concatenate(coefficients.arrays)) == np.sort(np.argsort(-magnitudes)[:100])
    ).all()


@pytest.mark.parametrize(
    ("shape", "channel_axis"),
    [((21, 26), None), ((21, 26, 3), -1), ((2, 21, 26, 3), -1), ((2, 2, 21, 26), None)],
)
def test_coefficients_survive_pickle_and_files(transform, shape, channel_axis, tmp_path):
    image = noise(*shape)
    coefficients = subband.decompose(image, transform, channel_axis=channel_axis)
    coefficients.save(tmp_path / "a.npz")
    for again in (
        pickle.loads(pickle.dumps(coefficients)),
        copy.deepcopy(coefficients),
        subband.load(tmp_path / "a.npz"),
    ):
        assert again.transform == transform
        assert_close(bands(again), bands(coefficients), 0)
        assert_close(again.inverse(), image, 1e-9)


def test_draw(astronaut, tmp_path):
    mosaic = subband.contourlet(astronaut, channel_axis=-1).draw(tmp_path / "bands.png")
    assert mosaic.dtype == np.uint8 and mosaic.shape[2] == 3 and mosaic.std() > 20
    assert (subband.read(tmp_path / "bands.png") == mosaic).all()


def test_the_reversible_transform_is_lossless(camera):
    restored = subband.decompose(camera, subband.ReversibleDwt(4)).inverse()
    assert restored.dtype == np.int32 and (restored == camera).all()
    with pytest.raises(ValueError, match="whole numbers"):
        subband.decompose(camera + 0.5, subband.ReversibleDwt())

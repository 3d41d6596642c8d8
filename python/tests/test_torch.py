"""Tensors and gradients on the CPU and on CUDA, and CuPy arrays."""

import copy
import pickle

import numpy as np
import pytest
import torch
from conftest import assert_close, bands, cuda, host, need, noise

import subband
import subband.torch
from subband import compat


def test_tensors_give_numpys_values_where_they_are(transform, place):
    image = noise(2, 3, 21, 26)
    found = subband.decompose(torch.tensor(image, device=place), transform)
    assert {band.device.type for band in bands(found)} == {place}
    assert_close(bands(found), bands(subband.decompose(image, transform)))
    assert_close(found.inverse(), image, 1e-9)


def test_gradcheck(transform, place):
    module = subband.torch.Decomposition(transform)
    image = torch.tensor(noise(1, 2, 7, 10), device=place, requires_grad=True)

    def forward(image):
        return tuple(bands(module(image)))

    def bent(image):
        return module.inverse(module(image).map(torch.sin))

    assert torch.autograd.gradcheck(forward, image, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradcheck(bent, image)
    assert torch.autograd.gradgradcheck(bent, image, fast_mode=True)


@pytest.mark.parametrize("name", ["Contourlet", "Nsct", "Dwt", "Swt", "Atrous"])
def test_modules_are_the_transforms(name, place):
    module, image = getattr(subband.torch, name)(), noise(2, 3, 24, 32)
    module = pickle.loads(pickle.dumps(copy.deepcopy(module))).to(place)
    tensor = torch.tensor(image, device=place, requires_grad=True)
    found, expected = module(tensor), subband.decompose(image, getattr(subband, name)())
    assert_close(bands(found), bands(expected))
    sum(band.square().sum() for band in bands(found)).backward()
    assert_close(tensor.grad, 2 * expected.plan.forward_adjoint(expected))


def test_gradients_pass_edits_and_assembled_bands(place):
    image = torch.tensor(noise(6, 9), device=place, requires_grad=True)

    def edited(image):
        coefficients = subband.dwt(image, "db2", 2)
        coefficients[0, 1] *= 3
        coefficients[1, 2] = 0
        scales = [[band.tanh() for band in scale] for scale in coefficients.scales]
        return coefficients.inverse() + coefficients.plan.assemble(coefficients.lowpass, scales).inverse()

    def sparse(image):
        coefficients = subband.dwt(image, "db2", 2)
        coefficients.keep_largest(20)
        return coefficients.inverse()

    assert torch.autograd.gradcheck(edited, image)
    assert torch.autograd.gradcheck(sparse, image)
    assert torch.autograd.gradcheck(
        lambda image: compat.waverec2(compat.wavedec2(image, "haar"), "db1"), image
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.uint8, torch.bool, torch.int64])
def test_other_types_and_strides(dtype, place):
    whole = torch.tensor(9 * noise(2, 3, 20, 25) ** 2, device=place).to(dtype)
    for tensor in (whole, whole.mT, whole[:, 1:, 1:, ::2], whole.to(memory_format=torch.channels_last)):
        assert_close(subband.dwt(tensor, dtype="float32").inverse(), tensor.double(), 1e-5)
    if dtype.is_floating_point:
        subband.dwt(whole.requires_grad_()).inverse().sum().backward()
        assert_close(whole.grad.double(), np.ones(whole.shape), 1e-2)


def test_applications_return_tensors(camera, place):
    image = camera[:64, :80]
    for call in (
        subband.denoise,
        subband.edges,
        subband.superpixels,
        subband.gabor_descriptor,
        subband.noise_level,
    ):
        found = call(torch.tensor(image, device=place))
        assert found.device.type == place
        assert_close(found.double(), np.float64(call(image)), 1e-3)


@pytest.mark.filterwarnings("ignore")
def test_what_would_give_wrong_gradients_is_refused():
    plain, learnt = torch.rand(8, 8), torch.rand(8, 8, requires_grad=True)
    for call in (
        subband.denoise,
        subband.gabor_descriptor,
        lambda x: subband.convolve(plain, x),
        lambda x: subband.fuse([plain, x]),
    ):
        with pytest.raises(ValueError, match="detach"):
            call(learnt)
    if hasattr(torch.jit, "trace"):
        with pytest.raises(RuntimeError, match="cannot record"):
            torch.jit.trace(lambda x: subband.dwt(x).lowpass, plain)

    coefficients = subband.swt(plain)
    loss = (learnt * coefficients.lowpass).sum()
    coefficients.plan.forward(2 * plain, out=coefficients)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_coefficients_of_tensors_are_saved(place, tmp_path):
    image = noise(20, 24)
    subband.contourlet(torch.tensor(image, device=place, requires_grad=True)).save(tmp_path / "a.npz")
    assert_close(subband.load(tmp_path / "a.npz").inverse(), image, 1e-9)


def test_work_is_ordered_on_the_callers_stream():
    image, stream = torch.zeros(1024, 1024, device=cuda()), torch.cuda.Stream()
    subband.dwt(image).inverse()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for turn in range(1, 6):
            # Holds the stream back, so that work on any other would read the old image.
            torch.cuda._sleep(20_000_000)
            total = subband.dwt(image.fill_(turn)).inverse().mean()
            assert total.item() == pytest.approx(turn)


def test_streams_take_turns_with_a_plans_scratch():
    images = torch.rand(6, 1024, 1024, device=cuda())
    plan = subband.Plan(subband.Contourlet(), images.shape[1:])
    expected, found = [plan.forward(image).arrays for image in images], []
    streams = [torch.cuda.default_stream(), torch.cuda.Stream(), torch.cuda.Stream()]
    # All streams are let go at once, so that their work would overlap.
    torch.cuda._sleep(50_000_000)
    for stream in streams[1:]:
        stream.wait_stream(streams[0])
    for turn, image in enumerate(images):
        with torch.cuda.stream(streams[turn % 3]):
            found.append(plan.forward(image).arrays)
    found.append(plan.forward(images[0]).arrays)
    del plan
    torch.cuda.synchronize()
    assert_close(found, [*expected, expected[0]], 0)


def test_a_gpu_array_does_not_run_elsewhere():
    with pytest.raises(ValueError, match="move it first"):
        subband.dwt(torch.zeros(8, 8, device=cuda()), device="cpu")


def test_cupy(transform):
    need("cuda")
    cupy, image = pytest.importorskip("cupy"), noise(2, 21, 26)
    with cupy.cuda.Stream(non_blocking=True):
        found = subband.decompose(cupy.asarray(image)[:, ::-1], transform)
        assert isinstance(found[0, 0], cupy.ndarray)
        assert_close(bands(found), bands(subband.decompose(image[:, ::-1], transform)))
        assert_close(found.inverse(), image[:, ::-1], 1e-9)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_keep_largest_works_in_place_and_keeps_the_first_of_equals(place, dtype):
    picture = np.random.default_rng(0).integers(0, 4, (2, 90, 70))
    coefficients = subband.dwt(torch.tensor(picture, dtype=dtype, device=place), scaling="half-sum")
    view = coefficients[0, 1]
    expected = np.concatenate([host(array) for array in coefficients.arrays], axis=-1)
    for count in (3000, 1000, 1000, 0):
        np.put_along_axis(expected, np.argsort(-np.abs(expected), kind="stable")[:, count:], 0, axis=-1)
        coefficients.keep_largest(count)
        assert np.array_equal(
            np.concatenate([host(array) for array in coefficients.arrays], axis=-1), expected
        )
        assert torch.equal(view, coefficients[0, 1])

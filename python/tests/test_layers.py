"""The layers and the loss, and tensors of 16 bits."""

import copy
import pickle

import numpy as np
import pytest
import pywt
import torch
from conftest import assert_close, bands, host, noise

import subband
from subband.torch import BandLoss, Decomposition, DwtDownsample, DwtUpsample

HALVES = [torch.float16, torch.bfloat16]


@pytest.mark.parametrize("shape", [(2, 3, 14, 14), (23, 3, 7, 9), (3, 2, 130), (1, 1, 1, 1)])
@pytest.mark.parametrize("wavelet", ["haar", "db4", "bior4.4"])
def test_resampling_is_pywavelets(wavelet, shape, place):
    maps = noise(*shape)
    low, details = pywt.dwt2(maps, wavelet, "periodization")
    expected = np.stack([low, *details], -3).reshape(*shape[:-3], -1, *low.shape[-2:])
    down, up = pickle.loads(pickle.dumps(copy.deepcopy((DwtDownsample(wavelet), DwtUpsample(wavelet)))))
    found = down.to(place)(torch.tensor(maps, device=place))
    assert_close(found, expected)
    assert_close(up.to(place)(found, shape[-2:]), maps, 1e-9)


@pytest.mark.parametrize("shape", [(1, 4, 5, 6), (16, 4, 3, 2), (1, 4, 2, 91)])
def test_gradients_of_the_layers(shape, place):
    maps = torch.tensor(noise(*shape), device=place, requires_grad=True)
    for layer in (DwtDownsample("bior2.2"), DwtUpsample("bior2.2")):
        assert torch.autograd.gradcheck(layer, maps, fast_mode=True, check_forward_ad=True)


def test_the_layers_keep_the_memory_format_and_take_an_empty_batch(place):
    maps = torch.rand(2, 8, 6, 10, device=place)
    for layer in (DwtDownsample(), DwtUpsample()):
        found = layer(maps.to(memory_format=torch.channels_last))
        assert found.is_contiguous(memory_format=torch.channels_last) and layer(maps).is_contiguous()
        assert torch.equal(found, layer(maps))
        assert layer(maps[:0]).shape == (0, *found.shape[1:])


def test_the_loss_is_a_weighted_sum_of_means(place):
    pictures = noise(2, 2, 3, 12, 16)
    low, coarse, fine = pywt.wavedec2(pictures[0] - pictures[1], "db2", level=2)
    for norm, power in (("l1", 1), ("l2", 2)):
        loss = BandLoss(subband.Dwt("db2", 2), (3, 0.5), lowpass=0.25, norm=norm)
        expected = np.dot([3, 0.5, 0.25], [np.mean(np.abs(one) ** power) for one in (fine, coarse, low)])
        assert_close(pickle.loads(pickle.dumps(loss))(*torch.tensor(pictures, device=place)), expected)


def test_the_loss_takes_any_transform(transform):
    pictures = torch.tensor(noise(2, 1, 9, 12), requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda both: BandLoss(transform, norm="l2")(*both), pictures, fast_mode=True
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DwtDownsample("db99"), "db99"),
        (lambda: DwtDownsample()(torch.rand(4, 4)), "channels"),
        (lambda: DwtUpsample()(torch.rand(1, 6, 4, 4)), "4 channels"),
        (lambda: DwtUpsample()(torch.rand(1, 4, 4, 4), (9, 8)), "do not come from"),
        (lambda: BandLoss(subband.Dwt(), (1, 2)), "3 scales"),
        (lambda: BandLoss(subband.Dwt(), -1), "not negative"),
        (lambda: BandLoss(subband.Dwt(), norm="l3"), "l1 or l2"),
        (lambda: BandLoss(subband.Dwt())(torch.rand(2, 1, 8, 8), torch.rand(2, 8, 8)), "target"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def assert_rounded(found, exact, dtype):
    """Within half a unit of the last place, so that nothing on the way had 16 bits."""
    assert found.dtype == dtype
    bound = 0.5 * torch.finfo(dtype).eps * exact.abs() + 1e-5
    assert ((found.double() - exact).abs() <= bound).all()


@pytest.mark.parametrize("shape", [(2, 3, 21, 38), (22, 3, 7, 7)])
@pytest.mark.parametrize("dtype", HALVES)
def test_16_bits_come_out_as_they_went_in(transform, dtype, shape, place):
    module, image = Decomposition(transform), torch.tensor(noise(*shape), device=place).to(dtype)
    found = module(image.requires_grad_())
    assert_rounded(found.ravel(), module(image.double()).ravel(), dtype)
    wide = found.plan.unravel(found.ravel().double())
    assert_rounded(found.inverse(), wide.inverse(), dtype)
    [gradient] = torch.autograd.grad(found.ravel(), image, found.ravel())
    assert_rounded(gradient, found.plan.forward_adjoint(wide), dtype)
    assert subband.decompose(image, transform, dtype="float32")[0, 0].dtype == torch.float32


@pytest.mark.parametrize("dtype", HALVES)
def test_coefficients_of_16_bits_have_every_method(dtype, place, tmp_path):
    image = torch.tensor(100 * noise(20, 24), device=place).to(dtype)
    narrow = subband.dwt(image, levels=2)
    wide = narrow.plan.unravel(narrow.ravel().float())
    assert narrow.norm().item() == pytest.approx(np.linalg.norm(host(wide.ravel())), 1e-5)
    assert narrow.statistics()["s0_d1"] == wide.statistics()["s0_d1"]
    assert narrow.plan.assemble(narrow.lowpass, narrow.scales).lowpass.dtype == dtype
    narrow.save(tmp_path / "a.npz")
    assert_close(bands(subband.load(tmp_path / "a.npz")), bands(wide), 0)
    for both in (narrow, wide):
        both.keep_largest(300)
        both.threshold(30)
    assert_rounded(narrow.ravel(), wide.ravel().double(), dtype)


@pytest.mark.parametrize("dtype", HALVES)
def test_autocast(dtype, place):
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        DwtDownsample(),
        torch.nn.Conv2d(12, 8, 1),
        DwtDownsample("db2"),
        DwtUpsample("db2"),
        torch.nn.Conv2d(8, 12, 1),
        DwtUpsample(),
    ).to(place)
    image, loss = torch.rand(2, 3, 16, 16, device=place), BandLoss(subband.Contourlet((2,)), norm="l2")
    expected = torch.autograd.grad(loss(network(image), image), network[1].weight)
    with torch.autocast(place, dtype):
        result = network(image)
        total = loss(result, image)
    assert (result.dtype, total.dtype) == (dtype, torch.float32)
    assert_close(torch.autograd.grad(total, network[1].weight), expected, 2e-2)

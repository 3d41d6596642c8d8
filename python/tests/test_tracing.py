"""PyTorch's compilers, tracers and transforms of functions, each against the eager result."""

import io
import subprocess
import sys

import pytest
import torch
from conftest import assert_close, bands, cuda, noise
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

import subband
import subband.torch
from subband import compat


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def maps(batch, place="cpu", seed=0, dtype=torch.float64):
    return torch.tensor(noise(batch, 3, 10, 12, seed=seed), device=place, dtype=dtype)


class Network(torch.nn.Module):
    """It uses every way to get at the bands."""

    def __init__(self, transform):
        super().__init__()
        self.bands = subband.torch.Decomposition(transform)
        self.down, self.up = subband.torch.DwtDownsample("db2"), subband.torch.DwtUpsample("db2")
        self.loss = subband.torch.BandLoss(transform, norm="l2")

    def forward(self, image):
        coefficients = self.bands(image)
        bent = coefficients.map(torch.sin) + 2 * coefficients
        edited = subband.dwt(image, "db2", 1)
        edited[0, 1] *= 3
        edited[0, 2] = 0
        stacked = edited.stack(0)
        rest = coefficients[0, 0].mean() + coefficients[0][-1].mean() + stacked.square().mean()
        restored = bent.plan.unravel(bent.ravel()).inverse()
        return self.up(self.down(restored).tanh()) + rest + self.loss(restored, image)


def with_gradient(function, image):
    image = image.clone().requires_grad_()
    result = function(image)
    return [result, *torch.autograd.grad(result.square().sum(), image)]


@pytest.mark.parametrize("name", ["forward", "inverse", "forward_adjoint", "inverse_adjoint"])
def test_opcheck(transform, name, place):
    coefficients = subband.decompose(maps(2, place), transform)
    inputs = [maps(2, place)] if name in ("forward", "inverse_adjoint") else pytree.tree_leaves(coefficients)
    arguments = [one.requires_grad_() for one in inputs], coefficients.plan._spec()
    torch.library.opcheck(getattr(torch.ops.subband, name).default, arguments)


def test_compile_takes_one_graph_for_every_batch(transform, place):
    network, graphs = Network(transform), []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    compiled = torch.compile(network, fullgraph=True, backend=backend)
    for batch in (2, 4, 5, 70):
        image = maps(batch, place, seed=batch)
        assert_close(with_gradient(compiled, image), with_gradient(network, image), 1e-9)
    assert len(graphs) == 2


def test_inductor_with_every_size_dynamic(place):
    network = Network(subband.Contourlet((2, 0)))
    compiled = torch.compile(network, fullgraph=True, dynamic=True)
    for batch in (2, 5):
        image = maps(batch, place, seed=batch).to(memory_format=torch.channels_last)
        assert_close(with_gradient(compiled, image), with_gradient(network, image), 1e-9)


def test_coefficients_and_plans_cross_a_compiled_function(place):
    image = maps(2, place)
    plan = subband.Plan(subband.Nsct((1,)), image.shape)
    options = {"fullgraph": True, "backend": "aot_eager"}
    found = torch.compile(lambda image: subband.nsct(image, (1,)), **options)(image)
    assert_close(bands(found), bands(plan.forward(image)))
    assert_close(found.inverse(), image, 1e-9)
    normal = torch.compile(lambda c: plan.inverse_adjoint(plan.forward_adjoint(c)), **options)(found)
    assert_close(bands(normal), bands(plan.inverse_adjoint(plan.forward_adjoint(found))))


@pytest.mark.parametrize("dynamic", [None, True])
def test_compiled_arguments_may_change_their_size(dynamic):
    inverse = torch.compile(lambda own: own.inverse(), fullgraph=True, backend="aot_eager", dynamic=dynamic)
    for shape in ((2, 16, 16), (4, 20, 14), (3, 9, 30)):
        image = torch.tensor(noise(*shape))
        assert_close(inverse(subband.dwt(image, "db2", 2)), image)


def test_vmap_with_the_channels_last():
    def lowpass(image):
        return subband.dwt(image, "db2", 1, channel_axis=-1).lowpass

    image = maps(4).movedim(1, -1)
    assert_close(torch.vmap(lowpass)(image), lowpass(image))


def test_autograds_own_batched_gradients_point_to_func():
    with pytest.raises(RuntimeError, match="jacrev"):
        torch.autograd.functional.jacobian(lambda image: subband.dwt(image).lowpass, maps(1), vectorize=True)


def test_the_first_tensor_may_be_a_compiled_one():
    program = """
import torch, subband
image = torch.rand(2, 8, 8)
found = torch.compile(lambda x: subband.dwt(x).inverse(), fullgraph=True, backend="aot_eager")(image)
assert torch.allclose(found, image, atol=1e-5)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("strict", [False, True])
def test_export_with_any_batch_through_a_file(strict, place):
    shapes = ({0: torch.export.Dim("batch", max=1 << 20)},)
    for module in (Network(subband.Contourlet((2, 0))), subband.torch.Swt("db2", 2)):
        program, file = (
            torch.export.export(module, (maps(2, place),), dynamic_shapes=shapes, strict=strict),
            io.BytesIO(),
        )
        torch.export.save(program, file)
        file.seek(0)
        image = maps(5, place, seed=1)
        found, expected = torch.export.load(file).module()(image), module(image)
        assert type(found) is type(expected)
        assert_close(pytree.tree_leaves(found), pytree.tree_leaves(expected), 1e-9)


def pywavelets(image):
    low, details = compat.wavedec2(image, "db2", level=1)
    return compat.waverec2([low.sin(), details], "db2")


@pytest.mark.parametrize("options", [{}, {"pre_dispatch": True}, {"tracing_mode": "fake"}], ids=str)
def test_make_fx_bakes_in_no_result(options, place):
    for function in (Network(subband.Nsct((1,))), pywavelets):
        graph, other = make_fx(function, **options)(maps(2, place)), maps(2, place, seed=1)
        assert_close(graph(other), function(other), 1e-9)


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_pywavelets_functions_under_the_other_features(place):
    class Module(torch.nn.Module):
        forward = staticmethod(pywavelets)

    image, other = maps(2, place), maps(2, place, seed=1)
    expected, gradient = with_gradient(pywavelets, other)
    assert_close(torch.export.export(Module(), (image,), strict=False).module()(other), expected)
    assert_close(torch.vmap(pywavelets)(other), expected)
    assert_close(torch.func.grad(lambda own: pywavelets(own).square().sum())(other), gradient)
    assert pywavelets(other.to("meta")).shape == expected.shape
    assert_close(with_gradient(torch.compile(pywavelets, backend="aot_eager"), other), [expected, gradient])


def test_make_fx_with_a_symbolic_batch():
    network = Network(subband.Dwt("db2", 2))
    graph = make_fx(network, tracing_mode="symbolic")(maps(2))
    assert_close(graph(maps(5, seed=1)), network(maps(5, seed=1)), 1e-9)


def test_func(transform, place):
    network, image, tangent = Network(transform), maps(4, place), maps(4, place, seed=1)

    def loss(image):
        return network(image).square().sum()

    each = torch.stack([with_gradient(network, one)[1] for one in image])
    assert_close(
        torch.vmap(network, in_dims=1)(image), torch.stack([network(one) for one in image.unbind(1)]), 1e-9
    )
    assert_close(torch.vmap(torch.func.grad(loss))(image), each, 1e-9)
    assert_close(
        torch.func.jvp(network, (image,), (tangent,)),
        torch.autograd.functional.jvp(network, image, tangent),
        1e-9,
    )
    curvature = torch.autograd.functional.vhp(loss, image, tangent)[1]
    assert_close(torch.func.jvp(torch.func.grad(loss), (image,), (tangent,))[1], curvature, 1e-8)
    twice = torch.func.grad(lambda image: (torch.func.grad(loss)(image) * tangent).sum())
    assert_close(twice(image), curvature, 1e-8)


def test_coefficients_are_a_pytree(transform):
    module, image = subband.torch.Decomposition(transform), maps(4)
    found = torch.vmap(module)(image)
    assert_close(bands(found), bands(module(image)))
    assert_close(torch.vmap(module.inverse)(found), image, 1e-9)
    assert_close(pytree.tree_map(lambda array: array[1], found).inverse(), image[1], 1e-9)
    gradient = torch.func.grad(lambda own: own.inverse().square().sum())(found)
    assert_close(bands(gradient), bands(2 * found.plan.inverse_adjoint(image)), 1e-9)
    doubled = torch.compile(lambda own: pytree.tree_map(torch.add, own, own), fullgraph=True, backend="eager")
    assert_close(doubled(found).inverse(), 2 * image, 1e-9)
    shapes = pytree.tree_map(lambda array: array.ndim, found)
    assert pytree.tree_structure(shapes) == pytree.tree_structure(found)
    with pytest.raises(AttributeError, match="not arrays"):
        shapes.inverse()


def test_the_meta_device_gives_shapes_and_types(transform):
    image = maps(2, dtype=torch.bfloat16)
    found, expected = (subband.decompose(one, transform) for one in (image.to("meta"), image))
    assert [(band.shape, band.dtype) for band in bands(found)] == [
        (band.shape, band.dtype) for band in bands(expected)
    ]
    result, gradient = with_gradient(Network(transform), image.to("meta"))
    assert (result.is_meta, result.shape, gradient.shape) == (True, image.shape, image.shape)


def test_the_lossless_transform_is_traced():
    def coarse(image):
        return subband.decompose(image, subband.ReversibleDwt(1)).lowpass

    first, second = torch.randint(256, (2, 6, 7), dtype=torch.uint8)
    assert torch.equal(make_fx(coarse)(first)(second), coarse(second))


def thresholded(image):
    coefficients = subband.dwt(image)
    coefficients.threshold(0.1)
    return coefficients.inverse()


def largest(image):
    coefficients = subband.dwt(image)
    coefficients.keep_largest(5)
    return coefficients.inverse()


@pytest.mark.filterwarnings("ignore:Dynamo")
@pytest.mark.parametrize("job", [subband.denoise, subband.edges, subband.superpixels, thresholded, largest])
def test_what_cannot_be_traced_raises(job, place):
    def function(image):
        return job(image)

    image = torch.rand(2, 16, 16, device=place)
    for attempt in (
        make_fx(function),
        make_fx(function, pre_dispatch=True),
        make_fx(function, tracing_mode="fake"),
        torch.vmap(function),
        lambda image: function(image.to("meta")),
    ):
        with pytest.raises(RuntimeError, match="only subband's transforms"):
            attempt(image)
    # The compiler leaves its graph to call it.
    compiled = torch.compile(function, backend="aot_eager")
    for other in (image, torch.rand_like(image)):
        assert torch.equal(compiled(other), function(other))


def test_the_ops_refuse_tensors_that_do_not_fit():
    coefficients = subband.dwt(maps(2), levels=1)
    (details, lowpass), spec = pytree.tree_leaves(coefficients), coefficients.plan._spec()
    for inputs in ([], [details], [lowpass, details], [details[:1], lowpass], [details.float(), lowpass]):
        with pytest.raises((ValueError, NotImplementedError), match="tensor"):
            torch.ops.subband.inverse(inputs, spec)


@pytest.mark.parametrize("shape", [(2, 3, 10, 12), (32, 3, 14, 14), (1, 2, 300, 500)])
def test_a_cuda_graph_replays_after_the_plans_are_gone(shape):
    network, image = Network(subband.Contourlet((3, 2))), torch.rand(shape, device=cuda())
    graph = torch.cuda.CUDAGraph()
    # PyTorch needs a run beforehand, but we do not.
    with torch.cuda.stream(torch.cuda.Stream()):
        with_gradient(network, image)
    torch.cuda.synchronize()
    subband.clear_cache()
    with torch.cuda.graph(graph):
        found = with_gradient(network, image)
    for _ in range(3):
        subband.clear_cache()
        expected = with_gradient(network, image.uniform_())
        graph.replay()
        assert_close(found, expected, 1e-5)


@pytest.mark.parametrize(
    "job", [pywavelets, largest, thresholded, lambda image: subband.denoise(image, "atrous", dtype="float32")]
)
def test_a_cuda_graph_of_other_work_on_the_gpu(job):
    image, graph = torch.rand(2, 40, 50, device=cuda()), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = job(image)
    expected = job(image.uniform_())
    graph.replay()
    assert torch.equal(found, expected)


def test_the_compilers_own_cuda_graphs():
    network, place = Network(subband.Swt("db2", 2)), cuda()
    compiled = torch.compile(network, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        image = maps(2, place, seed)
        assert_close(with_gradient(compiled, image), with_gradient(network, image), 1e-9)

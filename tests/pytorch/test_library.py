"""`scolab.torch`: the degree, the effective step, the normalized layers and the recorder."""

import copy
import io
import random
import sys
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from support import cells_of

import scolab as lab
from scolab.constructions.core.streams import PICKS
from scolab.constructions.maths import architecture
from scolab.constructions.network import network_at
from scolab.runners.backends import dense, reference

torch = pytest.importorskip("torch")
nn, st = torch.nn, lab.torch


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def linear(inputs, outputs, bias=False):
    return nn.Linear(inputs, outputs, bias=bias)


class Square(nn.Module):
    def forward(self, a):
        return torch.relu(a) ** 2


def three_layers(*middle):
    layers = linear(5, 8, True), nn.ReLU(), *middle, linear(8, 8), nn.ReLU(), linear(8, 1)
    return nn.Sequential(*layers)


def closure_of(model, shape=(16, 5)):
    x = torch.randn(shape, dtype=next(model.parameters()).dtype)
    return lambda: model(x).abs().mean()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("make", "degree"),
    [
        (three_layers, 3),
        (lambda: three_layers(nn.Dropout(0.5)), 3),
        (lambda: three_layers(Square()), 4),
        (lambda: three_layers(*(linear(8, 8) for _ in range(15))), 18),
        (lambda: nn.Sequential(st.normalized(linear(5, 5, True)), nn.Tanh(), three_layers()), 3),
        (lambda: st.normalized(linear(5, 1, True), "row"), 0),
    ],
    ids=["relu", "dropout", "square", "deep", "normalized", "zero"],
)
def test_the_degree(make, degree, dtype):
    model = make().to(dtype)
    assert st.degree(model.parameters(), closure_of(model)) == degree


def test_a_degree_that_is_not_whole_or_of_some_parameters_only():
    model = three_layers().double()
    closure = closure_of(model)
    assert st.degree(model.parameters(), lambda: closure() ** 1.25) == pytest.approx(3.75)
    assert st.degree(model[-1].weight, closure) == 1


@pytest.mark.parametrize("fails", [False, True])
def test_the_degree_leaves_everything_as_it_was(fails):
    model = three_layers(nn.Dropout(), *[nn.GELU()] * fails)
    model[0].bias.requires_grad = False
    forward = closure_of(model)
    forward().backward()
    model[-1].weight.grad, held = None, forward()

    def closure():  # as an optimiser's
        model.zero_grad(set_to_none=False)
        value = (1 + random.random() + np.random.rand()) * forward()
        value.backward()
        return value

    def state():
        weights = [(w.tolist(), w.data_ptr(), w.requires_grad) for w in model.parameters()]
        gradients = [w.grad is not None and w.grad.tolist() for w in model.parameters()]
        draws = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]
        return weights, gradients, draws

    before = state()
    if fails:
        with pytest.raises(lab.InputError, match="not homogeneous"):
            st.degree(model.parameters(), closure)
    else:
        with torch.no_grad():
            assert st.degree(model.parameters(), closure) == 3
    assert state() == before
    held.backward()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "middle", [nn.Tanh, nn.GELU, lambda: linear(8, 8, True), lambda: nn.LayerNorm(8)]
)
def test_a_model_that_is_not_homogeneous(middle, dtype):
    model = three_layers(middle()).to(dtype)
    with pytest.raises(lab.InputError, match=r"gives a degree of \d.*usual causes"):
        st.degree(model.parameters(), closure_of(model))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda value: 0 * value, "returned 0, which has no degree"),
        (lambda value: value / 0, "returned inf"),
        (lambda value: value.repeat(2), r"shape \(2,\)"),
        (lambda value: value.item(), "it gave float"),
        (lambda value: value.detach(), "does not depend"),
    ],
)
def test_a_value_with_no_degree(change, message):
    model = three_layers()
    closure = closure_of(model)
    with pytest.raises(lab.InputError, match=message):
        st.degree(model.parameters(), lambda: change(closure()))


@pytest.mark.parametrize("norm", ["frobenius", "row"])
@pytest.mark.parametrize("bias", [False, True])
def test_a_normalized_convolution(norm, bias):
    layer = st.normalized(nn.Conv2d(2, 3, 3, bias=bias), norm).double()
    twin = copy.deepcopy(layer)
    squares = layer.weight.square().sum((1, 2, 3)) + (layer.bias.square() if bias else 0)
    assert (squares if norm == "row" else squares.sum()).detach().numpy() == pytest.approx(1)
    assert st.degree(layer.parameters(), closure_of(layer, (4, 2, 5, 5))) == 0
    with torch.no_grad():
        twin.parametrizations.weight.original[0] *= -5
    assert not torch.allclose(twin.weight, layer.weight)
    assert twin.weight.abs().max() < 1
    twin.load_state_dict(layer.state_dict())
    assert torch.equal(twin.weight, layer.weight)
    for wrong in (layer, nn.ConvTranspose2d(2, 3, 3)):
        with pytest.raises(lab.InputError, match="plain Linear"):
            st.normalized(wrong)


@pytest.mark.parametrize("order", [("weight", "bias"), ("bias", "weight")])
def test_removing_the_parametrizations_keeps_the_layer_s_outputs(order):
    layer, x = st.normalized(nn.Linear(8, 4), "row"), torch.randn(5, 8)
    before = layer(x)
    for name in order:
        nn.utils.parametrize.remove_parametrizations(layer, name)
    assert (type(layer), torch.equal(layer(x), before)) == (nn.Linear, True)


def test_a_value_logged_between_recorded_steps_is_kept():
    model = three_layers().double()
    optimizer, scheduler = training(model)
    recorder = st.Recorder(optimizer, degree=4, every=10)
    take_steps(model, optimizer, scheduler, 13)
    recorder.log(accuracy=0.5)
    assert recorder.table.set_index("step")["accuracy"].dropna().to_dict() == {13: 0.5}
    with pytest.raises(lab.InputError, match="phase must be one number"):
        recorder.log(phase="test")


def training(model):
    groups = [{"params": model[0].parameters(), "lr": 0.02}, {"params": model[1:].parameters()}]
    optimizer = torch.optim.SGD(groups, lr=0.05)
    return optimizer, st.EffectiveStep(optimizer, degree=4, schedule=lambda t: 2 / t)


def take_steps(model, optimizer, scheduler, count):
    x = torch.linspace(-1, 2, 20, dtype=torch.float64).reshape(4, 5)
    for _ in range(count):
        optimizer.zero_grad()
        (model(x) - 3).square().mean().backward()
        optimizer.step()
        scheduler.step()


def test_the_effective_step_is_each_group_s_first_rate_times_the_schedule():
    model = three_layers().double()
    optimizer, scheduler = training(model)
    assert isinstance(scheduler, torch.optim.lr_scheduler.LRScheduler)
    for t in range(1, 6):
        square = sum(w.square().sum().item() for w in model.parameters())
        rates = [group["lr"] * square for group in optimizer.param_groups]
        assert rates == pytest.approx([0.04 / t, 0.1 / t], rel=1e-12)
        take_steps(model, optimizer, scheduler, 1)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2)])
def test_it_resumes_in_any_order(order):
    model = three_layers().double()
    parts = model, *training(model)
    take_steps(*parts, 3)
    torch.save([part.state_dict() for part in parts], file := io.BytesIO())
    take_steps(*parts, 3)
    other = three_layers().double()
    again, saved = (other, *training(other)), torch.load(io.BytesIO(file.getvalue()))
    for index in order:
        again[index].load_state_dict(saved[index])
    take_steps(*again, 3)
    assert all(map(torch.equal, model.parameters(), other.parameters()))


def test_the_recorder_s_table_is_read_by_fit_and_plot(scolab):
    model = three_layers().double()
    optimizer, scheduler = training(model)
    recorder = st.Recorder(optimizer, degree=4, every=2)
    for step in range(40):
        take_steps(model, optimizer, scheduler, 1)
        recorder.log(loss=torch.tensor(1.0, requires_grad=True) / (1 + step) ** 2)
    twin = st.Recorder(optimizer, degree=4)
    twin.load_state_dict(recorder.state_dict())
    for each in (recorder, twin):
        each.remove()
    take_steps(model, optimizer, scheduler, 2)
    table = twin.table
    assert table.equals(recorder.table)
    assert list(table.dropna()["step"].unique()) == [1, *range(2, 41, 2)]
    table.to_csv("steps.csv", index=False)
    for y, slope in (("effective_step", -1), ("loss", -2)):
        assert scolab(f"fit steps.csv --x step --y {y} --by group --format svg").status == 0
        slopes = pd.read_csv("results/steps-fit/fits.csv")["slope"]
        assert list(slopes) == pytest.approx([slope] * 2)
    ran = scolab("plot steps.csv --style icml")
    assert (ran.status, ran.err, "nominal step" in ran.out) == (0, "", True)
    one = table.query("group == 0").drop(columns="group")
    assert list(lab.fit(one, rate="1/step")["verdict"]) == ["", "", "agrees"]
    assert len(lab.plot(one).axes) == 3


class Residual(nn.Sequential):
    def forward(self, a):
        return a + super().forward(a)


def in_pytorch(network, start):
    """Build the same network from PyTorch's layers, and list its weights in the same order."""
    activations = nn.ReLU(), nn.LeakyReLU(0.01), nn.Identity(), nn.Tanh(), nn.Sigmoid()
    model, matrices = nn.Sequential(), []
    for layer in network.layers:
        own, matrix = linear(layer.inputs, layer.outputs, layer.bias).double(), layer.matrix(start)
        own.weight.data = torch.tensor(matrix[:, : layer.inputs])
        if layer.bias:
            own.bias.data = torch.tensor(matrix[:, -1])
        matrices.append([*own.parameters()])
        if layer.kind != architecture.PLAIN:
            st.normalized(own, "row" if layer.kind == architecture.ROW else "frobenius")
        kind = Residual if layer.residual else nn.Sequential
        model.append(kind(activations[layer.activation], own))
    return model, lambda: torch.cat([torch.column_stack(each).ravel() for each in matrices])


@pytest.mark.parametrize("step_kind", ["nominal", "effective"])
@pytest.mark.parametrize(
    "params",
    [
        {"layers": "16b-8-1"},
        {"layers": "frob12b-row12br-8-8-8-1", "normalized_activation": "tanh", "loss": "logistic"},
    ],
)
def test_pytorch_follows_the_compiled_network_to_round_off(params, step_kind):
    job = {"eta": 0.5, "steps": 60, "n": 24, "batch": 4, "schedule": "1/sqrt(t)", "trials": 1}
    [cell] = cells_of("network", params=params, step_kind=step_kind, **job)
    runner = dense._runner(cell)
    [trial] = runner.draw(range(1))
    [[compiled]] = runner.outputs(range(1), [trial], lambda done: None).points

    model, weights = in_pytorch(network_at(cell.point), trial.start)
    x, y = map(torch.tensor, trial.data)
    degree = st.degree(model.parameters(), lambda: model(x).sum())
    assert degree == cell.point.H
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    assumed = degree if step_kind == "effective" else 2  # at which the two steps are one
    scheduler = st.EffectiveStep(optimizer, assumed, lambda t: t**-0.5)
    loss = nn.Softplus(threshold=700) if "loss" in params else torch.relu
    for batch in islice(reference._batches(cell, cell.stream(0, PICKS)), 60):
        optimizer.zero_grad()
        loss(-y[batch] * model(x[batch])[:, 0]).mean().backward()
        optimizer.step()
        scheduler.step()
    w = weights().detach().numpy()
    assert np.linalg.norm(w - trial.start) > 1e-3
    np.testing.assert_allclose(w, compiled[: len(w)] * np.exp(compiled[len(w)]), 0, atol=1e-12)


def replica_on(device, model, monkeypatch):
    """Replicate a model as DataParallel does, with a plain copy in place of CUDA's broadcast."""
    monkeypatch.setattr(
        sys.modules["torch.nn.parallel.replicate"],
        "_broadcast_coalesced_reshape",
        lambda tensors, devices, detach: [[each.to(device, copy=True) for each in tensors]],
    )
    return nn.parallel.replicate(model, [0])[0]


@pytest.mark.parametrize("norm", ["frobenius", "row"])
def test_a_replica_of_a_normalized_layer_trains_it_from_any_device(monkeypatch, norm):
    model, inputs = st.normalized(linear(5, 3, bias=True), norm), torch.randn(4, 5)
    own, through_replica = (
        torch.autograd.grad(each(inputs).square().sum(), list(model.parameters()))
        for each in (model, replica_on("cpu", model, monkeypatch))
    )
    torch.testing.assert_close(through_replica, own)
    assert replica_on("meta", model, monkeypatch)(inputs.to("meta")).device.type == "meta"


@pytest.mark.parametrize("fused", [False, True])
def test_a_step_that_a_scaler_skips_is_not_counted(fused):
    model, scaler = linear(3, 1), torch.amp.GradScaler("cpu")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, fused=fused)
    recorder = st.Recorder(optimizer, degree=1)
    for factor in (1, np.inf, 1, 1):
        optimizer.zero_grad()
        scaler.scale(factor * model(torch.ones(3)).sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert list(recorder.table["step"]) == [1, 2, 3]

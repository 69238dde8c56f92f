"""`scolab.torch` beside the rest of a training loop: warm-up, mixed precision and wrappers."""

import copy
import math

import pytest

from scolab import InputError

torch = pytest.importorskip("torch")

from scolab.torch import EffectiveStep, Recorder, degree  # noqa: E402

X = torch.randn(32, 4, generator=torch.Generator().manual_seed(0))


def network(activation=torch.nn.ReLU):
    torch.manual_seed(1)
    first, *others = (torch.nn.Linear(a, b, bias=a == 4) for a, b in ((4, 8), (8, 8), (8, 1)))
    return torch.nn.Sequential(first, activation(), others[0], activation(), others[1])


def loss_of(model):
    return torch.nn.functional.softplus(-X[:, :1].sign() * model(X)).mean()


@pytest.mark.parametrize("saved_after", [2, 10, 14])
def test_a_run_resumes_during_its_warm_up_or_after(saved_after):
    def parts():
        model = network()
        optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
        warm_up = torch.optim.lr_scheduler.LinearLR(optimizer, 0.1, total_iters=10)
        stages = [warm_up, EffectiveStep(optimizer, 3, lambda t: 1 / t)]
        return model, optimizer, torch.optim.lr_scheduler.SequentialLR(optimizer, stages, [10])

    def rates(model, optimizer, scheduler, steps):
        for _ in range(steps):
            optimizer.zero_grad()
            loss_of(model).backward()
            yield optimizer.param_groups[0]["lr"]
            optimizer.step()
            scheduler.step()

    unbroken, resumed = parts(), parts()
    list(rates(*unbroken, saved_after))
    for part, original in zip(resumed, unbroken, strict=True):
        part.load_state_dict(copy.deepcopy(original.state_dict()))
    assert list(rates(*resumed, 12)) == list(rates(*unbroken, 12))


@pytest.mark.parametrize("inside", [True, False])
def test_the_degree_under_autocast(inside):
    def found(model):
        mixed = torch.autocast("cpu", torch.bfloat16)
        if inside:
            return degree(model.parameters(), mixed(lambda: model(X).abs().mean()))
        with mixed:
            return degree(model.parameters(), lambda: model(X).abs().mean())

    assert found(network()) == 3
    with pytest.raises(InputError, match="not homogeneous"):
        found(network(torch.nn.Tanh))


class Subclass(torch.optim.SGD):
    def step(self, closure=None):
        return super().step(closure)


class Wrapper(torch.optim.Optimizer):
    def __init__(self, parameters, lr):
        self.inner = torch.optim.SGD(parameters, lr=lr)

    def step(self):
        self.inner.step()


@pytest.mark.parametrize("kind", [torch.optim.SGD, Subclass, Wrapper])
def test_each_step_is_recorded_once(kind):
    model = network()
    optimizer = kind(model.parameters(), lr=0.1)
    recorder = Recorder(optimizer, 3)
    for _ in range(3):
        loss_of(model).backward()
        optimizer.step()
    assert list(recorder.table["step"]) == [1, 2, 3]


@pytest.mark.parametrize("skipped", [1, 3])
def test_a_step_that_the_scaler_skips_overwrites_nothing(skipped):
    model = network()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    recorder, scaler = Recorder(optimizer, 3), torch.amp.GradScaler("cpu")

    def train():
        for batch in range(1, 5):
            optimizer.zero_grad()
            scaler.scale(loss_of(model) * (math.inf if batch == skipped else 1)).backward()
            scaler.step(optimizer)
            scaler.update()
            recorder.log(batch=batch)

    with pytest.warns(UserWarning, match="GradScaler"):
        train()
    assert list(recorder.table["batch"]) == [each for each in (1, 2, 3, 4) if each != skipped]


@pytest.mark.parametrize("kind", [torch.optim.SGD, Subclass])
def test_recording_goes_on_after_a_step_that_raised(kind):
    optimizer = kind(network().parameters(), lr=0.1)
    recorder = Recorder(optimizer, 3)
    with pytest.raises(ZeroDivisionError):
        optimizer.step(lambda: 1 / 0)
    optimizer.step()
    optimizer.step()
    assert list(recorder.table["step"]) == [1, 2, 3]

"""A homogeneous neural network for two classes.

Setting: the output Φ is homogeneous in the weights. Its least loss on the sphere is 0.
Loss: max(0, −yΦ)^u, the hinge or the logistic loss.
Claim: a nominal step 1/√t trains better than 1/t, and an effective step 1/t as well as that.
Source: Ma, Sui, Teng, Wang, Xu and Yang, Proposition 1 and Figure 2.
"""

import math
import os
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..errors import InputError, normalise_name
from ..extras import require
from ..spreadsheets.separators import SEPARATORS
from .core.built_in import About, Shortcuts, Size
from .core.construction import Construction
from .core.definition import Parameter, Point, Samples, Vector
from .core.homogeneous import adopt_homogeneous
from .core.sphere import LOSSES, MarginLoss, Sphere, label_noise, noisy_points, slope_at
from .core.streams import Stream
from .data import datasets
from .maths import architecture
from .maths.architecture import ACTIVATIONS, LARGEST_DEGREE, Network

_XOR = "xor"
_LARGEST_NETWORK = 2**24


def _examples(p: Point) -> datasets.Examples:
    choices = (getattr(p, name, datasets.GUESSED) for name in ("label", "id", "separator"))
    return datasets.examples(p.data, *choices)


def inputs(p: Point) -> int:
    return int(p.d if p.data == _XOR else _examples(p).x.shape[1])


def rows_of(p: Point) -> float:
    """Return the number of examples in the dataset, which is infinite for xor."""
    return math.inf if p.data == _XOR else len(_examples(p).y)


@lru_cache(maxsize=64)
def _verified(layers: str, inputs: int, activation: str, power: float, normalized: str) -> Network:
    network = architecture.build(layers, inputs, activation, power, normalized)
    degree = architecture.degree_of(layers, power)
    if degree > LARGEST_DEGREE or network.size > _LARGEST_NETWORK:
        raise InputError(
            f"{layers} has degree {degree:.4g} and {network.size} weights. The limits are "
            f"{LARGEST_DEGREE} and {_LARGEST_NETWORK}. Use fewer or narrower layers."
        )
    architecture.verify_degree(network, degree)
    return network


def network_at(p: Point) -> Network:
    normalized = getattr(p, "normalized_activation", "")
    return _verified(p.layers, inputs(p), p.activation, getattr(p, "power", 1.0), normalized)


def margin_loss(p: Point) -> MarginLoss:
    return MarginLoss(LOSSES.index(p.loss), getattr(p, "u", 1.0))


def degree(p: Point) -> float:
    """Return H: the degree of the perceptron loss, or under the other losses that of Φ."""
    return architecture.degree_of(p.layers, getattr(p, "power", 1.0)) * margin_loss(p).power


def margins(rows: Vector, data: Samples, p: Point) -> Vector:
    x, y = data
    return np.array([network_at(p).output(w, x) * y for w in rows])


def _margin(w: Vector, z: Samples, p: Point) -> Vector:
    return np.asarray(z[1] * network_at(p).output(w, z[0][None]))


def gradient(w: Vector, z: Samples, p: Point) -> Vector:
    derivative = slope_at(margin_loss(p), _margin(w, z, p)[0])
    return np.asarray(derivative * z[1] * network_at(p).gradient(w, z[0]))


def sample(stream: Stream, count: int, p: Point) -> Samples:
    """Draw examples, from a dataset without replacement. A longer draw extends a shorter one."""
    if p.data == _XOR:
        x, flips = noisy_points(stream, count, p)
        return x, np.sign(x[:, 0] * x[:, 1]) * flips
    x, y, _ = _examples(p)
    order = np.resize(stream.permutation(len(y)), count)
    return x[order], np.where(stream.random(count) < p.flip, -y[order], y[order])


def validate(p: Point) -> None:
    network_at(p)
    if p.n >= rows_of(p):
        raise InputError(
            f"{p.data} has {rows_of(p)} rows, and n = {p.n} would leave none to test on. Give a "
            "smaller --n."
        )


def method(points: Sequence[Point]) -> str:
    """Return the notes on the data and the loss that a reader of the results needs."""
    notes = [
        f"{os.path.basename(p.data)} has {rows_of(p)} rows of {inputs(p)} features, and "
        f"{_examples(p).about}."
        for p in points
        if p.data != _XOR
    ]
    if any(p.loss != LOSSES[0] for p in points):
        notes.append("This loss's least value is not known, so its excess risk is the loss itself.")
    return " ".join(dict.fromkeys(notes))


def _read_layers(text: str) -> str:
    tidy = text.replace(" ", "").lower()
    architecture.read_layers(tidy)
    return tidy


def _read_data(text: str) -> str:
    if isinstance(text, datasets.DataFile):
        return text
    if normalise_name(text) == datasets.DIGITS:
        require("digits", "it")
    if normalise_name(text) in (_XOR, datasets.DIGITS):
        return normalise_name(text)
    if not os.path.lexists(os.path.expanduser(text)):
        raise InputError(
            f"there is no file {text!r}. Give xor, digits, or a CSV, LIBSVM or NPZ file."
        )
    return datasets.DataFile.read(text)


_PARAMETERS = (
    Parameter(
        name="layers",
        summary="each layer's outputs; frob32 and row32 are normalized, b adds a bias, r a "
        "residual connection, and pool2 takes maxima",
        default=lambda p: "32-32-1",
        default_text="32-32-1",
        read=_read_layers,
    ),
    Parameter(
        name="activation",
        summary="the activation of the unnormalized layers",
        choices=ACTIVATIONS[:3],
        default=lambda p: "relu",
        default_text="relu",
    ),
    Parameter(
        name="power",
        summary="the exponent of ReLU in the unnormalized layers",
        default=lambda p: 1.0,
        default_text="1",
        limits=(1, 8),
        applies=lambda p: p.activation == "relu",
    ),
    Parameter(
        name="normalized_activation",
        summary="the activation of the normalized layers",
        choices=ACTIVATIONS,
        default=lambda p: "relu",
        default_text="relu",
        applies=lambda p: "frob" in p.layers or "row" in p.layers,
    ),
    Parameter(
        name="loss",
        summary="the loss of the margin; the paper uses perceptron, max(0, −yΦ)^u",
        choices=LOSSES,
        default=lambda p: "perceptron",
        default_text="perceptron",
    ),
    Parameter(
        name="u",
        summary="the power of the perceptron's loss",
        default=lambda p: 1.0,
        default_text="1",
        limits=(1, 8),
        applies=lambda p: p.loss == "perceptron",
    ),
    Parameter(
        name="H",
        summary="the degree of the perceptron loss, or of Φ under the other losses",
        default=degree,
        default_text="computed, and verified numerically",
        derived=True,
    ),
    Parameter(
        name="data",
        summary="xor, digits, or a CSV, LIBSVM or NPZ file",
        default=lambda p: _XOR,
        default_text=_XOR,
        read=_read_data,
        keyed=False,
    ),
    Parameter(
        name="label",
        summary="the name or the number of a file's column of labels",
        default=lambda p: datasets.GUESSED,
        default_text="label, class, target or y; else the one with two values",
        read=str.strip,
        keyed=False,
        applies=lambda p: isinstance(p.data, datasets.DataFile),
    ),
    Parameter(
        name="id",
        summary="the name or the number of a file's column of IDs, which is no feature; several "
        "joined by +, or none",
        default=lambda p: datasets.GUESSED,
        default_text="a column called id or index, or one that numbers the rows",
        read=str.strip,
        keyed=False,
        applies=lambda p: isinstance(p.data, datasets.DataFile),
    ),
    Parameter(
        name="separator",
        summary="what separates a file's columns",
        choices=(datasets.GUESSED, *SEPARATORS),
        default=lambda p: datasets.GUESSED,
        default_text="as the file shows",
        keyed=False,
        applies=lambda p: isinstance(p.data, datasets.DataFile),
    ),
    Parameter(
        name="d",
        summary="the input dimension of xor",
        default=lambda p: 8,
        default_text="8",
        whole=True,
        limits=(2, 2**14),
        applies=lambda p: p.data == _XOR,
    ),
    label_noise(0.1),
)

CONSTRUCTION = Construction(
    name="network",
    loss=lambda w, z, p: margin_loss(p).of(_margin(w, z, p)),
    gradient=gradient,
    sample=sample,
    random_start=lambda stream, data, p: network_at(p).start(stream),
    minimum_risk=0.0,
    parameters={parameter.name: parameter for parameter in _PARAMETERS},
    grid={"eta": 0.01, "n": "64:1024:5", "steps": "20*n"},
)

_ABOUT = About(
    alias="homogeneous_network",
    summary="a homogeneous network on synthetic data, the digits or your file, on the sphere",
    formulas={
        "layer": "a ↦ W·σ(a), or normalized (W/‖W‖)·σ(a); the network's input is not activated",
        "loss": "max(0, −yΦ)^u, max(0, 1 − yΦ) or log(1 + exp(−yΦ))",
        "sample": "xor: x uniform on the unit sphere, y = sign(x(1)·x(2)). digits: y = 1 for 5 to "
        "9. Each label is flipped with probability p",
        "start": "normal weights of variance 2 over their layer's inputs, anew in each trial",
        "on the sphere": "a layer of zeros makes Φ = 0, so the least perceptron loss is 0. The "
        "excess risk is the loss on held-out samples",
    },
    provenance=lambda p: "paper",
    algorithms=("sgd",),
    trials=16,
    method=method,
    validate=validate,
)

_SHORTCUTS = Shortcuts(size=lambda p: Size(dimension=network_at(p).size, sample=inputs(p) + 1))

_SPHERE = Sphere(
    margins=margins,
    loss=margin_loss,
    least=lambda p: 0.0,
    least_is_known=lambda p: p.loss == LOSSES[0],
    step_work=lambda p: 100 + network_at(p).size / 3,
    spare=lambda p: rows_of(p) - p.n,
)

PROBLEM = adopt_homogeneous(CONSTRUCTION, _ABOUT, _SHORTCUTS, _SPHERE)

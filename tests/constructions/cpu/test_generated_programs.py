"""Random gradients, made of the statements on which Numba and NumPy differ, against plain NumPy."""

import numpy as np
import pytest

import scolab
from scolab.constructions.core.validation import adopt
from scolab.constructions.cpu.general_compiler import general_kernel

D, STATEMENTS = 12, 10


class Writer:
    """It writes statements on the vectors g and v, the number s and the whole number k."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def part(self, name, length):
        stride = self.one_of(1, 1, 2) if 2 * length <= D else 1
        first = self.rng.integers(D - stride * (length - 1))
        return f"{name}[{first}:{first + stride * length}:{stride}]" + self.one_of("", "[::-1]")

    def number(self):
        return self.one_of("s", f"{self.one_of('w', 'z', 'g', 'v')}[{self.rng.integers(-D, D)}]")

    def condition(self):
        return f"({self.number()} {self.one_of('<', '>=')} {self.rng.normal():.2f})"

    def overlap(self):
        name, length = self.one_of("g", "v"), self.rng.integers(2, D)
        operand = self.one_of("{}", "np.tanh({})", "0.5 * {}").format(self.part(name, length))
        if self.rng.random() < 0.3:
            first, out = (self.part(name, length) for _ in range(2))
            return f"np.{self.one_of('add', 'maximum')}({first}, {operand}, {out})"
        return f"{self.part(name, length)} {self.one_of('+=', '-=', '*=', '=')} {operand}"

    def matrix_overlap(self):
        return "m = g.reshape(3, 4); " + self.one_of(
            "m[:, :3] += m[:, :3].T", "m -= m[0]", "m[1:] *= m[:-1]", "m += m[:, 1:2]"
        )

    def combined(self, depth):
        if not depth:
            return self.condition()
        first, second = (self.combined(self.rng.integers(depth)) for _ in range(2))
        return f"{self.one_of('', '', '~')}({first} {self.one_of(*'+++*&|^')} {second})"

    def conditions(self):
        return f"s += {self.one_of('', '1.0 * ')}{self.combined(3)} + {self.combined(2)}"

    def masks(self):
        return self.one_of(
            "g[v > s] *= 0.5", "v += (g > 0) + (z > 0)", "s += np.sum(g[z > w])", "g[w < 0] = s"
        )

    def shifts(self):
        return f"k = (k {self.one_of('<<', '>>')} {self.rng.integers(6)}) - 7; s += 1e-3 * k"

    def flat(self):
        return f"s += v.reshape(4, 3){self.one_of('', '.T')}.flat[{self.rng.integers(D)}]"

    def ties(self):
        return self.one_of(
            "v += np.argsort(np.floor(g), kind='stable')",
            "g = g[np.floor(v).argsort(kind='stable')]",
            "g[np.argsort(z)[:3]] = 0.0",
        )

    def statement(self):
        of_arrays = self.overlap, self.overlap, self.matrix_overlap, self.masks, self.ties
        written = self.one_of(
            *of_arrays, self.conditions, self.conditions, self.shifts, self.flat
        )()
        return self.one_of(written, written, f"if {self.condition()}: {written}")

    def gradient(self):
        body = ["g, v, s, k = w - z, w * z, w[0] * z[1], p.n"]
        body += [*(self.statement() for _ in range(STATEMENTS)), "return g + v / 3 + s"]
        return "def gradient(w, z, p):\n" + "".join(f"    {line}\n" for line in body)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))]
)
def test_a_generated_gradient_has_numpy_s_values(seed):
    source, names = Writer(seed).gradient(), {"np": np}
    exec(source, names)
    problem = adopt(
        scolab.Construction(
            loss=lambda w, z, p: 0.0,
            gradient=names["gradient"],
            sample=lambda rng, count, p: rng.normal(size=(count, D)),
            start=lambda data, p: np.zeros(D),
            minimum_risk=0,
        )
    )
    p, (points, data) = problem.point(1, 1, 5), np.random.default_rng(seed).normal(size=(2, 200, D))
    kernel = general_kernel(problem, p, data)
    for w, z in zip(points, data, strict=True):
        expected = problem.gradient(w, z, p)
        np.testing.assert_allclose(
            kernel.mean_gradient(w, z[None]), expected, rtol=1e-8, atol=1e-9, err_msg=source
        )

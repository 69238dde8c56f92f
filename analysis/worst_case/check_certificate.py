"""Check certificates of `scolab ceiling` in exact arithmetic, with Python 3.10 or later alone.

    python check_certificate.py certificate.json

A certificate multiplies inequalities that every problem obeys by numbers that are not negative.
If their sum is  bound − E[excess risk] − (sums of squares) ≥ 0,  that proves the bound.

The minimiser is 0. A loss i is evaluated at the queries of runs that have sample i, at the outputs
of runs that do not, and at the minimiser. Besides i, each point depends on a `rest` of samples. By
Hoeffding's decomposition a vector has, in each order, a part without sample i and a part with it.
Where two rests overlap in r samples, the expected inner product weights the parts of order k by
C(r, k) and C(r, k − 1). At large n, two blocks stand for all the orders beyond 1. scolab's
docs/worst-case.md derives both forms.

The theorem is about the method whose coefficients the file lists. Its `label` is not checked.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from math import comb, lcm
from pathlib import Path
from typing import Any

LIMITS = "smoothness", "lipschitz", "noise"
FIELDS = "n", *LIMITS, "bound", "queries", "iterates", "output", "program", "multipliers", "label"
Number = Fraction | int
Vector = dict[str, Number]  # the coefficients of some unknown vectors, by their names
Term = tuple[Number, str, str, int]  # a coefficient, two vectors, and the overlap of their rests


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def mix(terms: Iterable[tuple[Number, Vector]]) -> Vector:
    total: Vector = defaultdict(int)
    for factor, vector in terms:
        for name, value in vector.items() if factor else ():
            total[name] += factor * value
    return total


def number(typed: object) -> Fraction:
    require(isinstance(typed, str), f"{typed} is not a number in quotes")
    return Fraction(str(typed))


class Setting:
    def __init__(self, given: dict[str, Any]) -> None:
        require(given.keys() == {*FIELDS}, f"the fields are not {', '.join(FIELDS)}")
        self.n: int = given["n"]
        self.is_whole = {"whole": True, "leave-one-out": False}[given["program"]]
        require(type(self.n) is int and self.n >= (1 if self.is_whole else 3), "n is too small")
        # Each of these is None where it is infinite.
        self.limits = {k: None if given[k] is None else number(given[k]) for k in LIMITS}
        self.smoothness, self.lipschitz, self.noise = self.limits.values()
        require(all(k is None or k >= 0 for k in self.limits.values()), "a limit is negative")
        require(0 not in (self.smoothness, self.lipschitz), "a limit is not positive")
        # A point is the start plus its row times the mean gradient at each query, and then the
        # normal vector that the projection subtracts at each iterate.
        self.queries = [f"query{k + 1}" for k in range(len(given["queries"]))]
        self.iterates = [f"iterate{k + 2}" for k in range(len(given["iterates"]))]
        rows = [
            [*map(number, row)] for row in (*given["queries"], *given["iterates"], given["output"])
        ]
        self.rows = dict(zip([*self.queries, *self.iterates, "output"], rows, strict=True))
        for k, row in enumerate(rows[: len(self.queries)]):
            require(not any(row[k : len(self.queries)]), "a query uses a later gradient")
        for k, row in enumerate(rows[len(self.queries) : -1], start=len(self.queries)):
            require(row[k] == -1 and not any(row[k + 1 :]), "an iterate is not a projection")
        self.rests = {"start": 0, "minimiser": 0, "output": self.n * any(self.rows["output"])}
        self.rests |= {point: (self.n - 1) * any(self.rows[point]) for point in self.queries}
        self.rests |= dict.fromkeys(self.iterates, self.n if self.is_whole else self.n - 1)

    def inequality(self, name: str) -> tuple[list[Term], dict[str, int], Number]:
        """Return inner products, values of the loss and a constant, whose sum is at least 0."""
        evaluated = [*self.queries, "output", "minimiser"]
        domain = [*self.iterates, "start", "minimiser"]

        def square(factor: Number, kind: str, point: str) -> Term:
            return factor, f"{kind} {point}", f"{kind} {point}", self.rests[point]

        def overlap(a: str, b: str, typed: str) -> int:
            r, rests = int(typed), (self.rests[a], self.rests[b])
            is_known = self.is_whole or r == 0 or r >= sum(rests) - self.n
            require(0 <= r <= min(rests) and is_known, f"{name} has no such overlap")
            return r

        match name.split():
            case ["start"]:  # ‖w_1‖² ≤ 1
                return [square(-1, "w", "start")], {}, 1
            case ["convexity", a, b, r] if a in evaluated and b in evaluated:
                # f_a − f_b − ⟨g_b, w_a − w_b⟩ ≥ ‖g_a − g_b‖²/(2L)
                half = 1 / (2 * self.smoothness) if self.smoothness else 0
                terms: list[Term] = [
                    (-1, f"g {b}", f"w {a}", overlap(a, b, r)),
                    (1, f"g {b}", f"w {b}", self.rests[b]),
                    (2 * half, f"g {a}", f"g {b}", overlap(a, b, r)),
                    *(square(-half, "g", point) for point in (a, b)),
                ]
                return terms, {a: 1, b: -1} if a != b else {}, 0
            case ["lipschitz", a] if a in evaluated and self.lipschitz:
                return [square(-1, "g", a)], {}, self.lipschitz**2
            case ["noise"] if self.noise:
                return [square(-1, "g", "minimiser")], {}, self.noise**2
            case ["radius", a] if a in self.iterates:  # ‖w_a − w_1‖² ≤ 1
                cross = 2, f"w {a}", "w start", 0
                return [square(-1, "w", a), square(-1, "w", "start"), cross], {}, 1
            case ["normal", a, b, r] if a in self.iterates and b in domain:  # ⟨N_a, w_b − w_a⟩ ≤ 0
                own = 1, f"N {a}", f"w {a}", self.rests[a]
                return [own, (-1, f"N {a}", f"w {b}", overlap(a, b, r))], {}, 0
            case ["optimality", b] if b in domain:  # ⟨∇F(w*), w_b⟩ ≥ 0
                return [(1, "mean minimiser", f"w {b}", 0)], {}, 0
        raise ValueError(f"{name} is no inequality of this setting")

    def weights(self, block: int | str, r: int) -> tuple[Number, Number]:
        if isinstance(block, int):
            return comb(r, block), comb(r, block - 1) if block else 0
        if block == "shared" or r == 0:
            return int(r > 0), 0
        return (r >= self.n - 1) * (1 + Fraction(1, self.n)) - Fraction(self.n + 1, self.n**2), 1

    def vectors(self, block: int | str) -> dict[str, tuple[Vector, Vector]]:
        """Return every vector's two parts in one block."""
        n, found, moves = self.n, dict[str, tuple[Vector, Vector]](), list[Vector]()
        for point in (*self.queries, "output", "minimiser"):
            rest = self.rests[point]
            has_p, has_q = rest > 0, rest > 0 and block == "labelled"
            if isinstance(block, int):
                has_p, has_q = block <= rest, 1 <= block <= rest + 1
            if point == "minimiser":  # the gradient there is 0 if realizable, and else has mean 0
                has_p = has_p and self.noise != 0 and bool(self.iterates)  # unless it is projected
                has_q = has_q and self.noise != 0
            has_p = has_p and (block, point) != ("labelled", "output")
            p: Vector = {f"P {point}": 1} if has_p else {}
            q: Vector = {f"Q {point}": 1} if has_q else {}
            found[f"g {point}"], found[f"mean {point}"] = (p, q), (p, {})
            share = Fraction(block, n) if isinstance(block, int) else 0
            mean = mix([(1 - share, p), (share, q)])
            if block == "labelled":
                found[f"g {point}"] = p, mix([(1, q), (Fraction(-1, n), p)])
                mean = mix([(1, p), (Fraction(-1, n), q)])
            moves += [mean] * (point in self.queries)
        moves += [{f"N {point}": 1} if block != n + 1 else {} for point in self.iterates]
        start: Vector = {"start": 1} if block == 0 else {}
        of_a_run = {"w start": start, "w minimiser": {}}
        for point, row in self.rows.items():
            of_a_run[f"w {point}"] = mix([(1, start), *zip(row, moves, strict=True)])
        for point, normal in zip(self.iterates, moves[len(self.queries) :], strict=True):
            of_a_run[f"N {point}"] = normal
        for name, v in of_a_run.items():
            has_i = "query" in name or ("iterate" in name and not self.is_whole)
            found[name] = v, v if has_i else {}
            if block == "labelled":
                found[name] = (v, mix([(Fraction(-1, n), v)])) if has_i else ({}, v)
        return found


def is_positive_semidefinite(form: dict[tuple[str, str], Number]) -> bool:
    """Eliminate in whole numbers, by Bareiss's method. No pivot may be negative."""
    names, scale = sorted({a for a, _ in form}), lcm(*(v.denominator for v in form.values()))
    matrix, previous = [[int(form.get((a, b), 0) * scale) for b in names] for a in names], 1
    while matrix:
        (pivot, *top), *others = matrix
        if pivot < 0 or (pivot == 0 and any(top)):
            return False
        pivot = pivot or previous
        matrix = [
            [
                (pivot * entry - first * above) // previous
                for entry, above in zip(row, top, strict=True)
            ]
            for first, *row in others
        ]
        previous = pivot
    return True


def check(certificate: dict[str, Any]) -> str:
    """Return the statement that the certificate proves, or raise ValueError."""
    setting, constant = Setting(certificate), Fraction(0)
    values: Vector = defaultdict(int, output=1)
    products: dict[tuple[str, str, int], Number] = defaultdict(int)
    for name, typed in certificate["multipliers"].items():
        require((multiplier := number(typed)) >= 0, f"the multiplier of {name} is negative")
        terms, own_values, own_constant = setting.inequality(name)
        constant += multiplier * own_constant
        values = mix([(1, values), (multiplier, dict(own_values))])
        for factor, x, y, r in terms:
            products[x, y, r] += multiplier * factor
    require(not any(v for k, v in values.items() if k != "minimiser"), "the values do not cancel")
    require(constant <= number(certificate["bound"]), "the constants exceed the bound")
    for block in range(setting.n + 2) if setting.is_whole else (0, 1, "shared", "labelled"):
        vectors, form = setting.vectors(block), defaultdict[tuple[str, str], Number](int)
        for (x, y, r), factor in products.items():
            for weight, u, v in zip(setting.weights(block, r), vectors[x], vectors[y], strict=True):
                for a, first in mix([(-factor * weight, u)]).items():
                    for b, second in v.items():
                        form[a, b] += first * second
                        form[b, a] += first * second
        require(is_positive_semidefinite(form), f"block {block} is no sum of squares")
    limits = (f"{k} {'inf' if value is None else value}" for k, value in setting.limits.items())
    weights = ", ".join(certificate["output"][: len(setting.queries)])
    return (
        f"on n = {setting.n} samples, with {', '.join(limits)}, the"
        f"{' projected' * bool(setting.iterates)} method in the file, whose output has the weights "
        f"[{weights}] on its gradients, has an expected excess risk of at most "
        + str(certificate["bound"])
    )


if __name__ == "__main__":
    file = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("certificate.json"))
    try:
        require(certificates := json.loads(file.read_bytes()), "the file holds no certificate")
        for each in certificates:
            print(f"Proved: {check(each)}.\n  Its label, which is not checked: {each['label']!r}")
    except (
        OSError,
        ValueError,
        ZeroDivisionError,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        sys.exit(f"NOT PROVED: {error}.")

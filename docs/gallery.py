"""Write docs/gallery.md from the constructions and their claims, and its and the README's figures.

python docs/gallery.py
"""

import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from scolab.analysis.wording import PROVENANCE, paragraph
from scolab.constructions import BUILT_IN
from scolab.constructions.core.homogeneous import HOMOGENEOUS
from scolab.constructions.core.problem import Problem
from scolab.errors import shell_word
from scolab.runners import cli
from scolab.runners.claims import merged
from scolab.runners.core.measures import DISTANCES
from scolab.runners.paper import Claim
from scolab.runners.papers import CLAIMS

DOCS = Path(__file__).parent
_OPENING = """\
# Gallery

Every built-in instance, with one of its sweeps. Markers are measured means, and a dashed line is
the claimed rate, at an arbitrary height. It is level where the sweep holds the rate fixed, as
ηT = n² does ηT/n². One sweep is no verdict: `scolab verify NAME` runs them
all, and `scolab list NAME` gives the rest of the definition. The symbols are in the
[notation](constructions.md#notation). `python docs/gallery.py` writes this page.
"""
_WITH_NO_CLAIM: dict[str, Any] = {"steps": "64:4096:4", "n": 64, "trials": 32}
_OF_THE_README = {
    "first.png": (
        "--construction amir --algorithm gd,sgd --sampling one_pass --iterate last --n 2^6:2^14:9 "
        "--trials 400 --rate 1/sqrt(n) --bound upper --toward large",
        "--size 4.2x2.1 --name 'GD, last iterate=GD' --name 'SGD, one pass, last iterate=one pass "
        "of SGD'",
    ),
    "main-job.png": (
        "--construction lemma14 --regime large_horizon",
        "--panels 2,6 --size 4.6x2.3",
    ),
}


def _claim_on(name: str) -> Claim | None:
    """Return the first claim on a construction, or of several regimes' the last."""
    claims = [claim for claim in CLAIMS if claim.construction == name]
    return max(claims, key=lambda claim: "large-horizon" in claim.bound.name, default=None)


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    def typed(value: object) -> str:
        items = value if isinstance(value, list | tuple) else [value]
        return ",".join(map(str, items)).replace("^", "**")  # cmd.exe drops a bare ^

    for key, value in options.items():
        if key == "params":
            yield from (f"--set {shell_word(f'{k}={typed(v)}')}" for k, v in value.items())
        else:
            yield f"--{key.replace('_', '-')} {shell_word(typed(value))}"


def command_for(name: str) -> str:
    # At a constant step, a run on the sphere may diverge.
    homogeneous = BUILT_IN[name].family is HOMOGENEOUS
    options = _WITH_NO_CLAIM | ({"schedule": "1/sqrt(t)"} if homogeneous else {})
    if claim := _claim_on(name):
        sweep = next(sweep for sweep in claim.sweeps if not sweep.crossover)
        options = merged(claim.cases[0].options, sweep.options)
        options |= {"rate": claim.bound.rate.formula, "bound": claim.bound.side}
        options.setdefault("toward", "large")
        options.pop("regime", None)
    command = "stability" if options.get("metric") in DISTANCES else "sweep"
    return f"scolab {command} --construction {name} {' '.join(_flags(options))} --style icml"


def _entry(name: str, problem: Problem) -> Iterator[str]:
    about, claim = problem.about, _claim_on(name)
    yield f"## `{name}`"
    summary = about.summary.removeprefix("nonsmooth: ").removeprefix("smooth: ")
    origin = PROVENANCE[problem.provenance(problem.point(0.5, 16, 4))]
    yield paragraph(f"In short: {summary}. It is {origin}.")
    label = next(key for key in ("loss", *about.formulas) if key in about.formulas)
    yield paragraph(about.formulas[label], "    ")
    if claim:
        headline = [*filter(None, claim.cases[0].headlines.values()), ""][0]
        yield paragraph(f"Claim ({claim.bound.source}): {claim.bound.statement}. {headline}")
    else:
        yield f"No plain rate is claimed for it. `scolab list {name}` says what it is for."
    defaults = [f"`{each.name}` = {each.default_text}" for each in problem.parameters]
    if claim and defaults:
        yield paragraph(f"By default {'; '.join(defaults)}.")
    yield f'<img src="gallery/{name}.png" alt="A sweep of {name}" width="400">'
    yield f"```sh\n{command_for(name)}\n```"


def page() -> str:
    entries = (block for name, problem in BUILT_IN.items() for block in _entry(name, problem))
    return "\n".join([_OPENING, "\n\n".join(entries), ""])


def main() -> None:
    (DOCS / "gallery").mkdir(exist_ok=True)
    for name in BUILT_IN:
        with tempfile.TemporaryDirectory() as folder:
            if cli.main([*shlex.split(command_for(name))[1:], "--out", folder]):
                raise SystemExit(f"The sweep of {name} failed.")
            shutil.copyfile(Path(folder, "rates.png"), DOCS / f"gallery/{name}.png")
    for name, (sweep, plot) in _OF_THE_README.items():
        with tempfile.TemporaryDirectory() as folder:
            cli.main(["sweep", *shlex.split(sweep), "--out", folder])
            cli.main(["plot", folder, *shlex.split(plot)])
            shutil.copyfile(Path(folder, "plot/rates.png"), DOCS / name)
    (DOCS / "gallery.md").write_text(page(), "utf-8")


if __name__ == "__main__":
    main()

"""Plan a claim's sweeps. Each is planned as `scolab.sweep` would plan its options."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from ...analysis.bounds import EVERY_AXIS, FEWEST_POINTS
from ...analysis.wording import algorithm_label
from ...errors import (
    InputError,
    errors_prefixed,
    flags_as_keys,
    is_file_name,
    match_name,
    normalise_name,
)
from .. import catalogue
from ..claims import HOLDS, Options, ScopedBound, merged, subject_of
from ..core import measures
from ..core.variant import ITERATES, Variant
from ..engine.limits import LARGEST_TRIALS
from ..experiments.precision import Precision
from ..experiments.sweep import Experiment
from ..options import SweepOptions, flags_of
from ..paper import Case, Claim, Sweep
from ..planning.plan import Plan
from ..planning.typed import count

# A wider axis determines a slope with fewer trials per point, and its far points cost the most.
_FULL_TRIALS_DIVISOR, _FEWEST_TRIALS = 3, 32
_COMMAND_OPTIONS = ("seed", "threads", "progress", "store", "client", "save_trials")
_KEYS = [key for key in (*flags_of(SweepOptions), "t0") if key not in _COMMAND_OPTIONS]


class Run(NamedTuple):
    """One sweep of a claim on one of its cases, ready to measure."""

    claim: ScopedBound
    case: Case
    sweep: Sweep | None  # None for a construction's own claim, on its own grid
    plan: Plan
    precision: Precision | None

    def expected(self, label: str, algorithm: str) -> str:
        if self.sweep is None:  # with no direction, a slope can only agree
            return f"{HOLDS} or agrees"
        return self.case.expected(self.sweep, label, algorithm)


def label_of(variant: Variant) -> str:
    return algorithm_label(variant.name, variant.params_json, variant.iterate)


def _resolved_in(folder: Path, value: Any) -> Any:
    """Resolve each file that an option names against the paper's folder."""
    if isinstance(value, list | tuple):
        return [_resolved_in(folder, each) for each in value]
    if isinstance(value, Mapping):
        return {k: _resolved_in(folder, v) if k == "name" else v for k, v in value.items()}
    if isinstance(value, os.PathLike):
        return folder / Path(value).expanduser()
    if not (isinstance(value, str) and ".py" in value.lower()):
        return value
    if "," in value and not os.path.isfile(folder / value):
        return _resolved_in(folder, value.split(","))
    return str(folder / os.path.expanduser(value.strip())) if is_file_name(value) else value


def _with_files_from(folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    if isinstance(options["construction"], str):
        options["construction"] = catalogue.terms_of(options["construction"])
    for key in options.keys() & {"construction", "algorithm", "metric"}:
        options[key] = _resolved_in(folder, options[key])
    params = dict(options.get("params", {}))
    for key, value in params.items():  # such as a table of data
        if isinstance(value, str | os.PathLike) and Path(value).suffix:
            params[key] = str(folder / value) if os.path.isfile(folder / value) else value
    return options | {"params": params}


def _check_keys(options: Options) -> None:
    for key in (key for key in options if key not in _KEYS):
        if key in _COMMAND_OPTIONS:
            raise InputError(f"{key} is not part of a claim. Leave it out.")
        if key in ("T", "tau"):
            raise InputError(f"write {'steps' if key == 'T' else 'horizon'}= for {key}.")
        raise InputError(f"{key!r} is spelt {match_name(key, _KEYS, 'option')}.")


def _full_options(options: dict[str, Any], full: Options) -> dict[str, Any]:
    trials = count(options, "trials", 1, LARGEST_TRIALS)
    if full and trials and "quantile" not in options:  # a quantile may need every trial
        options["trials"] = min(trials, max(trials // _FULL_TRIALS_DIVISOR, _FEWEST_TRIALS))
    return merged(options, full)


def _measures_stability(options: Options) -> bool:
    value = options.get("metric", [])
    items = value if isinstance(value, list | tuple) else [value]
    names = {
        normalise_name(name) for item in items if isinstance(item, str) for name in item.split(",")
    }
    return "t0" in options or not names.isdisjoint(measures.OF_A_PAIR)


def _has_enough_points(plan: Plan, claim: ScopedBound) -> bool:
    if claim.bound.exact_constants:  # an inequality can be tested at a single point
        return True
    lines = (line for group in plan.groups for line in group.lines)
    return plan.own_grid and max(len(line.x) for line in lines) >= FEWEST_POINTS


def _planned_run(claim: Claim, case: Case, sweep: Sweep, options: dict[str, Any]) -> Run:
    job = Experiment.checked(options, "", _measures_stability(options))
    plan = job.plan
    if not _has_enough_points(plan, claim):
        raise InputError(
            f'it needs a list of {FEWEST_POINTS} values or more to fit, such as n="8:128:5".'
        )
    for cell in plan.cells:
        claim.needs(cell.point)  # so that a fault in it shows before any work
    return Run(claim, case, sweep, plan, job.precision)


def _check_expected(claim: Claim, runs: list[Run]) -> None:
    """Raise InputError for an expected verdict that is about nothing that runs."""
    stated = dict.fromkeys(key for case in claim.cases for key in case.verdicts if key[1])
    for sweep, algorithm in stated:
        relevant = (run for run in runs if run.sweep and sweep in ("", run.sweep.name))
        variants = [each for run in relevant for each in run.plan.request.algorithms]
        names = [*(each.name for each in variants), *map(label_of, variants)]
        names += [] if sweep else [each.name for each in claim.sweeps]
        with errors_prefixed("expected"):
            match_name(
                algorithm, dict.fromkeys(names), "algorithm" if sweep else "sweep or algorithm"
            )


def _with_claim(claim: Claim, runs: list[Run]) -> list[Run]:
    """Word the claim for what its sweeps measure, and put it in place of their bare rate."""
    requests = [run.plan.request for run in runs]
    metric, *others = dict.fromkeys(request.metrics[0] for request in requests)
    if others:
        raise InputError(f"it is about both {metric} and {others[0]}. Write a claim for each.")
    iterates = {each.iterate for request in requests for each in request.algorithms}
    named = tuple(each for each in ITERATES if each in iterates)
    subject = subject_of(claim.on, named if iterates <= {*ITERATES} else (), metric)
    # It covers every algorithm, as the sweeps run only those that the claim is about.
    worded = ScopedBound(
        bound=replace(claim.bound, subject=subject),
        regimes=claim.regimes,
        needs=claim.needs,
        remark=claim.remark,
        figure=claim.figure,
    )

    def judged(plan: Plan) -> Plan:
        return replace(plan, groups=tuple(replace(group, claim=worded) for group in plan.groups))

    return [run._replace(claim=worded, plan=judged(run.plan)) for run in runs]


def runs_of(claim: Claim, seed: int, full: bool, folder: Path | None = None) -> list[Run]:
    """Plan every sweep of a claim, which may name files in `folder`."""
    runs = []
    regimes = dict.fromkeys(sweep.regime for sweep in claim.sweeps)
    common = {
        "construction": claim.construction,
        "seed": seed,
        "bound": claim.bound.side,
        "rate": claim.bound.rate.formula,
        "up_to": claim.bound.up_to and claim.bound.up_to.formula,
        "exact_constants": claim.bound.exact_constants,
    }
    for regime, case, sweep in product(regimes, claim.cases, claim.sweeps):
        if sweep.regime != regime:
            continue
        place = f"case {case.number}, " if len(claim.cases) > 1 else ""
        with errors_prefixed(f"{place}sweep {sweep.name}"), flags_as_keys():
            options = merged({"toward": "large"}, case.options, sweep.options)
            _check_keys({**options, **sweep.full})
            if isinstance(options["toward"], Mapping):  # an axis that it does not name
                options["toward"] = {EVERY_AXIS: "large", **options["toward"]}
            if full:
                options = _full_options(options, sweep.full)
            options |= common
            if folder:
                options = _with_files_from(folder, options)
            runs.append(_planned_run(claim, case, sweep, options))
    _check_expected(claim, runs)
    return _with_claim(claim, runs)


def run_of_construction(file: str, seed: int) -> Run:
    """Plan the claim of a user's construction, on its own grid."""
    plan = Experiment.checked({"construction": file, "seed": seed}, "").plan
    if (claim := plan.request.own_claim) is None:
        raise InputError(
            f'{file} claims no rate. Give it claim=scolab.ClaimedRate("1/n", bound="lower").'
        )
    if not _has_enough_points(plan, claim):
        raise InputError(
            f"{file}'s grid is too short to fit. Give it a list of {FEWEST_POINTS} values or more."
        )
    return Run(claim, Case(), None, plan, None)

"""Turn a sweep's options into a request. Flags, a TOML file and Python all give the same ones."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...analysis.bounds import EVERY_AXIS, VARIABLES, Toward, TypedClaim, directions
from ...analysis.expressions import Expression, items_of, parse_expression
from ...analysis.wording import EXCESS, in_words, listed
from ...constructions.core.problem import Problem
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ...extras import require
from .. import catalogue
from ..backends import BACKENDS
from ..backends.executor import Backend
from ..cells import DEFAULT_TEST_SAMPLES
from ..claims import REGIMES, ScopedBound
from ..core import rule
from ..core.variant import ITERATES
from ..engine import limits
from ..engine.cache_key import version_of
from ..engine.placement import Placement
from ..options import DEFAULT_GRID, DEFAULT_SEED, DEFAULT_T0
from ..search.ranges import ranges_from, with_placeholders
from .declared import declared_backend
from .grid import CORE, core_name
from .hyper_axes import hyper_axes
from .methods import algorithms_from, metrics_from, quantiles_from
from .plan import Request
from .typed import as_text, assignments, count, switch, text_of

STANDARD_GRID = {"n": "8:128:5", "horizon": "4*n"}
_GRID_WITH_NO_SAMPLES = {"steps": "16:1024:7"}


def settings_from(options: Mapping[str, Any], problem: Problem) -> dict[str, str]:
    """Read the grid and the parameters. The option `params` is a mapping or a list of pairs."""
    settings = {name: text for name in CORE if (text := text_of(options, name)) is not None}
    for key, value in assignments(options, "params"):
        text = as_text(f"set {key}", value)
        if core_name(key) in CORE:
            raise InputError(f"{key} is not a parameter. Write --{core_name(key)} {text} instead.")
        name = problem.parameter(key).name
        if name in settings:
            raise InputError(f"--set {name} is given twice. Write one list, such as {name}=A,B.")
        settings[name] = text
    return {name: text for name, text in settings.items() if normalise_name(text) != "auto"}


def is_list(text: str) -> bool:
    return len(items_of(text)) > 1 or ":" in text


def _with_default_grid(
    settings: dict[str, str], problem: Problem, regime: bool, hyper_axis: bool, searches_eta: bool
) -> dict[str, str]:
    """Fill in the missing settings from a default grid, for a construction with no sweeps."""
    names = [*CORE, *(parameter.name for parameter in problem.parameters)]
    with errors_prefixed(f"{problem.name}'s grid"):
        defaults = {
            match_name(core_name(str(k)), names, "setting"): as_text(k, v)
            for k, v in problem.construction.grid.items()
        }
        if {"steps", "horizon"} <= defaults.keys():
            raise InputError("steps and horizon both set T. Give one of them.")
    defaults = defaults or dict(_GRID_WITH_NO_SAMPLES if problem.deterministic else STANDARD_GRID)
    textual = [parameter.name for parameter in problem.parameters if parameter.is_text]
    if hyper_axis or any(is_list(text) for name, text in settings.items() if name not in textual):
        defaults = {
            name: text for name, text in defaults.items() if name in textual or not is_list(text)
        }
    for name in ("steps", "horizon"):
        if {"steps", "horizon"} & settings.keys() or (
            regime and not is_list(defaults.get(name, ""))
        ):
            defaults.pop(name, None)
    eta = defaults.get("eta", DEFAULT_GRID["eta"])
    if searches_eta and "horizon" in defaults and not is_list(f"{defaults['horizon']}+{eta}"):
        # T stays that of the default sweep.
        defaults["steps"] = f"({defaults.pop('horizon')})/({eta})"
    return defaults | settings


def _names_or_any(typed: str, names: tuple[str, ...], what: str) -> tuple[str, ...] | None:
    """Parse a comma-separated list of names. Return None if it includes "any"."""
    words = tuple(match_name(word, (*names, "any"), what) for word in typed.split(","))
    return None if "any" in words else words


def _stated_claim(
    problem: Problem, numeric: list[str]
) -> tuple[ScopedBound, dict[str, Toward], dict[str, str]]:
    """Return the construction's own claim, its directions, and the algorithms that it covers."""
    stated = problem.construction.claim
    assert stated is not None
    with errors_prefixed(f"{problem.name}'s claim"):
        bound = TypedClaim.among(vars(stated)).parsed(numeric)
        toward = directions(stated.toward, numeric)
        names = _names_or_any(
            as_text("algorithm", stated.algorithm), (*rule.FOLDER.names,), "algorithm"
        )
        iterates = _names_or_any(as_text("iterate", stated.iterate), ITERATES, "iterate")
    assert bound is not None
    source = f"stated in {problem.name}"
    subject = f"the {listed(iterates)} iterate's excess risk" if iterates else bound.subject
    claim = ScopedBound(
        bound=replace(bound, source=source, subject=subject), algorithms=names, iterates=iterates
    )
    defaults = {"algorithm": ",".join(names or ()), "iterate": ",".join(iterates or ())}
    return claim, toward, {key: text for key, text in defaults.items() if text}


def _backend(options: Mapping[str, Any]) -> Backend:
    typed = text_of(options, "backend")
    return BACKENDS["cpu" if typed is None else match_name(typed, BACKENDS, "back end")]


def _coupling(options: Mapping[str, Any], problem: Problem, numeric: list[str]) -> Expression:
    if problem.deterministic:
        raise InputError(f"{problem.name} has no samples to replace. Choose another construction.")
    for part in (part for part in problem.parts if part.is_finite_sum):
        raise InputError(
            f"{part.name} is a fixed finite sum, and has no fresh sample to put in. Give it "
            "sample= in place of components=."
        )
    for part in (part for part in problem.parts if part is not problem):
        if part.construction.neighbours:
            raise InputError(
                f"{part.name} has its own pair of training sets, which a sum cannot take. Measure "
                "its stability alone."
            )
    with errors_prefixed("--t0"):
        typed = text_of(options, "t0") or DEFAULT_T0
        return parse_expression(typed, (*VARIABLES, *numeric))


def _coupled_defaults(settings: dict[str, str], problem: Problem) -> dict[str, str]:
    return {each.name: each.coupled for each in problem.parameters if each.coupled} | settings


def request_from(options: Mapping[str, Any], coupled: bool = False) -> Request:
    """Build a request from options. `coupled` asks for pairs on neighbouring training sets."""
    if options.get("construction") is None:
        raise InputError("name a construction, as in --construction lemma14. See `scolab list`.")
    entry = catalogue.find(options["construction"])
    problem = entry.problem
    numeric, version = problem.numeric_parameters, version_of(problem)
    claim, toward, stated = (
        _stated_claim(problem, numeric) if problem.construction.claim else (None, {}, {})
    )
    backend = _backend(options)
    algorithms = algorithms_from(options, entry, backend, stated)
    metrics, further = metrics_from(options, problem, coupled)
    numeric = [*numeric, *rule.hyperparameters_of(each.rule for each in algorithms)]
    fits_excess_risk = metrics[0] == EXCESS and not coupled
    if not fits_excess_risk:  # a construction's claims concern only the excess risk
        claim, toward = None, {}
    quantiles = quantiles_from(options, metrics)
    columns = [quantile.column for quantile in quantiles]
    texts = {key: text_of(options, key) for key in ("rate", "bound", "up_to")}
    bound = TypedClaim.among({**options, **texts}).parsed(numeric)
    # A stated claim is about the mean, but a rate given with --quantile is about the quantile.
    metrics = (*columns, *metrics) if bound else (*metrics, *columns)
    if bound:
        bound = replace(bound, subject=f"the {in_words(metrics[0])}")
        claim, toward = ScopedBound(bound=bound), {}
    declared = fits_excess_risk and bool(catalogue.claims_on(problem))
    if given := directions(options.get("toward"), numeric):
        if not (claim or declared):
            raise InputError("--toward has no claim to test. Give one with --rate and --bound.")
        toward = given if EVERY_AXIS in given else toward | given
    regime = text_of(options, "regime")
    ranges = ranges_from(options, problem, algorithms)
    settings = with_placeholders(settings_from(options, problem), ranges)
    if coupled:
        settings = _coupled_defaults(settings, problem)
    if not declared or declared_backend(problem) not in ("", backend.name):
        searches = any(hyper_axes(algorithms)), any(each.name == "eta" for each in ranges)
        settings = _with_default_grid(settings, problem, bool(regime), *searches)
    test_samples = count(options, "test_samples", 1, limits.LARGEST_TEST_SAMPLES)
    if test_samples and not problem.estimated:
        raise InputError(f"{problem.name}'s risk is in closed form. Leave out --test-samples.")
    return Request(
        entry=entry,
        backend=backend,
        algorithms=algorithms,
        regime=None if regime is None else REGIMES[match_name(regime, REGIMES, "regime")],
        settings=settings,
        own_claim=claim,
        toward=toward,
        version=version,
        metrics=metrics,
        further_metrics=further,
        quantiles=quantiles,
        ranges=ranges,
        coupled=_coupling(options, problem, numeric) if coupled else None,
        trials=count(options, "trials", 1, limits.LARGEST_TRIALS),
        test_samples=test_samples or DEFAULT_TEST_SAMPLES,
        seed=seed_from(options),
        paired=switch(options, "paired"),
    )


def seed_from(options: Mapping[str, Any]) -> int:
    seed = count(options, "seed", 0, 2**63 - 1)
    return DEFAULT_SEED if seed is None else seed


def placement_from(options: Mapping[str, Any]) -> Placement:
    keys = ("client", "scheduler", "workers", "threads")
    given = [key for key in keys if options.get(key) is not None]
    if len(given) > 1:
        raise InputError(f"--{given[0]} and --{given[1]} both say where to run. Give one of them.")
    client, scheduler = options.get("client"), options.get("scheduler")
    if client is not None and not hasattr(client, "nthreads"):
        raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        raise InputError("--scheduler takes an address, such as tcp://node1:8786.")
    threads = count(options, "threads", 1, limits.LARGEST_THREADS)
    workers = count(options, "workers", 1, limits.LARGEST_WORKERS)
    placement = Placement(threads, client, scheduler, workers)
    if placement.on_a_cluster:
        require("dask", f"--{given[0]}")
    return placement

"""Each option is declared once here, which gives its Python keyword, flag and TOML key.

planning/request.py reads their values.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    ParamSpec,
    TypeAlias,
    TypedDict,
    TypeVar,
    get_args,
    get_type_hints,
)

from ..analysis.figures.look import SCALES, STYLES, WIDTHS
from ..constructions.core.construction import Construction, Values
from ..errors import flags_as_keys
from .backends import BACKENDS
from .cells import DEFAULT_TEST_SAMPLES
from .claims import REGIMES
from .core import measures, rule
from .core.algorithm import Algorithm
from .core.metric import Metric
from .core.variant import MOMENTUM_KINDS, SAMPLINGS
from .experiments.precision import DEFAULT_MOST_TRIALS

Term: TypeAlias = str | os.PathLike[str] | Construction
Source: TypeAlias = Term | Sequence[Term]  # several stand for their direct sum
Words: TypeAlias = str | Sequence[str]
AlgorithmChoice: TypeAlias = str | os.PathLike[str] | Algorithm | Mapping[str, Any]
MetricChoice: TypeAlias = str | os.PathLike[str] | Metric
_P = ParamSpec("_P")
_T = TypeVar("_T")
ASSIGNMENT, RANGE, RENAMING = "KEY=LIST", "KEY=LOW:HIGH", "OLD=NEW"

DEFAULT_GRID = {"eta": "0.5", "steps": "1024", "n": "64"}
DEFAULT_SEED = 0
DEFAULT_T0 = "min(n, T/2)"


class Flag(NamedTuple):
    """A flag describes an option on the command line. An option without one is Python-only."""

    value: str  # its placeholder in the help; empty for a switch
    meaning: str
    default: object = ""  # as shown in the help; a command may override it
    spellings: tuple[str, ...] = ()  # if the flag is not just the option's name


class GridOptions(TypedDict, total=False):
    eta: Annotated[Values | None, Flag("LIST", "The step sizes.", DEFAULT_GRID["eta"])]
    steps: Annotated[
        Values | None,
        Flag("LIST", "The numbers of steps T.", DEFAULT_GRID["steps"], ("--steps", "-T")),
    ]
    horizon: Annotated[
        Values | None, Flag("LIST", 'Set eta*T instead of --steps, as in --horizon "4*n".')
    ]
    n: Annotated[Values | None, Flag("LIST", "The sizes of the training set.", DEFAULT_GRID["n"])]


class PointOptions(GridOptions, total=False):
    params: Annotated[
        Mapping[str, Values] | None,
        Flag(
            ASSIGNMENT, "Set a parameter of the construction. Repeat it for more.", "", ("--set",)
        ),
    ]


class MethodOptions(TypedDict, total=False):
    """The options that describe a full-batch method."""

    iterate: Annotated[
        Words | None,
        Flag(
            "NAME",
            "The output: the average of the iterates, the last one, or a suffix average.",
            "average, and last for a homogeneous model",
        ),
    ]
    algorithm: Annotated[
        AlgorithmChoice | Sequence[AlgorithmChoice] | None,
        Flag(
            "NAME",
            f"The algorithms to run: {', '.join(rule.FOLDER.names)}, or your FILE.py.",
            "gd and sgd, or those that the claim is about",
        ),
    ]
    hyper: Annotated[
        Mapping[str, Values] | None,
        Flag(
            ASSIGNMENT,
            "Set a hyperparameter, such as rho=0.1 or ridge=1/n. Three values or more make it an "
            "axis. Repeat it for more.",
        ),
    ]
    schedule: Annotated[
        Words | None,
        Flag("EXPR", 'The multiplier of eta at step t, such as 1/t or "1/sqrt(t)".', "constant"),
    ]
    momentum: Annotated[
        Values | None, Flag("EXPR", 'The momentum of GD and SGD, as 0.9 or "(t-1)/(t+2)".', 0)
    ]
    momentum_kind: Annotated[
        Words | None,
        Flag("NAME", f"The kind of momentum: {' or '.join(MOMENTUM_KINDS)}.", MOMENTUM_KINDS[0]),
    ]
    suffix: Annotated[
        Values | None, Flag("SHARE", "The fraction of the iterates in the suffix average.", 0.5)
    ]


class AlgorithmOptions(MethodOptions, total=False):
    batch: Annotated[Values | None, Flag("SIZE", "The minibatch size, such as 8 or n/4.", 1)]
    sampling: Annotated[
        Words | None,
        Flag("NAME", f"How the batches are drawn: {', '.join(SAMPLINGS)}.", SAMPLINGS[0]),
    ]
    step_kind: Annotated[
        Words | None,
        Flag(
            "NAME",
            "Whether a homogeneous model's schedule gives the nominal or the effective step.",
            "nominal",
        ),
    ]
    radius: Annotated[
        Values | None,
        Flag("R", "Project each iterate onto the ball of this radius about 0.", "none"),
    ]


class ClaimOptions(TypedDict, total=False):
    rate: Annotated[
        str | None, Flag("EXPR", 'The rate to compare with, such as "1/(eta*T) + 1/n".')
    ]
    bound: Annotated[
        Literal["lower", "upper"] | None,
        Flag("SIDE", "Whether the rate is a lower or an upper bound."),
    ]
    toward: Annotated[
        str | Mapping[str, str] | None,
        Flag(
            "END",
            "The limit in which the bound is claimed: small, large, or one for each axis, as in "
            "n=large,eta=small.",
        ),
    ]
    up_to: Annotated[
        str | None, Flag("EXPR", 'A factor that the bound leaves open, such as "log(T)^2".')
    ]
    exact_constants: Annotated[
        bool | None, Flag("", "Test the inequality itself, constants included, at every point.")
    ]


class SeedOption(TypedDict, total=False):
    seed: Annotated[int | None, Flag("N", "The seed of every random draw.", DEFAULT_SEED)]


class ThreadOptions(TypedDict, total=False):
    threads: Annotated[int | None, Flag("N", "The number of threads.", "one for each core")]
    progress: bool


class RunOptions(PointOptions, AlgorithmOptions, SeedOption, ThreadOptions, total=False):
    trials: Annotated[int | None, Flag("N", "Independent training sets for each grid point.")]
    test_samples: Annotated[
        int | None,
        Flag(
            "N",
            "Test samples drawn in each trial to estimate a risk that has no closed form.",
            DEFAULT_TEST_SAMPLES,
        ),
    ]
    backend: Annotated[
        str | None,
        Flag(
            "NAME",
            f"The back end to run on: {', '.join(BACKENDS)}.",
            "cpu, uncompiled for a very small job of your own",
        ),
    ]
    metric: Annotated[
        MetricChoice | Sequence[MetricChoice] | None,
        Flag(
            "NAME",
            f"The metrics to measure: {', '.join(measures.FOLDER.names)}, or your FILE.py. A "
            "sweep fits each, and --rate applies to the first.",
            "excess_risk",
        ),
    ]
    store: str | os.PathLike[str] | None
    client: Any


class FittedOptions(RunOptions, ClaimOptions, total=False):
    quantile: Annotated[
        Values | None,
        Flag("Q", "Also fit this quantile of each metric, such as 0.9. --rate then applies to it."),
    ]
    best: Annotated[
        Mapping[str, Values] | None,
        Flag(
            RANGE,
            "Minimise the first metric over eta, T, the horizon or a hyperparameter, at each "
            "point, as in eta=1/T:1.95. Repeat it for more.",
        ),
    ]
    worst: Annotated[
        Mapping[str, Values] | None,
        Flag(
            RANGE,
            "Maximise it over a parameter of the construction, as in a=1e-4:1. With --best, the "
            "result is the least of the worst cases.",
        ),
    ]
    paired: Annotated[
        bool | None,
        Flag("", "Run every point on the same random draws, so that noise cancels along a sweep."),
    ]
    save_trials: Annotated[bool, Flag("", "Also write trials.csv, with a row for each trial.")]
    precision: Annotated[
        float | None,
        Flag("X", "Add trials until each grid point's relative standard error is at most X."),
    ]
    max_trials: Annotated[
        int | None,
        Flag("N", "The most trials that --precision gives a grid point.", DEFAULT_MOST_TRIALS),
    ]


class SweepOptions(FittedOptions, total=False):
    regime: Annotated[
        str | None,
        Flag(
            "NAME",
            f"Run only the sweeps of one regime: {' or '.join(REGIMES)}. On your own grid it makes "
            f"the default horizon {' or '.join(r.default_horizon for r in REGIMES.values())}.",
            "both",
        ),
    ]


class StabilityOptions(FittedOptions, total=False):
    t0: Annotated[
        str | int | None,
        Flag(
            "EXPR",
            "The number of initial steps in which a conditional pair avoids the replaced sample.",
            DEFAULT_T0,
        ),
    ]


class TrajectoryOptions(RunOptions, total=False):
    checkpoints: Annotated[int | None, Flag("N", "Score each run at up to N steps.")]


class CheckOptions(PointOptions, SeedOption, total=False):
    """The options of `check`."""


class WorstCaseOptions(TypedDict, total=False):
    smoothness: Annotated[
        float | str | None, Flag("L", "The smoothness of every loss, or inf for none.", 1)
    ]
    lipschitz: Annotated[
        float | str | None, Flag("G", "The Lipschitz constant of every loss.", "none")
    ]
    not_realizable: Annotated[
        bool | None, Flag("", "Also cover problems whose losses have no common minimiser.")
    ]
    noise: Annotated[
        float | str | None,
        Flag(
            "SIZE",
            "The largest root mean square of the gradients at the minimiser. It implies "
            "--not-realizable.",
        ),
    ]
    projected: Annotated[
        bool | None,
        Flag("", "Project each step on the worst convex domain that lies within 1 of the start."),
    ]


class ProofOptions(TypedDict, total=False):
    instance: Annotated[
        bool | None, Flag("", "Also give the worst problem, and check it in coordinates.")
    ]
    certify: Annotated[bool | None, Flag("", "Also prove the ceiling in exact arithmetic.")]


class CeilingOptions(
    GridOptions, MethodOptions, WorstCaseOptions, ProofOptions, ThreadOptions, total=False
):
    best: Mapping[str, Values] | None
    store: str | os.PathLike[str] | None


class StyleOptions(TypedDict, total=False):
    style: Annotated[
        str | None,
        Flag(
            "NAME",
            f"Draw for a venue, with the caption in a .tex file: {', '.join(STYLES)}.",
        ),
    ]
    width: Annotated[
        str | None, Flag("NAME", f"The width in that venue: {' or '.join(WIDTHS)}.", WIDTHS[0])
    ]


class LayoutOptions(StyleOptions, total=False):
    size: Annotated[
        str | tuple[float, float] | None,
        Flag("WxH", "The size, as 6x2.5 in inches or 14x6cm. The caption goes in a .tex file."),
    ]
    panels: Annotated[
        int | str | Sequence[int] | None, Flag("LIST", "The panels to draw, such as 1,3.", "all")
    ]
    xlabel: Annotated[str | None, Flag("TEXT", "The label of the x axes.")]
    ylabel: Annotated[str | None, Flag("TEXT", "The label of the y axes.")]


class FigureOptions(LayoutOptions, total=False):
    xscale: Annotated[
        str | None,
        Flag("NAME", f"The scale of the x axes: {' or '.join(SCALES)}.", SCALES[0]),
    ]
    names: Annotated[
        Mapping[str, str] | None,
        Flag(
            RENAMING, 'Rename a curve, as in "GD=full batch". Repeat it for more.', "", ("--name",)
        ),
    ]
    line: Annotated[
        str | Sequence[str] | None,
        Flag("LIST", 'Further rates to draw for reference, such as "1/n,1/sqrt(n)".'),
    ]
    ratio: Annotated[bool | None, Flag("", "Plot each curve divided by the claimed rate.")]


class CommandOptions(StyleOptions, total=False):
    """These options are not Python keywords: Python has `client`, `store` and `save` instead."""

    construction: Annotated[
        Source, Flag("NAME", "A built-in such as lemma14, your FILE.py, or a direct sum A+B.")
    ]
    workers: Annotated[int, Flag("N", "Run on a Dask cluster of N processes on this machine.")]
    scheduler: Annotated[str, Flag("ADDRESS", "Run on the workers of this Dask scheduler.")]
    out: Annotated[str, Flag("DIR", "The folder for the results.")]
    dry_run: Annotated[
        bool, Flag("", "Run nothing, and show each grid point's stored trials and its cost.")
    ]


PYTHON_DEFAULTS = {"progress": True, "save_trials": False}  # the rest are None


@cache
def flags_of(options: type) -> dict[str, Flag]:
    """Map the keyword of each option that has a flag to that flag."""
    marks = {key: get_args(hint) for key, hint in options.__annotations__.items()}
    return {key: each for key in marks for each in marks[key] if isinstance(each, Flag)}


FLAGS = {
    key: flag
    for options in (
        SweepOptions,
        StabilityOptions,
        TrajectoryOptions,
        CeilingOptions,
        FigureOptions,
        CommandOptions,
    )
    for key, flag in flags_of(options).items()
}
TOML_KEYS = tuple(
    key for key in flags_of(CommandOptions) | flags_of(SweepOptions) if key != "dry_run"
)


def public(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Spell out a function's `**options` in its signature, and refuse any other keyword.

    The function's error messages then name keywords instead of command-line flags.
    """
    plain = inspect.signature(function)
    *named, rest = plain.parameters.values()
    keywords = [
        inspect.Parameter(key, rest.KEYWORD_ONLY, default=PYTHON_DEFAULTS.get(key), annotation=hint)
        for key, hint in get_type_hints(*get_args(rest.annotation)).items()
    ]
    signature = plain.replace(parameters=[*named, *keywords])

    @wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        for key in kwargs.keys() - signature.parameters.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {key!r}")
        with flags_as_keys():
            return function(*args, **kwargs)

    vars(checked)["__signature__"] = signature
    return checked

"""The public functions of the `scolab` package."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack, get_args, get_type_hints

import pandas as pd

from ..analysis.curves import fits_table
from ..analysis.wording import EXCESS
from ..errors import InputError, flags_as_keys
from .experiments.ceiling import Ceilings
from .experiments.redrawing import sections_of_table
from .experiments.sweep import Experiment
from .experiments.sweep_result import SweepResult
from .experiments.trajectory import Trajectories
from .experiments.trajectory_result import TrajectoryResult
from .job import Job, R
from .lab import Lab
from .options import (
    PYTHON_DEFAULTS,
    CeilingOptions,
    CheckOptions,
    ClaimOptions,
    SeedOption,
    Source,
    StabilityOptions,
    SweepOptions,
    ThreadOptions,
    TrajectoryOptions,
)
from .paper import Paper
from .premises.run import check_all, findings_table
from .verify.job import Verification

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .verify.run import VerificationResult

_P = ParamSpec("_P")
_T = TypeVar("_T")


class _VerifyOptions(SeedOption, ThreadOptions, total=False):
    store: str | os.PathLike[str] | None
    client: Any


def _public(function: Callable[_P, _T]) -> Callable[_P, _T]:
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

    @functools.wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        for key in kwargs.keys() - signature.parameters.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {key!r}")
        with flags_as_keys():
            return function(*args, **kwargs)

    vars(checked)["__signature__"] = signature
    return checked


def _run(
    function: str,
    check: Callable[[Mapping[str, Any], str], Job[R]],
    subject: object,
    options: Mapping[str, Any],
    keyword: str = "construction",
) -> R:
    given = {keyword: subject, **options}
    shown = (
        f"{key}={value!r}"
        for key, value in given.items()
        if value is not None and value is not False and key != "progress"
    )
    job, store = check(given, f"scolab.{function}({', '.join(shown)})"), options.get("store")
    if not isinstance(store, str | os.PathLike | None) or store == "":
        raise InputError(f"store must be the name of a folder, not {store!r}.")
    folder = None if store is None else Path(store).expanduser()
    return job.run(options.get("progress", True), folder)


@_public
def sweep(construction: Source, **options: Unpack[SweepOptions]) -> SweepResult:
    """Sweep a construction (a built-in's name, a file or a `Construction`) like `scolab sweep`.

    Each argument is the flag of its name, and `params` is `--set`. A list may be a sequence, or
    text such as "16:1024:7". An item of `algorithm` may be a mapping with parts of its own, such
    as {"name": "sgd", "batch": 8}. `store` is a folder whose store keeps and supplies trials, and
    `client` a dask.distributed.Client. No other file is written until the result's `save`.
    """
    return _run("sweep", Experiment.checked, construction, options)


@_public
def stability(construction: Source, **options: Unpack[StabilityOptions]) -> SweepResult:
    """Run pairs on neighbouring training sets like `scolab stability`, with `sweep`'s arguments."""
    coupled = functools.partial(Experiment.checked, coupled=True)
    return _run("stability", coupled, construction, options)


@_public
def trajectory(construction: Source, **options: Unpack[TrajectoryOptions]) -> TrajectoryResult:
    """Follow single runs step by step, as `scolab trajectory` does. The arguments are `sweep`'s."""
    return _run("trajectory", Trajectories.checked, construction, options)


@_public
def verify(
    paper: Paper | str | os.PathLike[str], *, full: bool = False, **options: Unpack[_VerifyOptions]
) -> "VerificationResult":
    """Verify a `Paper`, a file, or a built-in paper or claim, as `scolab verify` does.

    The result has the table `verdicts`, `as_expected`, the scoreboard as `summary`, and
    `save(folder)`, which writes the report. `store` and `client` are as for `sweep`.
    """

    def check(given: Mapping[str, Any], command: str) -> Verification:
        return Verification.checked({**given, "names": [paper]}, command)

    return _run("verify", check, paper, {"full": full, **options}, "paper")


@_public
def check(construction: Source, **options: Unpack[CheckOptions]) -> pd.DataFrame:
    """Test a construction's premises, as `scolab check` does, with a row for each at each point.

    A row whose `verdict` is "fails" has the offending point in `w` and `z`.
    """
    return findings_table(list(check_all({"construction": construction, **options})))


@_public
def ceiling(**options: Unpack[CeilingOptions]) -> pd.DataFrame:
    """Compute the table of ceiling.csv, as `scolab ceiling` does."""
    job = Ceilings.checked(options)
    with Lab.opened(show_progress=options.get("progress", True)) as lab:
        return job.table(lab)


@_public
def fit(
    results: pd.DataFrame, *, axis: str, metric: str = EXCESS, **claim: Unpack[ClaimOptions]
) -> pd.DataFrame:
    """Fit the slopes of a results table along `axis`, with the columns of fits.csv.

    The rows are split into the fewest lines on which all else is fixed or moves with the axis.
    With `rate` and `bound` each line gets a verdict. Only rows of status "ok" are fitted.
    """
    return fits_table(sections_of_table(results, axis, metric, **claim))


@_public
def plot(
    results: pd.DataFrame,
    *,
    axis: str,
    metric: str = EXCESS,
    ax: "Axes | Sequence[Axes] | None" = None,
    **claim: Unpack[ClaimOptions],
) -> "Figure":
    """Plot the lines that `fit` fits, one panel each, on a new figure or on the given axes."""
    from ..analysis.figures.rates import draw_on, rates_figure

    sections = sections_of_table(results, axis, metric, **claim)
    return rates_figure(sections) if ax is None else draw_on(ax, sections)

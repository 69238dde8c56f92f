"""The public functions of the `scolab` package."""

import functools
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import pandas as pd

from ..analysis.curves import fits_table
from ..analysis.wording import EXCESS
from ..errors import InputError
from ..spreadsheets import sheet_of
from .ceiling.job import Ceilings
from .experiments.redrawing import drawn, sections_of_frame, table_in
from .experiments.sweep import Experiment
from .experiments.sweep_result import SweepResult
from .experiments.trajectory import Trajectories
from .experiments.trajectory_result import TrajectoryResult
from .job import Job, R
from .options import (
    CeilingOptions,
    CheckOptions,
    ClaimOptions,
    FigureOptions,
    SeedOption,
    Source,
    StabilityOptions,
    SweepOptions,
    ThreadOptions,
    TrajectoryOptions,
    public,
)
from .paper import Paper
from .planning.looks import look_from
from .premises.run import check_all, findings_table
from .verify.job import Verification

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .experiments.discovery import DiscoveryResult
    from .verify.run import VerificationResult


class _VerifyOptions(SeedOption, ThreadOptions, total=False):
    store: str | os.PathLike[str] | None
    client: Any
    verbose: bool | None


class _FitOptions(ClaimOptions, total=False):
    x: Hashable | None
    y: Hashable | None
    by: Hashable | Sequence[Hashable] | None
    stderr: Hashable | None


class _PlotOptions(_FitOptions, FigureOptions, total=False):
    """The options of `plot`."""


class _DiscoverOptions(TypedDict, total=False):
    y: Hashable | None
    model: str | None
    by: Hashable | Sequence[Hashable] | None
    stderr: Hashable | None


def _folder_of_the_store(options: Mapping[str, Any]) -> Path | None:
    store = options.get("store")
    if not isinstance(store, str | os.PathLike | None) or store == "":
        raise InputError(f"store must be the name of a folder, not {store!r}.")
    return None if store is None else Path(store).expanduser()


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
    job = check(given, f"scolab.{function}({', '.join(shown)})")
    return job.run(options.get("progress", True), _folder_of_the_store(options))


@public
def sweep(construction: Source, **options: Unpack[SweepOptions]) -> SweepResult:
    """Sweep a construction (a built-in's name, a file or a `Construction`) like `scolab sweep`.

    Each argument is the flag of its name, and `params` is `--set`. A list may be a sequence, or
    text such as "16:1024:7". An item of `algorithm` may be a mapping with parts of its own, such
    as {"name": "sgd", "batch": 8}. `store` is a folder whose store keeps and supplies trials, and
    `client` a dask.distributed.Client. No other file is written until the result's `save`.
    """
    return _run("sweep", Experiment.checked, construction, options)


@public
def stability(construction: Source, **options: Unpack[StabilityOptions]) -> SweepResult:
    """Run pairs on neighbouring training sets like `scolab stability`, with `sweep`'s arguments."""
    coupled = functools.partial(Experiment.checked, coupled=True)
    return _run("stability", coupled, construction, options)


@public
def trajectory(construction: Source, **options: Unpack[TrajectoryOptions]) -> TrajectoryResult:
    """Follow single runs step by step, as `scolab trajectory` does. The arguments are `sweep`'s."""
    return _run("trajectory", Trajectories.checked, construction, options)


@public
def verify(
    paper: Paper | str | os.PathLike[str], *, full: bool = False, **options: Unpack[_VerifyOptions]
) -> "VerificationResult":
    """Verify a `Paper`, a file, or a built-in paper or claim, as `scolab verify` does.

    The result has the table `verdicts`, `as_expected`, the findings as `summary`, with every check
    if `verbose`, and `save(folder)`, which writes the report. `store` and `client` are as for
    `sweep`.
    """

    def check(given: Mapping[str, Any], command: str) -> Verification:
        return Verification.checked({**given, "names": [paper]}, command)

    return _run("verify", check, paper, {"full": full, **options}, "paper")


@public
def check(construction: Source, **options: Unpack[CheckOptions]) -> pd.DataFrame:
    """Test a construction's premises, as `scolab check` does, with a row for each at each point.

    A row whose `verdict` is "fails" has the offending point in `w` and `z`.
    """
    return findings_table(list(check_all({"construction": construction, **options})))


@public
def ceiling(**options: Unpack[CeilingOptions]) -> pd.DataFrame:
    """Compute the table of ceiling.csv, as `scolab ceiling` does.

    The columns `certificate`, `instance` and `schedules` hold what the command writes to files of
    their own. `store` is a folder whose store keeps and supplies the solved programs.
    """
    job, folder = Ceilings.checked(options), _folder_of_the_store(options)
    with job.lab(options.get("progress", True), folder) as lab:
        return job.solved(lab)[1]


@public
def fit(
    results: pd.DataFrame,
    *,
    axis: str | None = None,
    metric: str = EXCESS,
    **options: Unpack[_FitOptions],
) -> pd.DataFrame:
    """Fit log-log slopes, and return them with the columns of fits.csv.

    For any table, name its columns `x` and `y`, and any `by` and `stderr`, as for `scolab fit`.
    For a results table, `axis` and `metric` are enough: its rows are split into the fewest lines on
    which all else is fixed or moves with the axis. With `rate` and `bound` each gets a verdict.
    """
    return fits_table(sections_of_frame(results, axis, metric, options))


@public
def discover(
    results: pd.DataFrame | SweepResult | str | os.PathLike[str],
    x: Hashable | Sequence[Hashable],
    **options: Unpack[_DiscoverOptions],
) -> "DiscoveryResult":
    """Find the terms and exponents of a rate in the variables `x`, as `scolab discover` does.

    `results` is a sweep's result or folder, or any table or its file. With `model`, such as
    "E + A/n^a", that formula is fitted instead.
    """
    from .experiments.discovery import DiscoveryResult

    given = {"x": x, **options}
    record = {"kind": "discover", "command": f"scolab.discover(x={x!r})"}
    if isinstance(results, str | os.PathLike):
        return DiscoveryResult.of_file(table_in(Path(results).expanduser()), given, record)
    table = results.results if isinstance(results, SweepResult) else results
    return DiscoveryResult(sheet_of(table), given, "", record)


@public
def plot(
    results: pd.DataFrame,
    *,
    axis: str | None = None,
    metric: str = EXCESS,
    ax: "Axes | Sequence[Axes] | None" = None,
    **options: Unpack[_PlotOptions],
) -> "Figure":
    """Plot the lines that `fit` fits, on a new figure or on the given axes.

    `style`, `width`, `size`, `panels`, `xlabel`, `ylabel`, `xscale`, `names`, `line` and `ratio`
    are the flags of `scolab plot`.
    """
    from ..analysis.figures.drawings import draw_on_axes

    look, sections = look_from(options), sections_of_frame(results, axis, metric, options)
    return drawn(sections, look) if ax is None else draw_on_axes(ax, sections, look)

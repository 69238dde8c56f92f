"""The public functions, which `import scolab` offers."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd

from ..analysis.curves import Section, fits_table
from ..analysis.tables import sections_in
from ..analysis.wording import EXCESS
from ..constructions.definition import Point
from ..constructions.interface import Construction, Values
from ..errors import InputError, flags_as_keys
from .catalogue import provenance_of
from .ceiling import Ceilings
from .checking.run import check_all, findings_table
from .experiment import Experiment
from .sweep_result import SweepResult
from .trajectory import Trajectories
from .trajectory_result import TrajectoryResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_Term: TypeAlias = str | os.PathLike[str] | Construction
_Source: TypeAlias = _Term | Sequence[_Term]  # several stand for their direct sum
_Words: TypeAlias = str | Sequence[str]
_Algorithm: TypeAlias = str | Mapping[str, Values]
_Side: TypeAlias = Literal["lower", "upper"]
_Toward: TypeAlias = str | Mapping[str, str]


def _call(function: str, options: Mapping[str, object]) -> str:
    """For run.json."""
    given = (
        f"{key}={value!r}"
        for key, value in options.items()
        if value is not None and value is not False and key != "progress"
    )
    return f"scolab.{function}({', '.join(given)})"


def _folder(store: str | os.PathLike[str] | None) -> Path | None:
    if not isinstance(store, str | os.PathLike | None) or store == "":
        raise InputError(f"store must be the name of a folder, not {store!r}.")
    return None if store is None else Path(store).expanduser()


def sweep(
    construction: _Source,
    *,
    regime: str | None = None,
    eta: Values | None = None,
    steps: Values | None = None,
    horizon: Values | None = None,
    n: Values | None = None,
    params: Mapping[str, Values] | None = None,
    algorithm: _Algorithm | Sequence[_Algorithm] | None = None,
    batch: Values | None = None,
    sampling: _Words | None = None,
    schedule: _Words | None = None,
    step_kind: _Words | None = None,
    momentum: Values | None = None,
    momentum_kind: _Words | None = None,
    radius: Values | None = None,
    iterate: _Words | None = None,
    suffix: Values | None = None,
    metric: _Words | None = None,
    rate: str | None = None,
    bound: _Side | None = None,
    toward: _Toward | None = None,
    trials: int | None = None,
    test_samples: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    backend: str | None = None,
    save_trials: bool = False,
    precision: float | None = None,
    max_trials: int | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool = True,
) -> SweepResult:
    """Run a built-in's name, a Python file or a `Construction`, as `scolab sweep` does.

    Each argument is the flag of its name, and `params` is `--set`. A list may be a sequence, or
    text such as "16:1024:7". An item of `algorithm` may be a mapping with parts of its own, such
    as {"name": "sgd", "batch": 8}. `store` is a folder whose store keeps and supplies trials, and
    `client` a dask.distributed.Client. No other file is written until the result's `save`.
    """
    options = dict(locals())
    with flags_as_keys():
        return Experiment.checked(options, _call("sweep", options)).run(progress, _folder(store))


def stability(
    construction: _Source,
    *,
    eta: Values | None = None,
    steps: Values | None = None,
    horizon: Values | None = None,
    n: Values | None = None,
    params: Mapping[str, Values] | None = None,
    algorithm: _Algorithm | Sequence[_Algorithm] | None = None,
    batch: Values | None = None,
    sampling: _Words | None = None,
    schedule: _Words | None = None,
    step_kind: _Words | None = None,
    momentum: Values | None = None,
    momentum_kind: _Words | None = None,
    radius: Values | None = None,
    iterate: _Words | None = None,
    suffix: Values | None = None,
    t0: str | int | None = None,
    metric: _Words | None = None,
    rate: str | None = None,
    bound: _Side | None = None,
    toward: _Toward | None = None,
    trials: int | None = None,
    test_samples: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    backend: str | None = None,
    save_trials: bool = False,
    precision: float | None = None,
    max_trials: int | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
    progress: bool = True,
) -> SweepResult:
    """Run pairs on neighbouring samples, as `scolab stability` does. The rest is as in `sweep`."""
    options = dict(locals())
    with flags_as_keys():
        return Experiment.checked(options, _call("stability", options), coupled=True).run(
            progress, _folder(store)
        )


def trajectory(
    construction: _Source,
    *,
    eta: Values | None = None,
    steps: Values | None = None,
    horizon: Values | None = None,
    n: Values | None = None,
    params: Mapping[str, Values] | None = None,
    algorithm: _Algorithm | Sequence[_Algorithm] | None = None,
    batch: Values | None = None,
    sampling: _Words | None = None,
    schedule: _Words | None = None,
    step_kind: _Words | None = None,
    momentum: Values | None = None,
    momentum_kind: _Words | None = None,
    radius: Values | None = None,
    iterate: _Words | None = None,
    suffix: Values | None = None,
    checkpoints: int | None = None,
    trials: int | None = None,
    test_samples: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    backend: str | None = None,
    progress: bool = True,
) -> TrajectoryResult:
    """Follow single runs step by step, as `scolab trajectory` does. The arguments are `sweep`'s."""
    options = dict(locals())
    with flags_as_keys():
        return Trajectories.checked(options, _call("trajectory", options)).run(progress)


def check(
    construction: _Source,
    *,
    eta: Values | None = None,
    steps: Values | None = None,
    horizon: Values | None = None,
    n: Values | None = None,
    params: Mapping[str, Values] | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Test a construction's premises, as `scolab check` does, with a row for each at each point.

    A row whose `verdict` is "fails" has the offending point in `w` and `z`.
    """
    options = dict(locals())
    with flags_as_keys():
        return findings_table(list(check_all(options)))


def ceiling(
    *,
    eta: Values | None = None,
    steps: Values | None = None,
    horizon: Values | None = None,
    n: Values | None = None,
    iterate: _Words | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The table of ceiling.csv, as `scolab ceiling` computes it."""
    options = dict(locals())
    with flags_as_keys():
        return Ceilings.checked(options).table(progress)


def provenance_of_row(row: "pd.Series[str]") -> str:
    params = tuple(json.loads(row["params"]).items())
    p = Point(float(row["eta"]), int(row["steps"]), int(row["n"]), params)
    return provenance_of(row["construction"], p)


def sections_of_table(
    results: pd.DataFrame,
    axis: str | None,
    rate: str | None,
    bound: str | None,
    toward: _Toward | None,
    metric: str,
) -> list[Section]:
    return list(sections_in(results, axis, rate, bound, toward, provenance_of_row, metric))


def fit(
    results: pd.DataFrame,
    *,
    axis: str,
    metric: str = EXCESS,
    rate: str | None = None,
    bound: _Side | None = None,
    toward: _Toward | None = None,
) -> pd.DataFrame:
    """Fit the slopes of a results table along `axis`, with the columns of fits.csv.

    The rows are split into the fewest lines on which all else is fixed or moves with the axis.
    With `rate` and `bound` each line gets a verdict. Only rows of status "ok" are fitted.
    """
    with flags_as_keys():
        return fits_table(sections_of_table(results, axis, rate, bound, toward, metric))


def plot(
    results: pd.DataFrame,
    *,
    axis: str,
    metric: str = EXCESS,
    rate: str | None = None,
    bound: _Side | None = None,
    toward: _Toward | None = None,
    ax: "Axes | Sequence[Axes] | None" = None,
) -> "Figure":
    """Draw what `fit` fits: a panel for each line, on a new figure or on the axes given."""
    from ..analysis.figures import draw_on, rates_figure

    with flags_as_keys():
        sections = sections_of_table(results, axis, rate, bound, toward, metric)
        return rates_figure(sections) if ax is None else draw_on(ax, sections)

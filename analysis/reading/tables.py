"""Find the curves in a bare results table, which does not say how its grid was laid out."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ...errors import InputError, errors_prefixed, normalise_name
from ..bounds import EVERY_AXIS, FEWEST_POINTS, TypedClaim, axis_named, directions
from ..curves import Curve, Section
from ..expressions import items_of
from ..judging.whole_grid import judged_together
from ..measured_curve import variable_columns, variables_of
from ..metrics import measuring
from ..wording import EXCESS, PAIRED, SYMBOLS, algorithm_label, common_provenance, in_words, listed
from .own_tables import CELL, origins, pool_seeds, searched_columns, searches
from .variables import is_formula, setting_named, setting_values

ALGORITHM = ["algorithm", "algorithm_params", "iterate"]
_NEEDED = [*CELL, "trials", "excess_risk", "stderr", "exact", "status"]
DERIVED = {"horizon": "ηT", "horizon/n": "ηT/n"}


def _searched(rows: pd.DataFrame) -> list[set[str]]:
    """Return the settings that a search found in each row, such as eta where there is best_eta."""
    found = searched_columns(rows)
    return [{name.partition("_")[2] for name in found.columns[row]} for row in found.to_numpy(bool)]


def without_settings(rows: pd.DataFrame, names: Collection[str] = ()) -> list[str]:
    """Return each row's `algorithm_params`, without these names or those that a search found."""
    pairs = zip(_searched(rows), map(json.loads, rows["algorithm_params"]), strict=True)
    kept = ({k: own[k] for k in own if k not in found and k not in names} for found, own in pairs)
    return [json.dumps(each, sort_keys=True) for each in kept]


def settings_of(table: pd.DataFrame) -> pd.DataFrame:
    """Return every setting, numeric or not, that a sweep might hold fixed."""
    params = pd.DataFrame([json.loads(text) for text in table["params"]], index=table.index)
    horizon = table["eta"] * table["steps"]
    derived = pd.DataFrame({"horizon": horizon, "horizon/n": horizon / table["n"]})
    rounded = derived.map(lambda value: float(f"{value:.10g}"))
    settings = pd.concat([table[["eta", "steps", "n"]], rounded, params], axis=1)
    # A setting that was searched follows from the others, and tells no two lines apart.
    searched = _searched(table)
    for names in searched:
        if names & {"eta", "steps", "horizon"}:
            names |= {*DERIVED, *(["steps"] if "horizon" in names else [])}
    for name in set().union(*searched) & {*settings.columns}:
        settings[name] = settings[name].mask(np.array([name in names for names in searched]))
    return settings


def _split(settings: pd.DataFrame, keys: list[str]) -> list[pd.DataFrame]:
    if not keys:
        return [settings]
    return [rows for _, rows in settings.groupby(keys, dropna=False, sort=False)]


def _is_line(rows: pd.DataFrame, axis: str) -> bool:
    """Tell whether each axis value has one row, and all else is fixed or monotone in it."""
    rows = rows.sort_values(axis)
    numbers = rows.select_dtypes("number").drop(columns=list(DERIVED)).dropna(axis=1)
    return rows[axis].is_unique and all(
        column.is_monotonic_increasing or column.is_monotonic_decreasing
        for _, column in numbers.items()
    )


def _lines(settings: pd.DataFrame, axis: str) -> list[pd.DataFrame]:
    """Split the points into the fewest sweeps along `axis` that cover them all."""
    points = settings.drop_duplicates()
    free = [name for name in points if name != axis and points[name].nunique(dropna=False) > 1]
    ways = (list(keys) for size in (0, 1, 2, 3, len(free)) for keys in combinations(free, size))
    splits = sorted((_split(points, list(map(str, keys))) for keys in ways), key=len)
    return next(lines for lines in splits if all(_is_line(rows, axis) for rows in lines))


def _longest(settings: pd.DataFrame, axis: str) -> int:
    return max(map(len, _lines(settings, axis))) if (settings[axis] > 0).all() else 0


def _fixed(line: pd.DataFrame, axis: str, varying: list[str]) -> str:
    held = [str(name) for name in line if line[name].nunique(dropna=False) == 1]
    shown: list[str] = [name for name in ("eta", "steps", "n") if name in held]
    if axis != "steps" and "steps" not in held:
        shown += [name for name in DERIVED if name in held][:1]
    shown += [name for name in varying if name in held]
    values = {
        name: line[name].iloc[0] for name in shown if name != axis and line[name].notna().all()
    }
    return in_symbols(values)


def cells_of(table: pd.DataFrame) -> pd.DataFrame:
    """Check a results table, and return one row for each cell, with its `origin` and `search`."""
    if not isinstance(table, pd.DataFrame):
        raise InputError("give a results table, such as result.results or a results.csv read in.")
    if "step" in table and "stderr" not in table:
        raise InputError(
            "the table holds checkpoints of runs, which are not independent. `scolab fit` allows "
            'for that, as does naming the columns in Python, as in x="step", y="excess_risk".'
        )
    if missing := [name for name in _NEEDED if name not in table]:
        raise InputError(
            f"the table has no column {missing[0]!r}. Give a results table, whole, or name the "
            "columns of any other with --x and --y."
        )
    if table.empty:
        raise InputError("the table has no rows. Look at how it was filtered.")
    table = table.reset_index(drop=True)
    cell = [*CELL, "origin", "search"]
    table = pool_seeds(table.assign(origin=origins(table), search=searches(table)), cell)
    if table.duplicated(cell).any():
        raise InputError(
            "the table has a cell twice. Drop the duplicate rows, and give each of your "
            "constructions a name= of its own."
        )
    return table.reset_index(drop=True)


def _hyperparameters(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the numeric hyperparameters of each row, except any with a parameter's name."""
    own = pd.DataFrame(variables_of(rows), index=rows.index).select_dtypes("number")
    return own[[name for name in own if name not in settings_of(rows)]]


def _with_parameter(rows: pd.DataFrame, values: "pd.Series[float]") -> pd.DataFrame:
    """Keep the rows that have a hyperparameter or a formula's value, and make it a parameter."""
    name, rows = str(values.name), rows[values.notna()]
    pairs = zip(map(json.loads, rows["params"]), values.dropna(), strict=True)
    return rows.assign(
        params=[json.dumps(params | {name: value}) for params, value in pairs],
        algorithm_params=without_settings(rows, [name]),
    )


def _longest_axis(rows: pd.DataFrame, hyper: pd.DataFrame) -> str:
    settings = settings_of(rows)
    numeric = settings.iloc[:, 5:].select_dtypes("number")
    lengths = {str(k): _longest(settings, str(k)) for k in ("n", "steps", "eta", *numeric)}
    if max(lengths.values()) < FEWEST_POINTS:
        lengths |= {str(name): hyper[name].nunique() for name in hyper}
    return max(lengths, key=lengths.__getitem__)


def settings_named(typed: str | None, rows: pd.DataFrame) -> list[str]:
    """Return the settings in --by. Algorithms and their variants are told apart in any case."""
    others = "tau", "none", "construction", "backend", "version", *ALGORITHM
    offered = dict.fromkeys([*settings_of(rows), *variable_columns(rows), *others])
    with errors_prefixed("--by"):
        names = [setting_named(each.strip(), offered) for each in items_of(typed)] if typed else []
    return ["horizon" if name == "tau" else name for name in names]


def _following(settings: pd.DataFrame, keys: list[str], axis: str) -> list[str]:
    """Return the `keys`, and the other settings that change only with them."""
    if not keys:
        return []
    within = settings.groupby(keys, dropna=False).nunique().max()
    return [
        *keys,
        *(str(k) for k in settings if within.get(k) == 1 < settings[k].nunique() and k != axis),
    ]


def in_symbols(values: Mapping[str, object]) -> str:
    """Write some settings as in "η = 0.5, T = 8"."""
    symbols = SYMBOLS | DERIVED
    return ", ".join(
        f"{symbols.get(name, name)} = {value if isinstance(value, str) else format(value, '.10g')}"
        for name, value in values.items()
    )


def _name(points: pd.DataFrame, line: pd.DataFrame, keys: list[str], rows: pd.DataFrame) -> str:
    """Name a curve by its values of any `keys`, and by its algorithm if the rows have others."""
    name = in_symbols({key: line[key].iloc[0] for key in keys})
    if name and len(rows[ALGORITHM].drop_duplicates()) > 1:
        return f"{algorithm_label(*points[ALGORITHM].iloc[0])}, {name}"
    return name


def _family(curve: Curve) -> tuple[str, ...]:
    """Return what the curves that share a bound's constants have in common."""
    return tuple(curve.points[[*ALGORITHM, "origin", "search"]].iloc[0])


def sections_in(
    table: pd.DataFrame,
    axis: str | None,
    claim: TypedClaim,
    provenance: Callable[["pd.Series[str]"], str],
    backend_method: Callable[[pd.DataFrame], str],
    metric: str = EXCESS,
    by: str | None = None,
) -> Iterator[Section]:
    """Yield a section for each construction.

    `provenance` returns the provenance of a row, and `backend_method` what a reader must know of
    the back ends that ran some rows. Lines that differ only in the settings `by` share a panel.
    """
    for name, own_rows in measuring(cells_of(table), metric).groupby("construction", sort=False):
        rows = own_rows.assign(algorithm_params=without_settings(own_rows))
        hyper = _hyperparameters(rows)
        axis = axis or _longest_axis(rows, hyper)
        for each in (each for each in hyper if normalise_name(str(each)) == normalise_name(axis)):
            rows = _with_parameter(rows, hyper[each])
        if is_formula(axis) or normalise_name(axis) in ("horizon", "tau"):
            with errors_prefixed("--x"):
                values = setting_values(axis, variable_columns(rows))
            rows = _with_parameter(rows, pd.Series(values, rows.index, name=(axis := axis.strip())))
        settings = settings_of(rows)
        parameters = [str(each) for each in settings.columns[5:]]
        words = [each for each in parameters if settings[each].map(type).isin([str]).any()]
        numeric = [each for each in parameters if each not in words]
        numeric += [str(each) for each in hyper if each not in numeric]
        along = axis if axis in numeric else axis_named(axis, numeric)
        bound = claim.parsed([each for each in numeric if each.isidentifier()])
        keys = [each for each in settings_named(by, rows) if each in settings]
        if along in keys:
            raise InputError(f"{along} is the axis. Take it out of --by.")
        bound = bound and replace(bound, subject=f"the {in_words(metric)}")
        ends = directions(claim.toward, numeric)
        if not (settings[along] > 0).all():
            raise InputError(
                f"{along} must be positive, as slopes are fitted in its logarithm. Filter the rows."
            )
        varying = [each for each in parameters if settings[each].nunique(dropna=False) > 1]
        # A text parameter may follow the axis, so it splits lines only where it must.
        lines = [
            (str(origin), own, line)
            for (origin, _), own in settings.groupby([rows["origin"], rows["search"]], sort=False)
            for part in _split(own, keys)
            for line in _lines(part, along)
            if len(line) > 1
        ]
        apart = list(filter(None, rows["origin"].unique()))
        if not lines:
            because = f", as {listed(apart)} are fitted separately" if apart else ""
            raise InputError(
                f"{along} takes only one value on each line of {name}{because}. Choose another "
                "axis."
            )
        curves, untitled = [], _following(settings, keys, along)
        if keys and (rows["iterate"] == "solution").all():  # ERM takes no steps
            untitled += [k for k in ("eta", "steps", *DERIVED) if k != along]
        for origin, of_origin, line in lines:
            on_line = of_origin.reset_index().merge(line)["index"]
            points = rows.loc[on_line].assign(x=settings[along].astype(float)).sort_values("x")
            held_fixed = (
                _fixed(line.drop(columns=untitled), along, varying),
                points["search"].iloc[0],
            )
            fixed = ", ".join(filter(None, held_fixed)) or "all else varying with it"
            fixed = f"{fixed}, {origin}" if origin else fixed
            held = {
                each: line[each].tolist()[0] for each in parameters if line[each].nunique() == 1
            }
            for _, own in points.groupby(ALGORITHM, sort=False):
                sources = {provenance(row) for _, row in own.iterrows()}
                curves.append(
                    Curve(
                        points=own.reset_index(drop=True),
                        name=_name(own, line, keys, rows),
                        metric=metric,
                        axis=along,
                        sweep=f"{along} at {fixed}",
                        fixed=fixed,
                        params=held,
                        regime="",
                        provenance=common_provenance(sources),
                        bound=bound,
                        toward=ends.get(along, ends.get(EVERY_AXIS)),
                        correlated=along in hyper or bool(np.any(own.get(PAIRED, False))),
                    )
                )
        # The curves of a panel must be neighbours.
        panels = list(dict.fromkeys(curve.sweep for curve in curves))
        curves.sort(key=lambda curve: panels.index(curve.sweep))
        said = [backend_method(pd.concat(curve.points for curve in curves))]
        if np.any(rows.get(PAIRED, False) == 1):
            said.append(
                "A table does not say how paired points are correlated, so their intervals are "
                "widened to hold under any correlation. The sweep's own intervals are narrower."
            )
        if apart:
            said.append(f"The rows of {listed(apart)} are fitted separately.")
        if lone := [each for each in apart if each not in {origin for origin, _, _ in lines}]:
            said.append(f"The rows of {listed(lone)} form no curve, and are left out.")
        method = " ".join(filter(None, said))
        judged = judged_together(curves, _family)
        yield Section(name=str(name), curves=judged, bound=bound, method=method)

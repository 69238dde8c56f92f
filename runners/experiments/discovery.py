"""Discover the rate in saved results or in any table, or fit a formula to them."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from ...analysis.discovery.doubts import Doubt
from ...analysis.discovery.formulas import rate_of, terms_table, written
from ...analysis.discovery.measurements import Measurements
from ...analysis.discovery.own_model import FittedModel, Model, fit_model, model_table
from ...analysis.discovery.terms import DiscoveredRate, discover_rate
from ...analysis.expressions import items_of
from ...analysis.reading.own_tables import is_results, own_table
from ...analysis.reading.several_variables import (
    Chosen,
    measurements_in_results,
    measurements_in_sheet,
)
from ...analysis.reports.discovery import summarise_model, summarise_rate
from ...analysis.wording import caveats, paragraph, rounded
from ...errors import InputError, errors_prefixed, shell_word
from ...spreadsheets import Sheet, file_content, read_table
from ..engine import output
from ..options import LayoutOptions, public
from ..planning.looks import look_from
from ..planning.next_sweep import NextSweep
from ..result import Result
from .redrawing import as_typed, drawn, provenance_of_row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_VARIABLES, _MOST_GROUPS = 6, 40
_CONJECTURE = "A discovered rate is a conjecture."


def variables_typed(typed: object) -> list[str]:
    """Return the items of --x, which Python may give as a sequence."""
    names = [name.strip() for name in items_of(as_typed(typed) or "")]
    if not (names and all(names) and len(names) <= _MOST_VARIABLES):
        raise InputError(f'name from 1 to {_MOST_VARIABLES} variables, as in --x "n,d".')
    return names


def _measurements(sheet: Sheet, options: Mapping[str, Any]) -> list[Measurements]:
    chosen = Chosen(
        variables_typed(options.get("x")),
        *(as_typed(options.get(key)) for key in ("y", "stderr", "by")),
    )
    if is_results(sheet) and not chosen.stderr:
        groups = measurements_in_results(own_table(sheet), chosen, provenance_of_row)
    else:
        groups = measurements_in_sheet(sheet, chosen)
    if len(groups) > _MOST_GROUPS:
        raise InputError(
            f"the rows form {len(groups)} groups, and the limit is {_MOST_GROUPS}. Move a setting "
            "from --by to --x, or filter the rows."
        )
    return groups


def _remedy(measured: Measurements, command: str, doubt: Doubt) -> str:
    if doubt.variable is None:
        return ""
    if len(measured.cells) and (sweep := NextSweep(measured, command)).is_a_grid:
        return f"    To settle that (add --dry-run to see its cost):\n      {sweep.settling(doubt)}"
    name, values = measured.variables[doubt.variable].name, measured.x[:, doubt.variable]
    if doubt.untie:
        return f"    To settle that, measure several values of {name} with the others held fixed."
    if doubt.factor == 1:
        return "    To settle that, measure more points."
    way, end = ("up", values.max()) if doubt.factor > 1 else ("down", values.min())
    least = measured.limits[doubt.variable] > 0 and end > 1  # as a count cannot go below 1
    return (
        f"    To settle that, measure {name} {way} to {rounded(max(end * doubt.factor, least), 2)}."
    )


def _test_of(found: DiscoveredRate, command: str) -> str:
    measured = found.measured
    first, *others = measured.variables
    claim = {"rate": rate_of(found).formula, "bound": "upper"}
    fit = {"x": first.name, "y": measured.metric, "by": ",".join(each.name for each in others)}
    fit |= claim | {"toward": "small" if measured.limits[0] < 0 else "large"}
    flags = " ".join(f"--{key} {shell_word(value)}" for key, value in fit.items() if value)
    sweep = NextSweep(measured, command)
    if not (len(measured.cells) and sweep.can_repeat):
        heading = f"{_CONJECTURE} To test it, measure fresh points and run:"
        return f"{heading}\n  scolab fit NEW.csv {flags}"
    heading = f"{_CONJECTURE} To test it on {'fresh points and ' * sweep.is_a_grid}another seed:"
    if sweep.takes_the_rate:
        toward = {"toward": sweep.toward} if sweep.is_a_grid else {}
        return f"{heading}\n  {sweep.testing(claim | toward)}"
    folder = shell_word(sweep.folder("test"))
    return f"{heading}\n  {sweep.testing({})}\n  scolab fit {folder} {flags}"


def _residuals_table(every: Sequence[DiscoveredRate | FittedModel]) -> pd.DataFrame:
    tables = []
    for found in every:
        measured = found.measured
        own: dict[str, Any] = {"measured": measured.y, "fitted": np.exp(found.log_fitted)}
        own["log_ratio"] = measured.log_y - found.log_fitted
        if isinstance(found, DiscoveredRate):
            terms = np.array([written(term, measured).formula for term in found.terms])
            own["ruling_term"] = terms[found.ruling(measured.log_x)]
        points = {each.name: x for each, x in zip(measured.variables, measured.x.T, strict=True)}
        tables.append(pd.DataFrame({"group": measured.label} | points | own))
    return pd.concat(tables, ignore_index=True)


class DiscoveryResult(Result):
    """The result of `discover`. Printing it shows the summary.

    terms: the table of terms.csv, or None if a `model` was given.
    model: the table of model.csv, or None if none was.
    residuals: the table of residuals.csv.
    rates: each group's rate by its label, as a formula for `rate=`. With one group it is `rate`.
    summary: the text that the command prints.
    """

    def __init__(
        self,
        sheet: Sheet,
        options: Mapping[str, Any],
        sweep_command: str,
        record: Mapping[str, object],
    ) -> None:
        groups = _measurements(sheet, options)
        rates: list[DiscoveredRate] = []
        fits: list[FittedModel] = []
        if options.get("model") is None:
            rates = list(map(discover_rate, groups))
        else:
            with errors_prefixed("--model"):
                model = Model.parse(str(options["model"]), groups[0].variables)
                fits = [fit_model(model, measured) for measured in groups]
        self._found: list[DiscoveredRate | FittedModel] = [*rates, *fits]
        self.terms: pd.DataFrame | None = terms_table(rates) if rates else None
        self.model: pd.DataFrame | None = model_table(fits) if fits else None
        self.residuals: pd.DataFrame = _residuals_table(self._found)
        self.rates: dict[str, str] = {each.measured.label: rate_of(each).formula for each in rates}
        blocks = [*map(summarise_model, fits)]
        for found in rates:
            remedy = partial(_remedy, found.measured, sweep_command)
            blocks.append(summarise_rate(found, remedy, _test_of(found, sweep_command)))
        blocks.append(paragraph(caveats([measured.provenance for measured in groups])))
        super().__init__("\n\n".join(filter(None, blocks)), record)

    @classmethod
    def of_file(
        cls, file: Path, options: Mapping[str, Any], record: Mapping[str, object]
    ) -> "DiscoveryResult":
        wanted = [*variables_typed(options["x"]), *filter(None, [as_typed(options.get("y"))])]
        content = file_content(file)
        with errors_prefixed(str(file)):
            sheet = read_table(file.name, content, options.get("separator"), wanted)
            return cls(sheet, options, output.command_of(file), record)

    @property
    def rate(self) -> str:
        if len(self.rates) != 1:
            raise InputError(f"there are {len(self.rates)} rates, so look in `rates`.")
        return next(iter(self.rates.values()))

    @public
    def figure(self, **look: Unpack[LayoutOptions]) -> "Figure":
        """Draw the figure of discovery.png. The keywords are the flags of `scolab plot`."""
        return drawn(self._drawings()["discovery"], look_from(look))

    def _tables(self) -> dict[str, output.Content]:
        tables = {"terms": self.terms, "model": self.model, "residuals": self.residuals}
        return {f"{name}.csv": output.as_csv(t) for name, t in tables.items() if t is not None}

    def _drawings(self) -> dict[str, "Figure"]:
        from ...analysis.figures.discovery import discovery_figure

        return {"discovery": discovery_figure(self._found)}

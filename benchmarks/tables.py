"""The time and memory of `fit` on long tables, beside the time that pandas takes to read them.

python benchmarks/tables.py [ROWS ...] [--only WORD]

Each case runs in a process of its own. "Read and fit" is all from the file's name to the printed
summary, and the ratios are to `pandas.read_csv` on the same table as CSV. Start-up and the figure
are given apart. Times are CPU seconds, and memory is the process's peak before the figure.
"""

import argparse
import importlib
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")
_CLAIM = {"rate": "1/sqrt(step)", "bound": "upper", "toward": "large"}
_HEADINGS = (
    *("Table", "Rows", "read_csv", "Read and fit", "fits.csv", "Ratio", "Ratio with fits.csv"),
    *("MB, at rest + fit", "Start-up", "Figure"),
)
_MODULES = (
    *("bs4.dammit", "scolab.runners.cli", "scolab.runners.api"),
    *("scolab.analysis.reading.any_table", "scolab.analysis.reports.summary"),
)


class Case(NamedTuple):
    form: str = "csv"  # the file's suffix, or "frame" for a DataFrame given to `scolab.fit`
    repeats: int = 1  # the rows at each x
    column: str = ""  # tells those rows apart
    options: Mapping[str, str] | None = None
    has_a_word: bool = False  # whether one loss, half-way down, is OOM


CASES = {
    "distinct x": Case(),
    "5 seeds": Case(repeats=5, column="seed"),
    "1,000 rows at each x": Case(repeats=1000),
    "--by, 10 curves": Case(repeats=10, column="method", options={"by": "method"}),
    "--rate": Case(options=_CLAIM),
    "--rate, 5 seeds": Case(repeats=5, column="seed", options=_CLAIM),
    "--rate with a sum": Case(options=_CLAIM | {"rate": "1/sqrt(step) + 900/step"}),
    "a word among the numbers": Case(has_a_word=True),
    "JSON Lines": Case("jsonl"),
    "Parquet": Case("parquet"),
    "DataFrame": Case("frame"),
}


def _write(case: Case, rows: int, folder: Path) -> None:
    import numpy as np
    import pandas as pd

    repeat, step = np.divmod(np.arange(rows), rows // case.repeats)
    loss = np.random.default_rng(0).lognormal(0, 0.05, rows) / np.sqrt(step + 1)
    table = pd.DataFrame({"step": step + 1, "loss": loss})
    if case.column:
        table[case.column] = repeat if case.column == "seed" else [f"m{k}" for k in repeat]
    if case.has_a_word:
        table["loss"] = table["loss"].astype(object).mask(table.index == rows // 2, "OOM")
    table.to_csv(folder / "log.csv", index=False)
    if case.form == "jsonl":
        table.to_json(folder / "log.jsonl", orient="records", lines=True, double_precision=15)
    if case.form == "parquet":
        table.to_parquet(folder / "log.parquet")


def _timed(work: Callable[[], _T]) -> tuple[float, _T]:
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _measure(case: Case, folder: Path) -> str:
    start_up, _ = _timed(lambda: list(map(importlib.import_module, _MODULES)))
    at_rest = _peak_megabytes()

    import pandas as pd

    from scolab.analysis.curves import Section, fits_table
    from scolab.analysis.figures.look import USUAL
    from scolab.analysis.reports.summary import summarise_fits
    from scolab.runners.engine.output import as_csv
    from scolab.runners.experiments import redrawing
    from scolab.spreadsheets import file_content, read_table, sheet_of

    def by_pandas() -> pd.DataFrame:
        return pd.read_csv(folder / "log.csv", low_memory=not case.has_a_word)

    file, options = folder / f"log.{case.form}", {"x": "step", "y": "loss", **(case.options or {})}
    frame = by_pandas() if case.form == "frame" else None

    def fit() -> list[Section]:
        sheet = read_table(file.name, file_content(file)) if frame is None else sheet_of(frame)
        sections = redrawing.sections_of_sheet(sheet, options, file.name)
        summarise_fits(sections)
        return sections

    def tabulate() -> None:
        write = as_csv(fits_table(sections))
        if frame is None and callable(write):
            write(folder / "fits.csv")

    fitting, sections = _timed(fit)
    tabulating, _ = _timed(tabulate)
    memory = _peak_megabytes() - at_rest
    pandas = sorted(_timed(by_pandas)[0] for _ in range(3))[1]
    figure, _ = _timed(lambda: redrawing.figure_files("rates", sections, USUAL, ("png", "pdf")))
    ratios = f"{fitting / pandas:.0f} | {(fitting + tabulating) / pandas:.0f}"
    times = f"{pandas:.3f} | {fitting:.2f} | {tabulating:.2f} | {ratios}"
    return f"{times} | {at_rest:.0f} + {memory:.0f} | {start_up:.2f} | {figure:.2f}"


def _in_a_new_process(work: Callable[..., _T], *arguments: object) -> _T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[10**5, 10**6])
    parser.add_argument("--only", default="", help="Run the cases with this in their name.")
    args = parser.parse_args()
    print(f"| {' | '.join(_HEADINGS)} |", "|---" * len(_HEADINGS) + "|", sep="\n")
    for rows in args.rows:
        for name in (name for name in CASES if args.only in name):
            with tempfile.TemporaryDirectory() as folder:
                _in_a_new_process(_write, CASES[name], rows, Path(folder))
                measured = _in_a_new_process(_measure, CASES[name], Path(folder))
            print(f"| {name} | {rows:,} | {measured} |", flush=True)


if __name__ == "__main__":
    main()

"""`scolab sweep`."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...errors import InputError, match_name, normalise_name
from .. import catalogue, limits, output
from ..backends import BACKENDS
from ..cells import ALGORITHMS, ITERATES
from ..claims import LARGE, REGIMES, SMALL
from ..grid import CORE
from ..plan import DEFAULT_GRID, DEFAULT_SEED, DEFAULT_TRIALS, Plan, Request, make_plan
from ..values import blaming, parse_count

SUMMARY = "run a construction over a grid, fit the slopes, and draw them"
EPILOG = """\
A LIST is 16,32,64, or 16:1024:7 for seven points evenly spaced in the logarithm. A value may be
1e4, 2^10, 1/2, or arithmetic in the other settings, such as 4*n.

examples:
  scolab sweep --construction lemma14 --regime large_horizon
  scolab sweep --construction lemma19 --n 16:1024:7 --horizon '4*n' --set 'd=4*n'
  scolab sweep --construction lemma12 --eta 1/2 -T 1e4 --n 100
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add("--construction", metavar="NAME", help="such as lemma14; `scolab list` shows them all")
    add("--regime", metavar="NAME", help=f"{' or '.join(REGIMES)} (default: both)")
    grid = parser.add_argument_group("your own grid, in place of the declared sweeps").add_argument
    grid("--eta", metavar="LIST", help=f"step sizes (default {DEFAULT_GRID['eta']})")
    grid(
        *("--steps", "-T"),
        metavar="LIST",
        help=f"numbers of steps (default {DEFAULT_GRID['steps']}; with --regime, a horizon of "
        f"{SMALL.default_horizon} or {LARGE.default_horizon})",
    )
    grid("--horizon", metavar="LIST", help="fix eta*T instead of --steps, such as 4*n")
    grid("--n", metavar="LIST", help=f"sample sizes (default {DEFAULT_GRID['n']})")
    add(
        "--set",
        metavar="KEY=LIST",
        action="append",
        default=[],
        help="a parameter of the construction; repeatable; several numbers make it an axis",
    )
    add("--algorithm", metavar="gd,sgd", help="default: both, or SGD for lemma13 and lemma15")
    add("--iterate", metavar="NAME", default="average", help="average (default) or last")
    add("--trials", metavar="N", help=f"a cell (default: as declared, or {DEFAULT_TRIALS})")
    add("--seed", metavar="N", default=str(DEFAULT_SEED), help="default %(default)s")
    add("--threads", metavar="N", help="default: all cores")
    add("--backend", metavar="NAME", default="cpu", help=f"{', '.join(BACKENDS)} (default cpu)")
    add("--save-trials", action="store_true", help="also write every trial to trials.csv")
    add("--out", metavar="DIR", help="default results/<construction>-<regime>")


def _count(args: argparse.Namespace, name: str, low: int, high: int) -> int | None:
    text = getattr(args, name)
    with blaming(f"--{name}"):
        return None if text is None else parse_count(text, "it", low, high)


def _settings(args: argparse.Namespace, entry: catalogue.Entry) -> dict[str, str]:
    settings = {name: getattr(args, name) for name in CORE if getattr(args, name) is not None}
    for assignment in args.set:
        key, equals, text = assignment.partition("=")
        if not equals or "=" in text:
            raise InputError(f"--set takes one KEY=VALUE, such as c=0.5, not {assignment!r}.")
        flag = {"t": "steps", "tau": "horizon"}.get(normalise_name(key), normalise_name(key))
        if flag in CORE:
            raise InputError(f"{key} is not a parameter. Write --{flag} {text} instead.")
        name = entry.construction.parameter(key).name
        if name in settings:
            raise InputError(f"--set {name} is given twice. Write one list, such as {name}=A,B.")
        settings[name] = text
    return {name: text for name, text in settings.items() if normalise_name(text) != "auto"}


def request_from(args: argparse.Namespace) -> Request:
    if args.construction is None:
        raise InputError("name a construction, as in --construction lemma14. See `scolab list`.")
    entry = catalogue.find(args.construction)
    algorithms = entry.algorithms
    if args.algorithm is not None:
        chosen = {match_name(name, ALGORITHMS, "algorithm") for name in args.algorithm.split(",")}
        algorithms = tuple(name for name in ALGORITHMS if name in chosen)
    return Request(
        entry=entry,
        backend=BACKENDS[match_name(args.backend, BACKENDS, "back end")],
        algorithms=algorithms,
        regime=None if args.regime is None else REGIMES[match_name(args.regime, REGIMES, "regime")],
        settings=_settings(args, entry),
        iterate=match_name(args.iterate, ITERATES, "iterate"),
        trials=_count(args, "trials", 1, limits.LARGEST_TRIALS),
        seed=_count(args, "seed", 0, 2**63 - 1) or 0,
    )


def _folder(args: argparse.Namespace, plan: Plan) -> Path:
    if args.out is not None:
        if not args.out.strip():
            raise InputError("--out is empty. Give a folder's name, or leave the flag out.")
        return Path(os.path.expanduser(args.out))
    regime = plan.request.regime
    parts = [plan.request.entry.name, *([regime.name] if regime else [])]
    if plan.own_grid or not regime:
        parts.append("grid" if plan.own_grid else "all")
    return Path("results", "-".join(parts))


def run(args: argparse.Namespace) -> None:
    plan = make_plan(request_from(args))
    threads = _count(args, "threads", 1, limits.LARGEST_THREADS)
    rows = sum(cell.trials for cell in plan.cells)
    if args.save_trials and rows > limits.LARGEST_SAVED_TRIALS:
        raise InputError(
            f"--save-trials would write {rows} rows, and the limit is "
            f"{limits.LARGEST_SAVED_TRIALS}. Lower --trials, or shorten the grid."
        )
    folder = _folder(args, plan)
    request = plan.request
    record = {"command": args.command_line, "seed": request.seed, "backend": request.backend.name}
    if device := request.backend.open_device(plan.cells):
        record["device"] = device
    output.prepare(folder, [n for n in output.FILES if args.save_trials or n != "trials.csv"])
    if device:
        print(f"Running on {device}", file=sys.stderr)
    _run_and_write(plan, folder, threads, args.save_trials, record)


def _run_and_write(
    plan: Plan, folder: Path, threads: int | None, save_trials: bool, record: dict[str, object]
) -> None:
    began = time.perf_counter()
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1 + 1e-6, bar_format=layout, disable=None, leave=False, miniters=0) as bar:
        from ..results import measure

        results = measure(plan, threads, save_trials, bar.update)

    from ...analysis.curves import fits_table
    from ...analysis.figures import render
    from ...analysis.summary import summarise
    from ..sections import sections_of

    sections = sections_of(plan, results.table)
    tables = {"results": results.table, "fits": fits_table(sections), "trials": results.trials}
    writers: dict[str, Callable[[Path], object]] = {
        f"{name}.csv": partial(table.to_csv, index=False)
        for name, table in tables.items()
        if table is not None
    }
    for kind, content in render(sections).items():
        writers[f"rates.{kind}"] = partial(Path.write_bytes, data=content)
    try:
        output.write(folder, writers, record)
    finally:  # the numbers are shown even if the disk has filled
        print(summarise(results.table, sections, show_cells=plan.own_grid))
    print(f"\nWrote {', '.join(writers)} and {output.RECORD} in {folder}", flush=True)
    print(f"Done in {time.perf_counter() - began:.1f} s", file=sys.stderr)

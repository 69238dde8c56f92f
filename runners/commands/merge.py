"""The `scolab merge` command."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from ...errors import InputError
from ..engine import output
from ..engine.rows import row_of, table_of
from ..engine.store import FILE, Store

SUMMARY = "merge the stored trials of several output folders, without duplicates"
EPILOG = """\
It writes results.csv, with a row for every stored cell. A sweep with the same --out then takes
its trials from there, and gives verdicts and a figure.

example:
  scolab merge small-n large-n --out all
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    parser.add_argument("folders", nargs="+", metavar="DIR", help="The output folders to join.")
    parser.add_argument(
        "--out",
        metavar="DIR",
        required=True,
        help="The folder to merge into, which may be one of the inputs.",
    )


def _copy(source: Store, target: Store) -> tuple[int, int]:
    """Copy the missing trials, and return how many the source holds and how many were new."""
    held = new = 0
    for name, facts in source.cells():
        for first, rows in source.batches(name):
            held += len(rows)
            for gap in target.missing(name, range(first, first + len(rows))):
                target.add(name, facts, gap.start, rows[gap.start - first : gap.stop - first])
                new += len(gap)
    return held, new


def _write_table(store: Store, folder: Path, command: str) -> str:
    from ...analysis.reading.own_tables import versions_apart

    table = table_of(
        row_of(facts, store.batches(name)) | {"version": facts["version"]}
        for name, facts in store.cells()
        if not facts.keys() & {"checkpoints", "search", "program"}
    )
    if table.empty and any(store.cells()):
        return (
            "These are trajectories, searches or programs, and have no table here. Run them "
            f"again with --out {folder}."
        )
    if table.empty:
        raise InputError("those stores hold no trials. Run a sweep in one of them first.")
    table = table.sort_values(["construction", "eta", "steps", "n"], kind="stable")
    # Every merge into a folder is one job, as its table holds all the earlier one's cells.
    record = {"command": command, "job": "merge"}
    moved = output.write(folder, "merge", {"results.csv": output.as_csv(table)}, record)
    message = (
        f"Wrote {len(table)} cells of {table['trials'].sum()} trials to {folder / 'results.csv'}."
    )
    if (versions_apart(table) != "").any():
        message += "\nSome come from different versions of the code, and have separate rows."
    return "\n".join(filter(None, [moved, message]))


def run(args: argparse.Namespace) -> int:
    folder = output.folder_named(args.out)
    given = (Path(typed).expanduser() for typed in args.folders)
    sources = {path.resolve(): path for path in (p.parent if p.name == FILE else p for p in given)}
    for source in sources.values():
        if not (source / FILE).is_file():
            raise InputError(f"{source} has no {FILE}. Give the output folders of sweeps.")
    sources.pop(folder.resolve(), None)
    with ExitStack() as held:
        stores = [held.enter_context(Store.opened(source)) for source in sources.values()]
        of_a_sweep = output.kind_of(folder) in output.STORING
        if not of_a_sweep:
            output.prepare(folder, "merge", ["results.csv"])
            output.require_replaceable(folder, "merge")
        target = held.enter_context(Store.opened(folder))
        for source, store in zip(sources.values(), stores, strict=True):
            print("{}: {} trials, of which {} are new".format(source, *_copy(store, target)))
        target.commit()
        if of_a_sweep:
            print(f"The other files in {folder} are unchanged until their command is run again.")
        else:
            print(_write_table(target, folder, args.command_line))
    return 0

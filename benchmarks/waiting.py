"""How long a user waits for the main job, and for a sweep after editing a small file.

python benchmarks/waiting.py [--against ANOTHER_CHECKOUT]

Each command runs in a process of its own, with its caches and results in a temporary folder.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from workloads import print_machine, print_row

_MAIN_JOB = "--construction", "lemma14", "--regime", "large_horizon", "--out", "main"
_NO_FIGURE = "import scolab; scolab.sweep('lemma14', regime='large_horizon', store='main')"


def _waits(checkout: Path, bytecode: str) -> Iterator[tuple[str, float]]:
    """Yield each case's name and seconds, starting from an empty kernel cache."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {
            "PYTHONPATH": str(checkout / "src"),
            "PYTHONPYCACHEPREFIX": bytecode,
            "PYTHONDONTWRITEBYTECODE": "",
            "NUMBA_CACHE_DIR": str(Path(folder, "kernels")),
        }

        def seconds(*arguments: str) -> float:
            command, began = [sys.executable, *arguments], time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
            return time.perf_counter() - began

        sweep, mine = str(checkout / "runners/sweep.py"), Path(folder, "mine.py")
        seconds("-m", "scolab", "new", mine.name)
        if not Path(bytecode, *checkout.parts[1:], "analysis/figures").exists():
            seconds(sweep, *_MAIN_JOB, "--trials", "2")
            for made in ("kernels", "main"):
                shutil.rmtree(Path(folder, made))
        yield "Main job, compiling", seconds(sweep, *_MAIN_JOB)
        shutil.rmtree(Path(folder, "main"))
        yield "Main job, kernels cached", seconds(sweep, *_MAIN_JOB)
        yield "Main job, trials stored", seconds(sweep, *_MAIN_JOB)
        yield "The same without the figure and the files", seconds("-c", _NO_FIGURE)
        seconds(sweep, "--construction", mine.name, "--trials", "2")
        before, gradient, after = mine.read_text().rpartition("return w - z")
        assert gradient
        mine.write_text(f"{before}return -(z - w){after}")
        yield "A user's edit and sweep", seconds(sweep, "--construction", mine.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each case (default 3)")
    parser.add_argument("--against", type=Path, help="another checkout to compare with")
    args = parser.parse_args()
    checkouts = [Path(__file__).resolve().parents[1]]
    checkouts += [args.against.resolve()] if args.against else []
    print_machine()
    times: dict[str, list[list[float]]] = {}
    with tempfile.TemporaryDirectory() as bytecode:
        for _ in range(max(1, args.rounds)):
            for cases in zip(*(_waits(each, bytecode) for each in checkouts), strict=True):
                times.setdefault(cases[0][0], []).append([seconds for _, seconds in cases])
    print_row("Case", *("This checkout", "The other")[: len(checkouts)], header=True)
    for case, rounds in times.items():
        ours, *others = map(statistics.median, zip(*rounds, strict=True))
        print_row(case, f"{ours:.1f} s", *(f"{each:.1f} s, {each / ours:.1f}×" for each in others))


if __name__ == "__main__":
    main()

"""Time the workloads of peers.py here and in another checkout, such as a release's, in turns.

python benchmarks/against.py FOLDER
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from workloads import WORKLOADS, Side, against, check_answers, median_seconds, print_row

from scolab.constructions.core.definition import Vector

# Each checkout runs this on its own workloads.py, and answers a row's name with its risks.
_WORKER = """
import json, sys
from dataclasses import replace
from workloads import WORKLOADS, scolab_side
from scolab.runners.planning.variants import variants
for line in sys.stdin:
    name, parts = json.loads(line)
    [algorithm] = variants(WORKLOADS[name].algorithm.rule, parts)
    risks = scolab_side(replace(WORKLOADS[name], algorithm=algorithm))()
    print(json.dumps(risks.tolist()), flush=True)
"""


@contextmanager
def _worker(checkout: Path) -> Iterator["subprocess.Popen[str]"]:
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    with subprocess.Popen(
        [sys.executable, "-c", _WORKER],
        cwd=checkout / "benchmarks",
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield process


def _risks(process: "subprocess.Popen[str]", name: str, parts: Mapping[str, str]) -> Vector:
    assert process.stdin
    assert process.stdout
    print(json.dumps([name, parts]), file=process.stdin, flush=True)
    return np.array(json.loads(process.stdout.readline()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the root of the other checkout")
    parser.add_argument("--rounds", type=int, default=9, help="runs of each side (default 9)")
    parser.add_argument("--variant", default="{}", help='its parts, such as {"momentum": "0.1"}')
    parser.add_argument("--rows", default=",".join(WORKLOADS), help="their names, with commas")
    options = parser.parse_args()
    roots = Path(__file__).resolve().parents[1], options.folder.resolve()
    print_row("Workload", "Here", "There", header=True)
    with _worker(roots[0]) as here, _worker(roots[1]) as there:
        for name in options.rows.split(","):
            run = partial(_risks, name=name, parts=json.loads(options.variant))
            sides: dict[str, Side] = {"Here": partial(run, here), "There": partial(run, there)}
            check_answers(sides)
            print_row(name, *against(median_seconds(sides, options.rounds), "Here", ["There"]))


if __name__ == "__main__":
    main()

"""Compare three schedules on a ResNet-18, as the homogeneous paper's Figure 1 does."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

from ...analysis.figures.schedule_names import NAMES
from ...analysis.means import Moments
from ...constructions.data.images import Images, read_images
from ...constructions.networks import RESNETS
from ...errors import InputError, errors_prefixed, match_name, normalise_name
from ...extras import require
from ..engine import output
from ..job import Job
from ..lab import Lab
from ..planning.request import placement_from, seed_from
from ..planning.typed import assignments, count, text_of
from ..planning.values import parse_count, parse_values
from .schedules import FILES, MOST_FIRST_STEPS, ScheduleResult

if TYPE_CHECKING:
    import pandas as pd

    from ..backends.torch_training import Row, Run

ETAS, TRIALS, EPOCHS = "0.03,0.1,0.3,1,3", 3, 30  # the defaults
_PARAMETERS = {"width": (64, 1, 256), "batch": (128, 2, 2**16)}  # the default, least and most
_TRAINING = "training"  # the folder of finished and unfinished runs


def is_resnet(construction: object) -> bool:
    return isinstance(construction, str) and normalise_name(construction) in RESNETS


def _first_steps(typed: str | None) -> list[float]:
    with errors_prefixed("--eta"):
        etas = sorted({each() for each in parse_values(typed or ETAS, (), False, float)})
        if len(etas) > MOST_FIRST_STEPS or not 1e-30 <= etas[0] <= etas[-1] <= 1e30:
            raise InputError(f"give up to {MOST_FIRST_STEPS} step sizes, each above 0.")
    return etas


def _parameters(given: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {name: default for name, (default, _, _) in _PARAMETERS.items()}
    for typed, value in given:
        name = match_name(typed, ["data", *_PARAMETERS], "parameter")
        with errors_prefixed(f"--set {name}"):
            found[name] = (
                value if name == "data" else parse_count(str(value), "it", *_PARAMETERS[name][1:])
            )
    if not found.get("data"):
        raise InputError(
            "a ResNet needs images. Give --set data= with a folder of CIFAR-10, an NPZ file, or "
            "digits."
        )
    return found


@dataclass(frozen=True, kw_only=True)
class ImageSchedules(Job[ScheduleResult]):
    images: Images
    setting: Mapping[str, Any]  # all of a `Run` but its schedule, first step and trial
    etas: list[float]
    trials: int

    @classmethod
    def checked(cls, options: Mapping[str, Any], command: str) -> "ImageSchedules":
        """Validate the options and the data, and build the job."""
        network = normalise_name(options["construction"])
        require("torch", network)
        for key in (key for key in ("workers", "scheduler", "test_samples") if options.get(key)):
            raise InputError(f"a ResNet takes no --{key.replace('_', '-')}. Leave it out.")
        backend = options.get("backend") and match_name(
            options["backend"], ("cpu", "cuda"), "back end"
        )
        params, etas = (
            _parameters(assignments(options, "params")),
            _first_steps(text_of(options, "eta")),
        )
        steps, trials = count(options, "steps", 1, 2**40), count(options, "trials", 1, 1000)
        placement, seed = placement_from(options), seed_from(options)
        images = read_images(str(params.pop("data")))
        most = len(images.training[1])
        n = count(options, "n", 2, most) or most
        if n < params["batch"]:
            raise InputError(f"a batch of {params['batch']} exceeds n = {n}. Lower --set batch.")
        steps = steps or EPOCHS * (n // params["batch"])

        from ..backends.torch_training import device_named

        return cls(
            images=images,
            setting={"network": network, **params, "n": n, "steps": steps, "seed": seed},
            etas=etas,
            trials=trials or TRIALS,
            placement=placement,
            record={
                "kind": "schedules",
                "command": command,
                "seed": seed,
                "backend": "torch",
                "device": device_named(backend),
            },
        )

    @property
    def name(self) -> str:
        return f"{self.setting['network']}-schedules"

    @property
    def files(self) -> list[str]:
        return list(FILES)

    def _trained(self, lab: Lab) -> Iterator[tuple["Run", list["Row"]]]:
        import torch

        from ..backends.torch_training import Run, Trainer

        if folder := lab.store.path and lab.store.path.with_name(_TRAINING):
            output.make(folder)
        if self.placement.threads:
            torch.set_num_threads(self.placement.threads)
        trainer = Trainer(self.images, self.setting["n"], str(self.record["device"]), folder)
        runs = [
            Run(**self.setting, schedule=schedule, eta=eta, trial=trial)
            for trial, schedule, eta in product(range(self.trials), NAMES, self.etas)
        ]
        stored = {run: trainer.finished(run) for run in runs}
        lab.progress.restart(sum(run.steps for run in runs if stored[run] is None) or 1)
        for run, rows in stored.items():
            yield run, trainer.train(run, lab.progress.update) if rows is None else rows

    def table(self, lab: Lab) -> "pd.DataFrame":
        """Return the means over trials at each checkpoint. A diverged trial's accuracy is 0."""
        import pandas as pd

        lost = {"training_accuracy": 0.0, "accuracy": 0.0, "diverged": True}
        unknown = dict.fromkeys(("training_risk", "population_risk", "log10_norm"), float("nan"))
        every = pd.DataFrame(
            {"schedule": run.schedule, "eta": run.eta, "step": step}
            | (rows[k] | {"diverged": False} if k < len(rows) else lost | unknown)
            for run, rows in self._trained(lab)
            for k, step in enumerate(run.checkpoints)
        )
        groups = every.groupby(["schedule", "eta", "step"])
        measured = every[["training_accuracy", "accuracy", *unknown]]
        moments = Moments.of_groups(measured, [every[name] for name in ("schedule", "eta", "step")])
        table: pd.DataFrame = moments.mean.join(moments.stderr.add_suffix("_stderr"))
        table["log10_norm_median"] = groups["log10_norm"].median()
        table["status"] = groups["diverged"].any().map({True: "diverged", False: "ok"})
        ends = table.xs(self.setting["steps"], level="step")
        best = ends["training_accuracy"].groupby("schedule").idxmax()
        table["chosen"] = [key[:2] in {*best} for key in table.index]
        setting, tested = dict(self.setting), len(self.images.test[1])
        params = {"data": self.images.name, **{name: setting.pop(name) for name in _PARAMETERS}}
        cell = {
            "construction": setting.pop("network"),
            "params": json.dumps(params, sort_keys=True),
        }
        cell |= {"algorithm": "sgd", "backend": "torch", **setting}
        cell |= {"trials": self.trials, "test_samples": tested}
        rows = table.reset_index()
        return rows.assign(**cell)[[*cell, *rows.columns]]

    def compute(self, lab: Lab) -> ScheduleResult:
        from ...analysis.figures.image_schedules import method_of

        runs = self.table(lab)
        return ScheduleResult(runs, method_of(runs), self.record)

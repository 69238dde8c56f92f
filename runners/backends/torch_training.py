"""Train a ResNet with plain SGD in PyTorch, in such a way that a killed run can resume."""

import hashlib
import json
import math
import os
import pickle
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...analysis.figures.schedule_names import EFFECTIVE, ROOT
from ...constructions.data.images import Images
from ...constructions.networks import DEGREE, HOMOGENEOUS
from ...constructions.networks.resnet import resnet18
from ...errors import InputError
from ...loaded_code import code_digest
from ...torch import EffectiveStep
from ...torch._steps import weight_norm

MOST_SCORED = 10_000  # training images on which an accuracy is measured
_SCORED_AT_ONCE = 1000
_CHECKPOINTS = 12
_SECONDS_BETWEEN_SAVES = 10.0
_STEPS_BETWEEN_LOOKS = 16  # at the loss, which on a GPU means waiting for it

Row = dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Run:
    network: str
    width: int
    batch: int
    n: int
    steps: int
    schedule: str
    eta: float
    seed: int
    trial: int

    @property
    def checkpoints(self) -> list[int]:
        return sorted({round(step) for step in np.geomspace(1, self.steps, _CHECKPOINTS)})

    def rng(self, epoch: int) -> np.random.Generator:
        """Return an epoch's generator, or with 0 the start's. Every schedule and step shares it."""
        return np.random.default_rng([self.seed, self.trial, epoch])


def device_named(backend: str | None) -> str:
    if backend == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU here. Leave out --backend, to run on the CPU.")
    return backend or ("cuda" if torch.cuda.is_available() else "cpu")


def _replace(file: Path, write: Callable[[Any], object]) -> None:
    """Write a file so that a kill at any moment leaves the old one or the new."""
    draft = file.with_suffix(".draft")
    try:
        with draft.open("wb") as opened:
            write(opened)
            opened.flush()
            os.fsync(opened.fileno())
        draft.replace(file)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"cannot write {file}: {error}. Free some space, and run the same command."
        ) from None


class Trainer:
    """Trains runs on the first n images of one dataset, and keeps them in `folder`, if any."""

    def __init__(self, images: Images, n: int, device: str, folder: Path | None) -> None:
        self._images, self._device, self._folder = images, device, folder
        pixels = torch.tensor(images.training[0][:n], dtype=torch.float32)
        spread, mean = torch.std_mean(pixels, dim=(0, 2, 3), keepdim=True)
        self._training, self._test = (
            (
                ((torch.tensor(x, dtype=torch.float32) - mean) / spread.where(spread > 0, 1)).to(
                    device
                ),
                torch.tensor(y, dtype=torch.int64, device=device),
            )
            for x, y in ((each[:n] for each in images.training), images.test)
        )
        self._version = f"{images.digest} {code_digest()}"

    def _file(self, run: Run, suffix: str) -> Path | None:
        name = hashlib.sha256(f"{self._version} {asdict(run)}".encode()).hexdigest()[:24]
        return self._folder and self._folder / f"{name}{suffix}"

    def finished(self, run: Run) -> list[Row] | None:
        """Return a run's stored rows. A run whose file is damaged is made again."""
        file = self._file(run, ".json")
        try:
            return list(json.loads(file.read_bytes())["rows"]) if file else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _started(self, run: Run) -> dict[str, Any]:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(run.rng(0).integers(2**63)))
            sizes = self._training[0].shape[1], self._images.classes, run.width
            model = resnet18(*sizes, run.network == HOMOGENEOUS).to(self._device)
        optimizer = torch.optim.SGD(model.parameters(), lr=run.eta)
        if run.schedule == EFFECTIVE:
            scale = weight_norm(optimizer) ** (
                DEGREE - 2
            )  # so that η is its first nominal step too
            scheduler = EffectiveStep(optimizer, DEGREE, lambda t: scale / t)
        else:
            power = 0.5 if run.schedule == ROOT else 1
            scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: (k + 1) ** -power)
        return {"model": model, "optimizer": optimizer, "scheduler": scheduler}

    def _resumed(self, run: Run, parts: dict[str, Any]) -> tuple[int, list[Row]]:
        """Load a killed run into its parts, and return its steps and rows so far."""
        file = self._file(run, ".pt")
        if not (file and file.exists()):
            return 0, []
        try:
            saved = torch.load(file, map_location=self._device, weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):  # it is damaged
            return 0, []
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        return saved["step"], saved["rows"]

    def _scores(self, model: Any, x: torch.Tensor, y: torch.Tensor) -> tuple[float, float]:
        with torch.no_grad():
            outputs = torch.cat([model(some) for some in x.split(_SCORED_AT_ONCE)])
        # A tie counts as an error, so that a network whose outputs are all 0 scores 0.
        right = (outputs >= outputs.gather(1, y[:, None])).sum(dim=1) == 1
        loss = torch.nn.functional.cross_entropy(outputs, y)
        return float(right.sum()) / len(y), float(loss)

    def _row(self, step: int, parts: dict[str, Any]) -> Row:
        model = parts["model"].eval()
        training = self._scores(model, *(each[:MOST_SCORED] for each in self._training))
        test = self._scores(model, *self._test)
        model.train()
        names = "training_accuracy", "training_risk", "accuracy", "population_risk"
        norm = math.log10(weight_norm(parts["optimizer"]))
        return {
            "step": step,
            **dict(zip(names, (*training, *test), strict=True)),
            "log10_norm": norm,
        }

    def train(self, run: Run, advance: Callable[[int], None]) -> list[Row]:
        """Return a row for each checkpoint that the run reaches before it diverges."""
        parts, (x, y), unfinished = self._started(run), self._training, self._file(run, ".pt")
        model, optimizer, scheduler = parts.values()
        (done, rows), saved_at = self._resumed(run, parts), time.monotonic()
        batches, order, checkpoints = run.n // run.batch, None, run.checkpoints
        advance(done)
        for step in range(done + 1, run.steps + 1):
            epoch, place = divmod(step - 1, batches)
            if order is None or place == 0:
                order = torch.as_tensor(run.rng(1 + epoch).permutation(run.n), device=self._device)
            batch = order[place * run.batch : (place + 1) * run.batch]
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(x[batch]), y[batch])
            loss.backward()
            optimizer.step()
            scheduler.step()
            looks = step % _STEPS_BETWEEN_LOOKS == 0 or step in checkpoints
            if looks and not math.isfinite(loss.item() + weight_norm(optimizer)):
                advance(run.steps - step + 1)
                break
            if step in checkpoints:
                rows.append(self._row(step, parts))
            if unfinished and time.monotonic() - saved_at >= _SECONDS_BETWEEN_SAVES:
                state = {name: part.state_dict() for name, part in parts.items()}
                _replace(unfinished, partial(torch.save, state | {"step": step, "rows": rows}))
                saved_at = time.monotonic()
            advance(1)
        if unfinished:
            text = json.dumps({"run": asdict(run), "data": self._images.name, "rows": rows})
            _replace(unfinished.with_suffix(".json"), lambda file: file.write(text.encode()))
            unfinished.unlink(missing_ok=True)
        return rows

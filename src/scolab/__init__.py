"""scolab: a laboratory for generalization bounds of GD and SGD."""

import importlib as _importlib
import typing as _typing

from .loaded_code import ROOT as _ROOT

__version__ = "0.1.0"
__all__ = [
    "Algorithm",
    "Claim",
    "ClaimedRate",
    "Construction",
    "DiscoveryResult",
    "InputError",
    "Metric",
    "Paper",
    "Point",
    "Sweep",
    "SweepResult",
    "TrajectoryResult",
    "__version__",
    "add",
    "at",
    "ceiling",
    "check",
    "discover",
    "fit",
    "homogeneous",
    "plot",
    "stability",
    "sweep",
    "trajectory",
    "verify",
]

if not (_ROOT / "__init__.py").exists():  # in a checkout, the sub-packages lie at its root
    __path__.append(str(_ROOT))

# Each name is imported at its first use, so that the command line starts at once.
_HOMES = dict.fromkeys(__all__, ".runners.api") | {
    "Algorithm": ".runners.core.algorithm",
    "Claim": ".runners.paper",
    "ClaimedRate": ".constructions.core.construction",
    "Construction": ".constructions.core.construction",
    "DiscoveryResult": ".runners.experiments.discovery",
    "InputError": ".errors",
    "Metric": ".runners.core.metric",
    "Paper": ".runners.paper",
    "Point": ".constructions.core.definition",
    "Sweep": ".runners.paper",
    "add": ".constructions.core.sparse",
    "at": ".constructions.core.sparse",
}

if _typing.TYPE_CHECKING:
    from . import homogeneous
    from .constructions.core.construction import ClaimedRate, Construction
    from .constructions.core.definition import Point
    from .constructions.core.sparse import add, at
    from .errors import InputError
    from .runners.api import (
        ceiling,
        check,
        discover,
        fit,
        plot,
        stability,
        sweep,
        trajectory,
        verify,
    )
    from .runners.core.algorithm import Algorithm
    from .runners.core.metric import Metric
    from .runners.experiments.discovery import DiscoveryResult
    from .runners.experiments.sweep_result import SweepResult
    from .runners.experiments.trajectory_result import TrajectoryResult
    from .runners.paper import Claim, Paper, Sweep
else:

    def __getattr__(name: str) -> object:
        if name in ("homogeneous", "torch"):  # the second is not in __all__, as it needs an extra
            return _importlib.import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'scolab' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_HOMES[name], __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__

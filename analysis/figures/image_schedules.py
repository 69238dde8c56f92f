"""A ResNet's training and test accuracy under three schedules, and what a reader must know."""

import json
from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from ..wording import T_INTERVALS
from .canvas import panel_grid
from .panels import styles_for
from .schedule_names import NAMES
from .schedules import draw_over_time, draw_search

# By the names that `scolab schedules` takes.
_NETWORKS = {
    "resnet18": "standard ResNet-18, not homogeneous",
    "homogeneous_resnet18": "homogeneous ResNet-18, H = 3",
}


def is_of_images(runs: pd.DataFrame) -> bool:
    return runs["construction"].iloc[0] in _NETWORKS


def method_of(*comparisons: pd.DataFrame) -> str:
    """Describe these comparisons, which differ only in their networks."""
    first = comparisons[0].iloc[0]
    params = json.loads(first["params"])
    said = (
        f"The data is {params['data']}: {first['n']} training and {first['test_samples']:.0f} test "
        f"images. The width is {params['width']}, where the usual one is 64. Plain SGD on the "
        f"cross-entropy, in batches of {params['batch']}, with no momentum, weight decay or "
        f"augmentation; the paper gives no hyperparameters. Seeds: {first['trials']}. "
        "The effective 1/t is the nominal 1/(t‖w‖)."
    )
    if any(runs["construction"].iloc[0] == "resnet18" for runs in comparisons):
        said += " The standard network is not homogeneous, so it has no true effective step."
    return said


def images_figure(comparisons: Sequence[pd.DataFrame]) -> Figure:
    title = "ResNet-18 under three schedules, each from its best first step."
    several = comparisons[0]["trials"].iloc[0] > 1
    note = f"Means over seeds, with {T_INTERVALS}. " * int(several)
    note += f"A run that diverges has accuracy 0. {method_of(*comparisons)}"
    with panel_grid(len(comparisons), 3, title, note) as (figure, grid):
        for runs, (training, test, search) in zip(comparisons, grid, strict=True):
            for name, style in styles_for(NAMES).items():
                own = runs[runs["schedule"] == name]
                draw_over_time(training, own, "training_accuracy", style)
                draw_over_time(test, own, "accuracy", style)
                draw_search(search, own, style)
            training.set(title=_NETWORKS[runs["construction"].iloc[0]], ylim=(0, 1.02))
            test.set_ylim(0, 1.02)
            training.legend(loc="upper left")
    return figure

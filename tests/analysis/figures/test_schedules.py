"""The intervals of `scolab schedules`, which often has only three seeds."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scolab.analysis.figures.schedule_names import INVERSE, NAMES, ROOT
from scolab.analysis.figures.schedules import difference, schedules_figure, summarise_schedules

SEEDS = {name: np.array([0.50, 0.55, 0.60]) for name in NAMES}
SEEDS[ROOT] = np.array([0.62, 0.65, 0.68])


@pytest.fixture
def runs():
    shared = {"construction": "network", "params": "{}", "n": 8, "step": 9, "steps": 9, "eta": 1.0}
    shared |= {"trials": 3, "chosen": True, "status": "ok", "log10_norm_median": 0.0}
    return pd.DataFrame(
        shared
        | {"schedule": name}
        | dict.fromkeys(["training_accuracy", "accuracy"], own.mean())
        | dict.fromkeys(["training_accuracy_stderr", "accuracy_stderr"], stats.sem(own))
        for name, own in SEEDS.items()
    )


def test_a_lead_has_welch_s_interval(runs):
    welch = stats.ttest_ind(SEEDS[ROOT], SEEDS[INVERSE], equal_var=False).confidence_interval()
    assert difference(runs, ROOT, INVERSE) == pytest.approx((0.1, *welch))


def test_a_lead_of_three_standard_errors_is_not_settled_by_three_seeds(runs):
    said = " ".join(summarise_schedules(runs, "").split())
    assert f"{ROOT} cannot be told from {INVERSE}" in said
    assert "0.650 ± 0.075" in said


def test_the_figure_has_student_s_intervals(runs):
    over_time, search, _ = schedules_figure({"three seeds": runs}).axes
    expected = stats.ttest_1samp(SEEDS[NAMES[0]], 0).confidence_interval()
    for drawn in (over_time.collections[0], search.collections[0]):
        heights = drawn.get_paths()[0].vertices[:, 1]
        assert (heights.min(), heights.max()) == pytest.approx(expected)

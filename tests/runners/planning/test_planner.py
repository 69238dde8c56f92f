"""A declared sweep is planned as its options would be, if the user typed them."""

import pytest

from scolab.runners.claims import merged
from scolab.runners.planning.planner import make_plan
from scolab.runners.planning.request import request_from


@pytest.mark.parametrize("construction", ["lemma14", "regression", "theorem8"])
def test_a_declared_line_has_the_cells_of_its_options(construction):
    plan = make_plan(request_from({"construction": construction}))
    assert not plan.own_grid
    for group in plan.groups:
        for line in group.lines:
            options = merged(group.case.options, line.sweep.options)
            options |= {"construction": construction, "algorithm": line.cells[0].algorithm.name}
            typed = make_plan(request_from(options))
            assert typed.own_grid
            assert set(typed.cells) == set(line.cells)

"""Trials that are checked together are those that are checked one by one."""

import numpy as np
import pytest
from support import cells_of, least_squares

import scolab
from scolab.runners.backends.bulk_draws import drawn_in_bulk
from scolab.runners.backends.general import GeneralRunner
from scolab.runners.backends.runner import Runner

NUMBERS = range(3, 40)
BUFFER = np.zeros((4, 6))


def runner_of(**changes):
    return GeneralRunner(*cells_of(least_squares(**changes), algorithm="sgd", n=4, steps=2))


def reusing_its_array(rng, count, p):
    BUFFER[:count] = rng.normal(size=(count, 6))
    return BUFFER[:count], BUFFER[:count, 0]


def as_lists(rng, count, p):
    return rng.normal(size=(count, 6)).tolist(), rng.integers(9, size=count, dtype=np.int8)


@pytest.mark.parametrize(("sample", "in_bulk"), [(reusing_its_array, True), (as_lists, False)])
def test_they_are_the_same_trials(sample, in_bulk):
    runner = runner_of(sample=sample, start=lambda data, p: list(data[0][0]))
    expected, found = Runner.draw(runner, NUMBERS), runner.draw(NUMBERS)
    np.testing.assert_equal(found, expected)
    assert not any(column.flags.writeable for column in found[0].data)
    assert (drawn_in_bulk(runner.cell, NUMBERS, expected[0]) is not None) == in_bulk


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x * np.inf, "not finite"),
        (lambda x: x[:, :1], "shape or type"),
        (lambda x: x[:1], "one a row"),
        (lambda x: x[9], "sample failed"),
    ],
)
def test_one_bad_trial_among_many_gets_its_message(spoil, message):
    spoiled = []

    def sample(rng, count, p):
        x = rng.normal(size=(count, 6))
        return spoil(x) if rng.key in spoiled else x, x[:, 0]

    runner = runner_of(sample=sample)
    spoiled.append(runner.cell.stream(17, np.uint64(0)).key)
    with pytest.raises(scolab.InputError, match=message):
        runner.draw(NUMBERS)

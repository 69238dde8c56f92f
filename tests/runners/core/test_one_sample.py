"""An update may take the loss and the gradient of one sample of its batch."""

import numpy as np
import pytest
from support import cells_of, least_squares, outcomes

import scolab

SIZES = {"eta": 0.25, "steps": 9, "n": 5, "trials": 4}


def _sample_by_sample(w, state, step, h):
    """Take SGD's step, and multiply it by a ratio that is 1 if the losses add up."""
    total, loss = np.zeros_like(w), 0.0
    for i in range(step.size + h.beyond):
        total += step.gradient(w, i)
        loss += step.loss(w, i)
    return w - step.eta * total / step.size * (1 + loss / step.size) / (1 + step.loss(w)), state


def algorithm(**fields):
    return scolab.Algorithm(update=_sample_by_sample, hyperparameters={"beyond": 0}, **fields)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("full_batch", "options"),
    [(True, {}), (False, {"batch": 3, "sampling": "reshuffle"})],  # an epoch ends on 2 samples
)
def test_the_samples_add_up_to_the_batch(backend, full_batch, options):
    mine, usual = (
        cells_of(least_squares(), algorithm=each, **SIZES, **options)[0]
        for each in (algorithm(full_batch=full_batch), "gd" if full_batch else "sgd")
    )
    expected = outcomes(usual, "reference")[:, :4]
    np.testing.assert_allclose(outcomes(mine, backend)[:, :4], expected, rtol=1e-10)


def test_a_sample_beyond_the_batch_is_an_error_on_both_back_ends():
    [cell] = cells_of(least_squares(), algorithm=algorithm(), hyper={"beyond": 1}, batch=3, **SIZES)
    for backend in ("cpu", "reference"):
        with pytest.raises(scolab.InputError, match="samples 0 to 2, and not 3"):
            outcomes(cell, backend)

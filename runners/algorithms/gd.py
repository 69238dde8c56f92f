"""Gradient descent: a step against the gradient of the training risk."""

import scolab

from .sgd import update

algorithm = scolab.Algorithm(update=update, full_batch=True, zero_respecting=True)

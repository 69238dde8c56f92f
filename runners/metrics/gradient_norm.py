"""The norm of the population risk's gradient at the output."""

import numpy as np

import scolab

metric = scolab.Metric(score=lambda trial: float(np.linalg.norm(trial.population_gradient)))

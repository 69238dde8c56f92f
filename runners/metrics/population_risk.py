"""The expected loss of the output on a fresh sample."""

import scolab

metric = scolab.Metric(score=lambda trial: trial.population_risk)

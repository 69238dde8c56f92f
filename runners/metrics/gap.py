"""The generalization gap: the population risk less the training risk."""

import scolab

metric = scolab.Metric(score=lambda trial: trial.population_risk - trial.training_risk)

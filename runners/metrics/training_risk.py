"""The mean loss of the output on its own training set."""

import scolab

metric = scolab.Metric(score=lambda trial: trial.training_risk)

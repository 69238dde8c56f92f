"""The population risk of the output, less the least that is possible."""

import scolab

metric = scolab.Metric(score=lambda trial: trial.excess_risk)

"""Image classifiers in PyTorch, for `scolab schedules`. This file needs no PyTorch."""

STANDARD, HOMOGENEOUS = RESNETS = "resnet18", "homogeneous_resnet18"
# Of the homogeneous network's outputs. The standard one has none, and borrows it for its steps.
DEGREE = 3

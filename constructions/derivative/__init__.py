"""The gradient of a loss that is written in plain NumPy, by differentiation in reverse mode.

`tracing` runs the loss on the `symbols` that stand for w and z, once for each way through its
branches. The `operations` that it applies form a `graph`, from which `adjoints` builds that of the
gradient. `source` writes both out as NumPy code, which runs in Python or is compiled.
"""

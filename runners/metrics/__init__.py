"""The built-in metrics. Each file sets `metric`, and is found by listing this folder."""

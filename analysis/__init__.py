"""What numbers mean: rates, fits, verdicts, summaries and figures. Nothing here needs Numba."""

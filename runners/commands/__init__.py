"""The subcommands. Each module has `SUMMARY`, `add_arguments(parser)` and `run(args)`,
which returns the exit status.

They import pandas, Matplotlib and Numba only once their input has been checked.
"""

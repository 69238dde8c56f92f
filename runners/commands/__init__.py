"""The subcommands. Each module has `SUMMARY`, `add_arguments(parser)` and `run(args)`.

They import pandas, Matplotlib and Numba only once their input has been checked.
"""

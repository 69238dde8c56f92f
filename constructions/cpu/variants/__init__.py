"""Kernels for built-ins under minibatches, shuffling, a schedule or a suffix average.

A built-in that declares the shortcut `variant_cost` has `kernel(p, algorithm)` in a file here.
"""

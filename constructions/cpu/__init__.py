"""Tuned CPU kernels. The module named after a construction offers `kernel(point, algorithm)`."""

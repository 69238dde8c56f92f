"""The bounds of "Generalization Bounds of Stochastic Gradient Descent in Homogeneous Neural
Networks", for constants of your own."""

from .analysis.gap_bounds import GapBound, corollary1, proposition3, theorem1, theorem4

__all__ = ["GapBound", "corollary1", "proposition3", "theorem1", "theorem4"]

"""The evidence on each claim of the homogeneous paper."""

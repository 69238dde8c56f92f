"""Discover a rate from measurements: its terms, their exponents, and where each one rules."""

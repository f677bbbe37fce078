"""Figures of results. Each takes axes, or makes its own, and returns the figure."""

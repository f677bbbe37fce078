"""Compiled loops. They take plain arrays that the models have validated."""

"""Compiled loops of the line sampler."""

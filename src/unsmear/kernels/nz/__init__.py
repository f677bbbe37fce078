"""Compiled loops of the redshift sampler."""

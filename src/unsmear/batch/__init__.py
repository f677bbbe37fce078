"""Counting lines in many spectra, each on its own."""

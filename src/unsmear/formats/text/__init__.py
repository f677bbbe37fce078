"""Delimited text, as people and instruments save it."""

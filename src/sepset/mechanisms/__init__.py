"""Conditional models of a variable given its parents."""

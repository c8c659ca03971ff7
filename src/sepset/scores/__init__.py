"""Decomposable local scores and their registry."""

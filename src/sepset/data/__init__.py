"""Typed datasets, their validation and their transforms."""

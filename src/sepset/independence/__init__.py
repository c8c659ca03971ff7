"""Conditional independence tests, their registry and the automatic test selection."""

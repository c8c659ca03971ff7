"""Constraint-based searches, which use conditional independence tests: PC, SGS, FCI and RFCI."""

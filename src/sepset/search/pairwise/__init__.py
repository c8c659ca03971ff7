"""Cause-effect inference for pairs of variables."""

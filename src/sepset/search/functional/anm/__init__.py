"""Additive noise models: each variable is a function of its parents plus independent noise."""

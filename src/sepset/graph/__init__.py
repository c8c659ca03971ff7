"""Causal graphs and graphical algorithms. Nothing in this package reads data."""

"""Numerical routines on arrays, independent of graphs and tables."""

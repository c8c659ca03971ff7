"""Greedy equivalence search (GES)."""

"""Searches that identify a DAG from a functional causal model: ANM and LiNGAM."""

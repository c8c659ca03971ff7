"""Benchmarks of sepset against peer libraries: `python -m benchmarks SUITE`."""

"""Resampling estimates of edge uncertainty."""

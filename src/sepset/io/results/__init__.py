"""The saved result format."""

"""The package version. The build backend reads it from this file."""

__version__ = "0.1.0"

"""Table file formats and data frame adapters."""

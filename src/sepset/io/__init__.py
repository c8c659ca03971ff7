"""Readers and writers for tables, graphs, knowledge and results."""

"""The searches: from a table to a graph."""

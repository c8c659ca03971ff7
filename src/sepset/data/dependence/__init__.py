"""Detection of dependence among the rows of a table, and the transforms that remove it."""

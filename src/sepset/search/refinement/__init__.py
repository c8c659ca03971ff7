"""Named changes to the best-scoring DAG."""

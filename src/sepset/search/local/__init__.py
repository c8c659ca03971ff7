"""Selection of the columns around a target, so that a search can skip the others."""

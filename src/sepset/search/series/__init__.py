"""The parts of a search that are particular to lagged windows."""

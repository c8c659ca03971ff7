"""The default search: edge probabilities from an ensemble of scores and subsamples."""

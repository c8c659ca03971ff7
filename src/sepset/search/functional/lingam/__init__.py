"""DirectLiNGAM: a linear model whose non-Gaussian noise identifies the causal order."""

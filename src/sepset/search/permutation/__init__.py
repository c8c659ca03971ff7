"""Score-based search over causal orders."""

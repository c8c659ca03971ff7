"""Codecs for graph file formats. Each converts between text and `CausalGraph`."""

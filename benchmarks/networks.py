"""Parsing and ancestral sampling of published Bayesian networks."""

import gzip
import json
import re
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sepset import Graph
from sepset.runtime.arrays import Floats, Ints

Array = NDArray[Any]


@dataclass(frozen=True)
class DiscreteCpd:
    parents: list[str]
    probabilities: Floats
    """The conditional probability table: one axis per parent, then one for the node."""

    def sample_column(
        self, parent_columns: list[Array], row_count: int, rng: np.random.Generator
    ) -> Ints:
        cumulative = self.probabilities.cumsum(axis=-1)
        # The published probabilities are rounded, so they may not sum to 1.
        cumulative = cumulative / cumulative[..., -1:]
        parent_codes = tuple(column.astype(int) for column in parent_columns)
        codes: Ints = (rng.random((row_count, 1)) >= cumulative[parent_codes]).sum(axis=1)
        return codes


@dataclass(frozen=True)
class LinearGaussianCpd:
    parents: list[str]
    intercept: float
    coefficients: list[float]
    variance: float

    def sample_column(
        self, parent_columns: list[Array], row_count: int, rng: np.random.Generator
    ) -> Floats:
        values = rng.normal(self.intercept, self.variance**0.5, row_count)
        for coefficient, column in zip(self.coefficients, parent_columns, strict=True):
            values += coefficient * column
        return values


Network = dict[str, DiscreteCpd | LinearGaussianCpd]
"""Maps each node to its conditional probability distribution."""


def read_network(path: Path) -> Network:
    """Read a discrete network from `.bif.gz`, or a linear Gaussian network from `.json`."""
    if path.suffix == ".json":
        return _parse_json(path.read_text())
    return _parse_bif(gzip.decompress(path.read_bytes()).decode())


def build_graph(network: Network) -> Graph:
    edges = [(parent, node) for node, cpd in network.items() for parent in cpd.parents]
    return Graph.from_edges(edges, nodes=network)


def sample_network(network: Network, row_count: int, rng: np.random.Generator) -> Array:
    """Return one column per node, in the order of `network`. A state is coded by its index."""
    sorter = TopologicalSorter({node: cpd.parents for node, cpd in network.items()})
    columns: dict[str, Array] = {}
    for node in sorter.static_order():
        cpd = network[node]
        parent_columns = [columns[parent] for parent in cpd.parents]
        columns[node] = cpd.sample_column(parent_columns, row_count, rng)
    return np.column_stack([columns[node] for node in network])


def _parse_bif(text: str) -> Network:
    declarations = re.findall(r"variable\s+(\S+)\s*\{[^{]*\{([^}]*)\}", text)
    states = {node: _split_tokens(state_list) for node, state_list in declarations}
    cpds = {}
    for family, body in re.findall(r"probability\s*\(([^)]*)\)\s*\{([^}]*)\}", text):
        node, *parents = _split_tokens(family)
        probabilities = np.full([len(states[member]) for member in [*parents, node]], np.nan)
        for parent_states, values in re.findall(r"(?:table|\(([^)]*)\))([^;]*);", body):
            parent_codes = tuple(
                states[parent].index(state)
                for parent, state in zip(parents, _split_tokens(parent_states), strict=True)
            )
            probabilities[parent_codes] = [float(value) for value in _split_tokens(values)]
        if np.isnan(probabilities).any():
            raise ValueError(f"The conditional probability table of {node!r} is incomplete.")
        cpds[node] = DiscreteCpd(parents, probabilities)
    return {node: cpds[node] for node in states}


def _split_tokens(text: str) -> list[str]:
    return re.findall(r"[^\s,|]+", text)


def _parse_json(text: str) -> Network:
    document = json.loads(text)
    network: Network = {}
    for node in document["nodes"]:
        cpd = document["cpds"][node]
        terms = ["(Intercept)", *cpd["parents"]]
        intercept, *coefficients = (cpd["coefficients"][term][0] for term in terms)
        variance = cpd["variance"][0]
        network[node] = LinearGaussianCpd(cpd["parents"], intercept, coefficients, variance)
    return network

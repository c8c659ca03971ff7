"""Random DAGs, and the random selection of latent nodes."""

from math import comb

import numpy as np

from sepset.graph.causal_graph import CausalGraph
from sepset.runtime.arrays import Ints
from sepset.runtime.errors import InputError


def sample_dag(
    observed_count: int, latent_count: int, edge_count: int, shape: str, rng: np.random.Generator
) -> CausalGraph:
    """Sample a DAG on the observed nodes X1, X2, ... and the latent nodes L1, L2, ...

    The numbering of the observed nodes is independent of the causal order.
    """
    node_count = observed_count + latent_count
    causes, effects = EDGE_SAMPLERS[shape](node_count, edge_count, rng)
    child_counts = np.bincount(causes, minlength=node_count)
    latent_nodes = _select_latent_nodes(child_counts, latent_count, rng)
    observed_nodes = rng.permutation(np.setdiff1d(np.arange(node_count), latent_nodes))
    name_indices = np.argsort(np.concatenate([observed_nodes, latent_nodes]))

    latent_names = [f"L{index + 1}" for index in range(latent_count)]
    names = [f"X{index + 1}" for index in range(observed_count)] + latent_names
    pairs = sorted(zip(name_indices[causes].tolist(), name_indices[effects].tolist(), strict=True))
    return CausalGraph(((names[a], names[b]) for a, b in pairs), nodes=names, latent=latent_names)


def mark_latent_nodes(dag: CausalGraph, latent_count: int, rng: np.random.Generator) -> CausalGraph:
    """Return `dag` with `latent_count` of its observed nodes marked as latent."""
    observed_nodes = [node for node, name in enumerate(dag.nodes) if name not in dag.latent]
    if latent_count >= len(observed_nodes):
        raise InputError(
            f"hidden must be less than the number of observed nodes, {len(observed_nodes):,}, "
            f"not {latent_count:,}."
        )
    children = dag.to_pdag().children
    child_counts = np.array([len(children[node]) for node in observed_nodes])
    selected_indices = _select_latent_nodes(child_counts, latent_count, rng)
    latent = dag.latent | dag.get_names(observed_nodes[index] for index in selected_indices)
    return CausalGraph.from_validated(dag.nodes, dag.edges, "dag", latent)


def _select_latent_nodes(child_counts: Ints, latent_count: int, rng: np.random.Generator) -> Ints:
    """Select random nodes, preferring those with 2 or more children: only they are confounders."""
    permutation = rng.permutation(len(child_counts))
    priorities = np.minimum(child_counts[permutation], 2)
    return permutation[np.argsort(-priorities, kind="stable")[:latent_count]]


def _sample_uniform_edges(
    node_count: int, edge_count: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Sample (causes, effects) from the Erdős-Rényi model G(n, m)."""
    # The pair a < b has the index comb(b, 2) + a.
    pair_indices = rng.choice(comb(node_count, 2), edge_count, replace=False)
    offsets = np.cumsum(np.arange(node_count)) - np.arange(node_count)
    effects = np.searchsorted(offsets, pair_indices, side="right") - 1
    return pair_indices - offsets[effects], effects


def _sample_preferential_attachment_edges(
    node_count: int, edge_count: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Sample (causes, effects), choosing each parent with weight 1 + its number of children."""
    weighted_candidates: list[int] = []  # each node occurs once per unit of weight
    causes: list[int] = []
    effects: list[int] = []
    for node in range(1, node_count):
        weighted_candidates.append(node - 1)
        # An early node has fewer predecessors than its quota, so later nodes get the remainder.
        parent_count = min(node, round((edge_count - len(causes)) / (node_count - node)))
        parents = set(range(node)) if parent_count == node else set()
        while len(parents) < parent_count:
            indices = rng.integers(len(weighted_candidates), size=parent_count - len(parents))
            parents.update(weighted_candidates[index] for index in indices)
        weighted_candidates += sorted(parents)
        causes += sorted(parents)
        effects += [node] * parent_count
    return np.array(causes, dtype=int), np.array(effects, dtype=int)


EDGE_SAMPLERS = {"random": _sample_uniform_edges, "hubs": _sample_preferential_attachment_edges}
"""The sampler for each value of the `shape` option."""

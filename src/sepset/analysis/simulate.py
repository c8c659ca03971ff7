"""Ancestral sampling from a DAG with random mechanisms."""

from typing import TypeAlias

import numpy as np

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.lagged import parse_lagged_name
from sepset.graph.projection import add_latent_parents
from sepset.graph.topological import sort_topologically
from sepset.mechanisms.random import (
    NOISE_SAMPLERS,
    SampledColumn,
    compute_scale,
    sample_categorical,
    sample_linear,
    sample_nonlinear,
    sample_weights,
)
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

EdgeWeights: TypeAlias = dict[tuple[str, str], float]

MAX_ABSOLUTE_VALUE = 1e12
"""At this magnitude, float64 represents unit-variance noise with only 4 significant digits."""


def to_generating_dag(graph: CausalGraph) -> CausalGraph:
    """Orient the undirected edges of `graph`, and replace each `<->` by a latent common cause."""
    if graph.selected:
        raise InputError(
            f"simulate cannot select rows on {format_names(sorted(graph.selected))}. Remove "
            "[selected] from the graph, and filter the simulated rows by that column."
        )
    bidirected_edges = [edge for edge in graph.edges if edge.kind == "<->"]
    other_edges = [edge for edge in graph.edges if edge.kind != "<->"]
    dag = (graph if graph.kind == "partial" else CausalGraph(other_edges, nodes=graph.nodes)).dag()
    return add_latent_parents(
        CausalGraph([*dag.edges, *bidirected_edges], nodes=graph.nodes, latent=graph.latent)
    )


def sample_columns(
    dag: CausalGraph, row_count: int, mechanism: str, noise: str, rng: np.random.Generator
) -> tuple[dict[str, SampledColumn], EdgeWeights]:
    """Sample every node of `dag`. Return the columns, and the edge weights of a linear model."""
    node_count = len(dag.nodes)
    categorical_count = {"discrete": node_count, "mixed": node_count // 2}.get(mechanism, 0)
    is_categorical = rng.permutation(node_count) < categorical_count
    sample_continuous = sample_nonlinear if mechanism == "nonlinear" else sample_linear

    pdag = dag.to_pdag()
    columns: dict[str, SampledColumn] = {}
    edge_weights: EdgeWeights = {}
    for node in sort_topologically([sorted(children) for children in pdag.children]):
        name = dag.nodes[node]
        parent_names = [dag.nodes[parent] for parent in sorted(pdag.parents[node])]
        parent_columns = [columns[parent_name] for parent_name in parent_names]
        weights = sample_weights(len(parent_names), rng)
        noise_values = NOISE_SAMPLERS[noise](rng, row_count)
        sample_column = sample_categorical if is_categorical[node] else sample_continuous
        columns[name] = sample_column(parent_columns, weights, noise_values, rng)
        if np.abs(columns[name].values).max() > MAX_ABSOLUTE_VALUE:
            raise InputError(
                f"The graph is too dense for a linear model: the values of {name!r} exceed "
                f"{MAX_ABSOLUTE_VALUE:.0e}, so its noise is lost to rounding. Use fewer edges."
            )
        for parent_name, weight in zip(parent_names, weights.tolist(), strict=True):
            edge_weights[parent_name, name] = weight
    if mechanism != "linear":
        return columns, {}
    # The insertion order above is a causal order, which the result must not reveal.
    return columns, {(cause, effect): edge_weights[cause, effect] for cause, effect, _ in dag.edges}


def standardize_weights(weights: EdgeWeights, columns: dict[str, SampledColumn]) -> EdgeWeights:
    """Convert `weights` to the coefficients that hold between the standardized `columns`."""
    if not weights:
        return {}
    scales = {name: compute_scale(column.values) for name, column in columns.items()}
    return {
        (cause, effect): weight * scales[parse_lagged_name(cause)[0]] / scales[effect]
        for (cause, effect), weight in weights.items()
    }

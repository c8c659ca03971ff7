"""Random window graphs, and time series from a structural vector autoregression."""

import math
from typing import NamedTuple

import numpy as np

from sepset.analysis.random_graphs import sample_dag
from sepset.analysis.simulate import MAX_ABSOLUTE_VALUE, EdgeWeights
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import make_edge, sort_edges
from sepset.graph.lagged import (
    find_max_lag,
    format_lagged_name,
    list_series_names,
    list_window_nodes,
    parse_lagged_name,
    to_lagged_edge,
)
from sepset.graph.topological import sort_topologically
from sepset.mechanisms.random import NOISE_SAMPLERS, SampledColumn
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.jit import kernel

MAX_LAG = 1000
BURN_IN_STEPS = 300
CONTEMPORANEOUS_FRACTION = 0.3
OWN_WEIGHT_RANGE = (0.3, 0.9)
CROSS_WEIGHT_RANGE = (0.25, 0.6)
MAX_GROWTH_RATE = 0.95
"""Per step. The weights of a linear process that decays more slowly are scaled down to it."""

_LINEAR, _SIGMOID, _SINE, _BUMP = range(4)


class _Process(NamedTuple):
    """The edges, by target in a contemporaneous causal order."""

    order: Ints
    offsets: Ints
    """The edges into `order[i]` are those from `offsets[i]` to `offsets[i + 1]`."""
    sources: Ints
    lags: Ints
    weights: Floats
    links: Ints
    is_binary: Bools


def check_simulated_lag(max_lag: int) -> None:
    """Raise InputError if `max_lag` exceeds MAX_LAG."""
    if max_lag > MAX_LAG:
        raise InputError(f"simulate supports lags up to {MAX_LAG:,}, not {max_lag:,}.")


def sample_window_dag(
    observed_count: int,
    latent_count: int,
    edge_count: int,
    shape: str,
    max_lag: int,
    rng: np.random.Generator,
) -> CausalGraph:
    """Sample `edge_count` edges between series, and give each series an edge from its lag 1."""
    dag = sample_dag(observed_count, latent_count, edge_count, shape, rng)
    edges = [make_edge(format_lagged_name(name, 1), name) for name in dag.nodes]
    for source, target, _ in dag.edges:
        lag = 0 if rng.random() < CONTEMPORANEOUS_FRACTION else int(rng.integers(1, max_lag + 1))
        if lag and source not in dag.latent and rng.random() < 0.5:  # feedback across time
            source, target = target, source
        edges.append(make_edge(format_lagged_name(source, lag), target))
    nodes = list_window_nodes(dag.nodes, max_lag)
    latent = list_window_nodes(sorted(dag.latent), max_lag)
    return CausalGraph(sort_edges(edges, nodes), nodes=nodes, latent=latent)


def complete_window_dag(dag: CausalGraph, max_lag: int) -> CausalGraph:
    """Return `dag` with every variable at every lag. A variable with a latent copy is latent."""
    check_simulated_lag(max_lag := max(max_lag, find_max_lag(dag.nodes)))
    for edge in dag.edges:
        if parse_lagged_name(edge.target)[1]:
            raise InputError(f"The edge {edge} must point to a variable without a lag.")
    return CausalGraph(
        dag.edges,
        nodes=list_window_nodes(list_series_names(dag.nodes), max_lag),
        latent=list_window_nodes(list_series_names(dag.latent), max_lag),
    )


def sample_series(
    dag: CausalGraph, row_count: int, mechanism: str, noise: str, rng: np.random.Generator
) -> tuple[dict[str, SampledColumn], EdgeWeights]:
    """Sample each variable of the window `dag`. Return the columns, and the linear weights."""
    names, max_lag = list_series_names(dag.nodes), find_max_lag(dag.nodes)
    process, edge_order = _build_process(dag, names, mechanism, rng)
    growth_rate = _estimate_growth_rate(process, max_lag, rng)
    process.weights[:] *= min(MAX_GROWTH_RATE / growth_rate, 1) ** process.lags
    step_count = max_lag + BURN_IN_STEPS + row_count
    values = NOISE_SAMPLERS[noise](rng, step_count * len(names)).reshape(step_count, -1)
    _run_process(process, max_lag, values)
    if not max(values.max(), -values.min()) < MAX_ABSOLUTE_VALUE:
        raise InputError("The graph is too dense for a stable process. Use fewer edges.")
    columns = {
        name: SampledColumn((column > 0).astype(int), 2) if is_binary else SampledColumn(column)
        for name, column, is_binary in zip(
            names, values[-row_count:].T, process.is_binary, strict=True
        )
    }
    weights = process.weights[edge_order.argsort()].tolist()
    edge_weights = {edge[:2]: weight for edge, weight in zip(dag.edges, weights, strict=True)}
    return columns, edge_weights if mechanism == "linear" else {}


def _build_process(
    dag: CausalGraph, names: list[str], mechanism: str, rng: np.random.Generator
) -> tuple[_Process, Ints]:
    """Return random mechanisms, and the index in `dag.edges` of each of their edges."""
    indices = {name: index for index, name in enumerate(names)}
    rows = [(indices[a], indices[b], lag) for a, b, lag, _ in map(to_lagged_edge, dag.edges)]
    children: list[list[int]] = [[] for _ in names]
    for source, target, lag in rows:
        children[source] += [] if lag else [target]
    order = np.array(sort_topologically(children))
    edges = np.array(rows, np.int64).reshape(-1, 3)
    positions = order.argsort()[edges[:, 1]]
    edge_order = positions.argsort(kind="stable")
    sources, targets, lags = edges[edge_order].T.copy()
    is_own, count = sources == targets, len(edges)
    weights = rng.uniform(*CROSS_WEIGHT_RANGE, count) * rng.choice([-1, 1], count)
    weights = np.where(is_own & (lags == 1), rng.uniform(*OWN_WEIGHT_RANGE, count), weights)
    links = rng.integers(_SIGMOID, _BUMP + 1, count) * (~is_own & (mechanism == "nonlinear"))
    binary_count = {"discrete": len(names), "mixed": len(names) // 2}.get(mechanism, 0)
    offsets = positions[edge_order].searchsorted(np.arange(len(names) + 1))
    is_binary = rng.permutation(len(names)) < binary_count
    return _Process(order, offsets, sources, lags, weights, links, is_binary), edge_order


def _estimate_growth_rate(process: _Process, max_lag: int, rng: np.random.Generator) -> float:
    """Return the spectral radius of the unbounded part of `process`, by power iteration."""
    is_unbounded = (process.links == _LINEAR) & ~process.is_binary[process.sources]
    linear = process._replace(
        weights=process.weights * is_unbounded, is_binary=process.is_binary & False
    )
    state, round_length, log_norms = rng.normal(size=(max_lag, len(process.order))), 20, []
    for _ in range(10 + max_lag):
        values = np.pad(state, [(0, round_length), (0, 0)])
        _run_process(linear, max_lag, values)
        if not (norm := float(np.linalg.norm(values[-max_lag:]))):
            return MAX_GROWTH_RATE
        state = values[-max_lag:] / norm
        log_norms.append(math.log(norm))
    return math.exp(np.mean(log_norms[len(log_norms) // 2 :]) / round_length)


@kernel
def _run_process(process: _Process, first_step: int, values: Floats) -> None:
    """Add the effects of its parents to the noise in `values`, of shape (steps, series)."""
    for step in range(first_step, len(values)):
        for position in range(len(process.order)):
            target = process.order[position]
            total = values[step, target]
            for edge in range(process.offsets[position], process.offsets[position + 1]):
                value, link = (
                    values[step - process.lags[edge], process.sources[edge]],
                    process.links[edge],
                )
                if link == _SIGMOID:
                    value = 2 * math.tanh(value)
                elif link == _SINE:
                    value = 2 * math.sin(value)
                elif link == _BUMP:
                    value = 4 * math.exp(-value * value / 3) - 2.8
                total += process.weights[edge] * value
            values[step, target] = math.copysign(1, total) if process.is_binary[target] else total

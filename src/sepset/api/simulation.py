"""The public function `simulate`, and its result."""

import numbers
import secrets
import string
from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from typing import TYPE_CHECKING, Literal

import numpy as np

from sepset.analysis.random_graphs import EDGE_SAMPLERS, mark_latent_nodes, sample_dag
from sepset.analysis.simulate import sample_columns, standardize_weights, to_generating_dag
from sepset.analysis.simulate_series import (
    check_simulated_lag,
    complete_window_dag,
    sample_series,
    sample_window_dag,
)
from sepset.api.graph import Graph
from sepset.api.inputs import to_graph
from sepset.api.keywords import normalize_keywords
from sepset.graph.lagged import find_max_lag, list_series_names
from sepset.mechanisms.random import MECHANISMS, NOISE_SAMPLERS, SampledColumn, standardize_values
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_count
from sepset.runtime.validation import check_choice, check_count, check_flag

if TYPE_CHECKING:
    import polars as pl

DEFAULT_VARIABLE_COUNT = 10
DEFAULT_DEGREE = 2

# Memory limits. The largest table takes 4 GB as float64.
MAX_NODE_COUNT = 1_000_000
MAX_EDGE_COUNT = 2_000_000
MAX_CELL_COUNT = 500_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A simulated table with its ground truth."""

    data: "pl.DataFrame"
    """One column for each observed node."""
    graph: Graph
    """The true DAG, including its latent nodes."""
    weights: Mapping[tuple[str, str], float]
    """The coefficient of each (cause, effect) on the scale of `data`. Empty unless linear."""
    seed: int
    """The seed that reproduces this simulation, given the same options."""

    def __repr__(self) -> str:
        hidden_count = len(list_series_names(self.graph.latent))
        return (
            f"<Simulation: {self.data.height:,} rows, {format_count(self.data.width, 'variable')}, "
            f"{hidden_count:,} hidden, {format_count(len(self.graph.edges), 'edge')}, "
            f"seed {self.seed}>"
        )


@normalize_keywords
def simulate(
    graph: Graph | str | None = None,
    *,
    variables: int | None = None,
    rows: int = 1000,
    degree: float | None = None,
    shape: Literal["random", "hubs"] = "random",
    mechanism: Literal["linear", "nonlinear", "discrete", "mixed"] = "linear",
    noise: Literal["gaussian", "uniform", "laplace", "exponential", "student_t"] = "gaussian",
    hidden: int = 0,
    max_lag: int | None = None,
    standardize: bool = True,
    seed: int | None = None,
) -> Simulation:
    """Sample a table from a structural causal model with random mechanisms.

    Args:
        graph: A Graph or its text. Undirected edges are oriented without new v-structures, and
            each `<->` becomes a latent common cause. By default, a random DAG.
        variables: The number of observed variables of a random DAG. By default 10.
        rows: The number of rows. Rows times nodes may be at most 500 million.
        degree: The mean degree of a random DAG, including latent nodes. By default 2.
        shape: "random" for an Erdős-Rényi DAG, or "hubs" for preferential attachment.
        mechanism: "linear" has weights in ±[0.3, 1] before standardization. "nonlinear" is additive
            in smooth functions of the parents. "discrete" gives 2 to 4 integer codes. "mixed" is
            linear, with half of the variables categorical and labelled with letters.
        noise: The noise distribution, scaled to variance 1.
        hidden: The number of latent variables, chosen among common causes first. In a random DAG
            they are in addition to `variables`; in `graph` they replace observed variables.
        max_lag: Simulate time series, with edges at lags up to this. A `graph` with nodes such as
            "x[t-1]" gives time series too. Their categorical variables are binary.
        standardize: Scale continuous columns to mean 0 and variance 1. Otherwise the marginal
            variances increase along the causal order, and so reveal it (varsortability).
        seed: The random seed for the graph and the table. By default, a new one is generated.

    Returns:
        The table, the true DAG, the linear coefficients and the seed.

    Raises:
        InputError: If an option is invalid, `graph` represents no DAG, or a size limit is exceeded.

    Example:
        >>> simulate("a -> b; b <-> c", rows=500, seed=1)
        <Simulation: 500 rows, 3 variables, 1 hidden, 3 edges, seed 1>

    Reference:
        Reisach, Seiler and Weichwald (2021), "Beware of the simulated DAG!", on varsortability.
    """
    check_choice("shape", shape, EDGE_SAMPLERS)
    check_choice("mechanism", mechanism, MECHANISMS)
    check_choice("noise", noise, NOISE_SAMPLERS)
    check_count("rows", rows, minimum=2)
    check_count("hidden", hidden, minimum=0)
    if max_lag is not None:
        check_count("max_lag", max_lag, minimum=1)
        check_simulated_lag(max_lag)
    check_flag("standardize", standardize)
    if seed is None:
        seed = secrets.randbits(32)
    check_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)

    if graph is None:
        observed_count = DEFAULT_VARIABLE_COUNT if variables is None else variables
        check_count("variables", observed_count, minimum=1)
        node_count = int(observed_count) + int(hidden)
        _check_table_size(node_count, int(rows))
        edge_count = _compute_edge_count(node_count, degree)
        if max_lag:
            _check_table_size(node_count * (max_lag + 1), 1)
            dag = sample_window_dag(observed_count, hidden, edge_count, shape, max_lag, rng)
        else:
            dag = sample_dag(observed_count, hidden, edge_count, shape, rng)
    elif variables is not None or degree is not None:
        raise InputError("variables and degree apply to a random DAG, so not together with graph.")
    elif isinstance(graph, numbers.Number):
        raise InputError("graph must be a Graph or its text. For a random DAG, pass variables=...")
    else:
        dag = mark_latent_nodes(to_generating_dag(to_graph(graph)), hidden, rng)
        _check_table_size(len(dag.nodes), int(rows))

    if max_lag or find_max_lag(dag.nodes):
        dag = complete_window_dag(dag, max_lag or 0)
        columns, weights = sample_series(dag, rows, mechanism, noise, rng)
    else:
        columns, weights = sample_columns(dag, rows, mechanism, noise, rng)
    if standardize:
        weights = standardize_weights(weights, columns)
    observed_names = [name for name in dag.nodes if name in columns and name not in dag.latent]
    data = _build_data_frame(
        columns, observed_names, standardize=standardize, use_labels=mechanism == "mixed"
    )
    return Simulation(data, Graph.from_graph(dag), weights, int(seed))


def _check_table_size(node_count: int, row_count: int) -> None:
    if node_count > MAX_NODE_COUNT:
        raise InputError(f"{node_count:,} variables exceed the limit of {MAX_NODE_COUNT:,}.")
    if node_count * row_count > MAX_CELL_COUNT:
        raise InputError(
            f"{row_count:,} rows of {node_count:,} variables exceed the limit of "
            f"{MAX_CELL_COUNT:,} cells."
        )


def _compute_edge_count(node_count: int, degree: float | None) -> int:
    """Validate the mean `degree`, and convert it to a number of edges."""
    if degree is None:
        degree = min(DEFAULT_DEGREE, node_count - 1)
    if isinstance(degree, bool) or not isinstance(degree, numbers.Real) or not degree >= 0:
        raise InputError(f"degree must be a number of at least 0, not {degree!r}.")
    edge_count = round(node_count * min(degree, node_count + 1) / 2)  # `round` rejects infinity
    if edge_count > comb(node_count, 2):
        raise InputError(
            f"degree can be at most {node_count - 1:,} with {node_count:,} variables, not "
            f"{degree!r}."
        )
    if edge_count > MAX_EDGE_COUNT:
        raise InputError(
            f"degree={degree} gives {edge_count:,} edges, above the limit of {MAX_EDGE_COUNT:,}."
        )
    return edge_count


def _build_data_frame(
    columns: dict[str, SampledColumn], names: list[str], *, standardize: bool, use_labels: bool
) -> "pl.DataFrame":
    """Build a frame of `names`. Each is removed from `columns`, which bounds the peak memory."""
    import polars as pl

    def pop_series(name: str) -> "pl.Series":
        column = columns.pop(name)
        if column.is_categorical and use_labels:
            labels = list(string.ascii_lowercase[: column.level_count])
            return pl.Series(name, labels).gather(column.values.astype(int))
        if standardize and not column.is_categorical:
            return pl.Series(name, standardize_values(column.values))
        return pl.Series(name, column.values)

    return pl.DataFrame([pop_series(name) for name in names])

"""Datasets that several suites use."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks import networks
from benchmarks.environments import PROJECT_ROOT, BenchmarkError
from sepset import Graph, read_graph, simulate

SACHS_OBSERVATIONAL_ROW_COUNT = 853


@dataclass(frozen=True)
class Workload:
    data: NDArray[Any]
    """Floats, or integer category codes."""
    names: Sequence[str]
    true_graph: Graph | None

    @property
    def is_discrete(self) -> bool:
        return self.data.dtype.kind == "i"

    def build_graph(self, indexed_edges: Iterable[tuple[int, int, str]]) -> Graph:
        """Return the graph of a job's output, whose edges refer to column indices."""
        edges = [(self.names[a], self.names[b], kind) for a, b, kind in indexed_edges]
        return Graph.from_edges(edges, nodes=self.names)

    def drop_duplicate_columns(self) -> "Workload":
        """Return a workload with only the first of each group of identical columns."""
        indices = np.sort(np.unique(self.data, axis=1, return_index=True)[1])
        names = [self.names[index] for index in indices]
        return Workload(self.data.take(indices, axis=1), names, self.true_graph)

    def write_csv(self, path: Path, value_format: str) -> None:
        np.savetxt(path, self.data, value_format, ",", header=",".join(self.names), comments="")


def get_data_path(relative_path: str) -> Path:
    """Resolve `relative_path` in the public data directory, which is outside the repository."""
    path = PROJECT_ROOT.parent / "shared" / "data" / relative_path
    if not path.exists():
        raise BenchmarkError(
            f"../shared/data/{relative_path} does not exist. Select other workloads with --only."
        )
    return path


def simulate_workload(seed: int, **options: Any) -> Workload:
    simulation = simulate(seed=seed, **options)
    return Workload(simulation.data.to_numpy(order="c"), simulation.data.columns, simulation.graph)


def sample_network_workload(seed: int, *, file_name: str, row_count: int) -> Workload:
    """Sample a published network. Shuffle the columns, because the files list causes first."""
    network = networks.read_network(get_data_path(f"networks/{file_name}"))
    rng = np.random.default_rng(seed)
    nodes = list(network)
    network = {nodes[index]: network[nodes[index]] for index in rng.permutation(len(nodes))}
    data = networks.sample_network(network, row_count, rng)
    return Workload(data, list(network), networks.build_graph(network))


def load_gene_expression(seed: int, *, file_name: str) -> Workload:
    data = np.loadtxt(get_data_path(f"real/gene-expression/{file_name}"), delimiter=",")
    return Workload(data, [f"X{index + 1}" for index in range(data.shape[1])], None)


def load_sachs(seed: int) -> Workload:
    path = get_data_path("real/sachs/sachs.2005.continuous.txt.gz")
    frame = pl.read_csv(path, separator="\t", n_rows=SACHS_OBSERVATIONAL_ROW_COUNT)
    data = frame.head(SACHS_OBSERVATIONAL_ROW_COUNT).to_numpy(order="c")
    true_graph = read_graph(get_data_path("real/sachs/sachs.2005.ground.truth.graph.txt"))
    return Workload(data, frame.columns, true_graph)


def load_light_tunnel(seed: int) -> Workload:
    """Load the nonconstant columns, with the subgraph that they induce."""
    frame = pl.read_csv(get_data_path("real/causal-chamber/uniform_reference.csv.gz"))
    graph_path = get_data_path("real/causal-chamber/adjacency_lt_standard.csv")
    full_graph = read_graph(graph_path, format="gcastle")
    names = [name for name in full_graph.nodes if frame[name].n_unique() > 1]
    edges = [edge for edge in full_graph.edges if edge.source in names and edge.target in names]
    return Workload(frame.select(names).to_numpy(order="c"), names, Graph(edges, nodes=names))


WorkloadFactory = Callable[[int], Workload]
"""Maps a seed to a workload. The loaders of real data ignore the seed."""

WORKLOADS: dict[str, WorkloadFactory] = {
    "G1": partial(simulate_workload, variables=20, rows=1_000, degree=3),
    "G2": partial(simulate_workload, variables=100, rows=5_000, degree=4),
    "G3": partial(simulate_workload, variables=500, rows=5_000, degree=3),
    "G4": partial(simulate_workload, variables=2_000, rows=1_000, degree=2),
    "G5": partial(simulate_workload, variables=50, rows=10_000, degree=8),
    "D1": partial(sample_network_workload, file_name="alarm.bif.gz", row_count=20_000),
    "D2": partial(sample_network_workload, file_name="andes.bif.gz", row_count=10_000),
    "NCI-60": partial(load_gene_expression, file_name="NCI-60.csv.gz"),
    "MCC": partial(load_gene_expression, file_name="MCC.csv.gz"),
    "Saureus": partial(load_gene_expression, file_name="Saureus.csv.gz"),
}

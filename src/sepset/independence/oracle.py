"""The d-separation oracle."""

import math
from collections.abc import Sequence

from sepset.data.dataset import Dataset
from sepset.graph.causal_graph import CausalGraph
from sepset.independence.factory import TestFactory, TestLimits
from sepset.independence.interpreted import InterpretedTest


class OracleFactory(TestFactory):
    """Accepts any dataset, and reads only its variable names."""

    name = "oracle"

    def __init__(self, graph: CausalGraph) -> None:
        self._graph = graph

    def check_support(self, dataset: Dataset) -> None:
        pass

    def count_rows(self, dataset: Dataset, limits: TestLimits) -> None:
        return None

    def create(self, dataset: Dataset, limits: TestLimits) -> "OracleTest":
        return OracleTest(self._graph, dataset.names)


class OracleTest(InterpretedTest):
    """The p-value is 1 for nodes that are d-separated in `graph`, and 0 otherwise."""

    name = "oracle"
    is_thread_safe = False

    def __init__(self, graph: CausalGraph, names: Sequence[str]) -> None:
        super().__init__(names, row_count=None)
        self._reachability = graph.representative.reachability
        self._nodes = graph.get_indices(names)
        self._selected = graph.selected_indices

    def evaluate_query(self, x: int, y: int, given: Sequence[int]) -> float:
        nodes = self._nodes
        given_nodes = [nodes[z] for z in given] + self._selected
        if self._reachability.is_separated([nodes[x]], [nodes[y]], given_nodes):
            return 0.0
        return -math.inf

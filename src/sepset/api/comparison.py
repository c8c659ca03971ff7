"""The public function `compare`. Unlike `check` and `effect`, it imports no table reader."""

from typing import Literal

from sepset.analysis.compare import Comparison, compare_graphs
from sepset.api.inputs import GraphLike, to_graph
from sepset.results.search_result import SearchResult
from sepset.runtime.validation import check_choice


def compare(
    found: GraphLike, truth: GraphLike, *, against: Literal["auto", "class", "dag"] = "auto"
) -> Comparison:
    """Compare an estimated graph with the true graph.

    Latent nodes and their edges are ignored, after any conversion to an equivalence class. A node
    that occurs in only one graph counts as isolated in the other. Two window graphs are compared
    as given, lag by lag. Against a graph without lags, a window graph is reduced to its summary.

    Args:
        found: The estimated graph: a Graph, its text or a Result.
        truth: The true graph: a Graph, its text or a Simulation.
        against: "dag" compares both graphs as given. "class" converts each graph to its CPDAG, if
            it has one. "auto" converts a DAG to its CPDAG if the other graph is a CPDAG, or if
            `found` is a PDAG; but a Result with orientations from noise or knowledge is compared
            with the true DAG. Except with "dag", a PAG is compared with the PAG of `truth`. A
            graph of kind "partial" is never converted, and otherwise counts as a PDAG.

    Returns:
        The structural Hamming distance, precision, recall and F1, and the edges that differ.

    Raises:
        InputError: If the graphs have no node in common.

    Example:
        The orientations of a chain are not identifiable from conditional independence:

        >>> estimated, true = "a -- b -- c", "a -> b -> c"
        >>> compare(estimated, true).shd, compare(estimated, true, against="dag").shd
        (0, 2)

    Reference:
        Tsamardinos, Brown and Aliferis (2006), "The max-min hill-climbing Bayesian network
        structure learning algorithm".
    """
    check_choice("value of against", against, ("auto", "class", "dag"))
    estimated_graph, true_graph = to_graph(found, "found"), to_graph(truth, "truth")
    has_extra_orientations = isinstance(found, SearchResult) and found.has_extra_orientations
    if against == "auto" and has_extra_orientations and true_graph.kind == "dag":
        against = "dag"
    return compare_graphs(estimated_graph, true_graph, against)

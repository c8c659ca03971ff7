"""The public constraint-based searches: PC, SGS, FCI and RFCI."""

from typing import Any, Unpack

from sepset.api.keywords import normalize_keywords
from sepset.api.options import SearchOptions, execute_search
from sepset.api.result import Result
from sepset.data.dataset import VariableList
from sepset.data.raw_columns import Data
from sepset.graph.causal_graph import CausalGraph
from sepset.independence.registry import TestOption
from sepset.search.constraint.base import ConstraintSearch
from sepset.search.constraint.fci import FciSearch, RfciSearch
from sepset.search.constraint.pc import PcSearch, SgsSearch


@normalize_keywords
def pc(
    data: Data,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    max_depth: int | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Learn the Markov equivalence class of the causal DAG by PC-stable.

    PC assumes causal sufficiency, acyclicity and faithfulness.

    Args:
        data: A path, a data frame, an array or a Covariance. It may be None with an oracle.
        test: The name of an independence test; a Graph, as a d-separation oracle; or a function
            `(x, y, given) -> p-value` on arrays.
        alpha: The significance level of each test. The default is the minimum of 0.05,
            0.5 / variables and 1 / sqrt(rows).
        max_depth: The maximum size of a conditioning set. By default the size is unlimited, but a
            work budget applies to high-degree nodes.
        **options: The options that `discover` documents.

    Returns:
        A CPDAG with the evidence for each edge. Conflicts or knowledge can make it a PDAG.

    Raises:
        InputError: An option is invalid, or `test` does not support the data.

    Example:
        >>> from sepset import Graph
        >>> pc(None, test=Graph.parse("a -> c; b -> c; c -> d")).why("c", "d").ground
        'rule'

    Reference:
        Colombo and Maathuis (2014), Order-independent constraint-based causal structure learning.
        For the colliders: Ramsey (2016), Improving accuracy and scalability of the PC algorithm by
        maximizing p-value.
    """
    return _execute(PcSearch, data, options, test=test, alpha=alpha, max_depth=max_depth)


@normalize_keywords
def sgs(
    data: Data,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    max_depth: int | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Learn the Markov equivalence class by SGS, which conditions on every subset of the columns.

    SGS makes the assumptions of PC. Its run time is exponential in the number of columns.

    Args:
        data: As for `pc`, with at most 20 columns.
        test: As for `pc`.
        alpha: As for `pc`.
        max_depth: The maximum size of a conditioning set. The default is unlimited.
        **options: The options that `discover` documents.

    Returns:
        A graph as for `pc`. A triple whose separating sets disagree is listed in `conflicts`.

    Raises:
        InputError: An option is invalid, or `data` has more than 20 columns.

    Example:
        >>> from sepset import Graph
        >>> print(sgs(None, test=Graph.parse("a -> b -> c")).graph)
        a -- b
        b -- c

    Reference:
        Spirtes, Glymour and Scheines (2000), Causation, Prediction, and Search.
    """
    return _execute(SgsSearch, data, options, test=test, alpha=alpha, max_depth=max_depth)


@normalize_keywords
def fci(
    data: Data,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    max_depth: int | None = None,
    selection_bias: bool = False,
    **options: Unpack[SearchOptions],
) -> Result:
    """Learn a partial ancestral graph (PAG) by FCI.

    FCI assumes acyclicity and faithfulness, but not causal sufficiency.

    Args:
        data: As for `pc`.
        test: As for `pc`.
        alpha: As for `pc`.
        max_depth: As for `pc`. An explicit value also removes the limit of 4,096 subsets of
            Possible-D-SEP per edge.
        selection_bias: Whether the sampling of the rows may depend on their values.
        **options: The options that `discover` documents.

    Returns:
        A PAG with the evidence for each edge.

    Raises:
        InputError: An option is invalid, or `test` does not support the data.

    Example:
        >>> from sepset import Graph
        >>> print(fci(None, test=Graph.parse("a -> b <- u -> c <- d; u [latent]")).graph)
        a o-> b
        b <-> c
        d o-> c

    Reference:
        Spirtes, Glymour and Scheines (2000), Causation, Prediction, and Search. For the rules:
        Zhang (2008), On the completeness of orientation rules for causal discovery in the presence
        of latent confounders and selection bias.
    """
    return _execute(
        FciSearch,
        data,
        options,
        test=test,
        alpha=alpha,
        max_depth=max_depth,
        selection_bias=selection_bias,
    )


@normalize_keywords
def rfci(
    data: Data,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    max_depth: int | None = None,
    selection_bias: bool = False,
    **options: Unpack[SearchOptions],
) -> Result:
    """Learn a PAG by RFCI, which omits the Possible-D-SEP stage of FCI.

    Args:
        data: As for `pc`.
        test: As for `pc`.
        alpha: As for `pc`.
        max_depth: As for `pc`.
        selection_bias: As for `fci`.
        **options: The options that `discover` documents.

    Returns:
        A PAG whose marks have the same meaning as in `fci`. In rare graphs it has an edge that
        `fci` removes.

    Raises:
        InputError: An option is invalid, or `test` does not support the data.

    Example:
        >>> from sepset import Graph
        >>> print(rfci(None, test=Graph.parse("a -> c <- b")).graph)
        a o-> c
        b o-> c

    Reference:
        Colombo, Maathuis, Kalisch and Richardson (2012), Learning high-dimensional directed acyclic
        graphs with latent and selection variables.
    """
    return _execute(
        RfciSearch,
        data,
        options,
        test=test,
        alpha=alpha,
        max_depth=max_depth,
        selection_bias=selection_bias,
    )


def _execute(
    search_type: type[ConstraintSearch[Any, Any]],
    data: Data,
    options: SearchOptions,
    **method_options: Any,
) -> Result:
    """Run the search. For an oracle without `data`, the variables are its observed nodes."""
    search = search_type(**method_options)
    if data is None and isinstance(oracle := search.test, CausalGraph):
        data = VariableList(tuple(oracle.observed_nodes))
    return execute_search(search, data, options, **method_options)

"""The public functions that analyze a graph together with data: `check` and `effect`."""

from collections.abc import Mapping, Sequence
from typing import Any

from sepset.analysis.check import Check, check_graph, list_testable_nodes
from sepset.analysis.effects.design_columns import EffectSelection, UnitOption
from sepset.analysis.effects.estimation import estimate_effect
from sepset.analysis.effects.identification import identify_effect
from sepset.analysis.effects.learned_graph import plan_learned_graph
from sepset.analysis.effects.plan import plan_known_graph
from sepset.api.inputs import GraphLike, to_graph
from sepset.api.keywords import normalize_keywords
from sepset.api.lagged_queries import (
    BLOCK_COLUMN,
    build_lagged_effect_query,
    confound_lagged_nodes,
    is_window_query,
    load_windows,
)
from sepset.data.dataset import Dataset, VariableList
from sepset.data.raw_columns import Data, RawColumns
from sepset.data.selection import ColumnSelection, MissingValues, Types
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.lagged import find_max_lag
from sepset.independence.registry import TestOption, check_test_option
from sepset.io.tables.category_order import get_category_order
from sepset.io.tables.independent_rows import load_independent_rows
from sepset.io.tables.loader import load_table, read_columns
from sepset.results.effect import Effect
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.validation import check_count, check_level


@normalize_keywords
def check(
    data: Data,
    graph: GraphLike,
    *,
    test: TestOption = "auto",
    family_level: float = 0.05,
    time: str | None = None,
    unit: str | None = None,
    threads: int | None = None,
    types: Types | None = None,
    missing_values: MissingValues | None = None,
    encoding: str | None = None,
) -> Check:
    """Test the conditional independencies that a graph implies against data.

    Each pair of observed nodes that can be d-separated is tested once, given a minimal separating
    set. This tests the Markov condition only: a graph that is not rejected may still have
    superfluous edges, or be any member of its Markov equivalence class.

    Args:
        data: A table or a covariance matrix with a column for each observed node.
        graph: A Graph, its text, a networkx graph or a Result, with at most 500 observed nodes.
        test: The conditional independence test, as for `independence_test`.
        family_level: The family-wise error rate, controlled by Holm's method. It bounds the
            probability of rejecting a true graph.
        time: For a window graph, the column with the time. A Result supplies that of its search.
        unit: For a window graph, the column with the unit, likewise.
        threads: The number of threads. By default, one per core.
        types: Maps column names to "continuous", "categorical", "ordinal" or "count". A Result
            supplies those of its search.
        missing_values: The numbers or labels that encode a missing value. By default, those of the
            search, or a conventional code such as -999 that is far outside its column's range.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        The tests, and the violated independencies in descending order of effect size.

    Raises:
        InputError: If the graph is cyclic or too large, or a node has no usable column.

    Example:
        >>> from sepset import simulate
        >>> check(simulate("a -> b -> c; a -> c", seed=1).data, "a -> b -> c").suggestions
        (Edge(source='a', target='c', kind='->'),)

    Reference:
        Holm (1979), "A simple sequentially rejective multiple test procedure".
    """
    check_level("family_level", family_level)
    check_test_option(test)
    causal_graph: CausalGraph = to_graph(graph)
    is_window = data is not None and is_window_query(data, causal_graph, graph, encoding)
    max_lag = find_max_lag(causal_graph.nodes) if is_window else 0
    if not max_lag and (time, unit) != (None, None):
        raise InputError("check takes time and unit only with a window graph.")
    names = list_testable_nodes(causal_graph)
    if isinstance(graph, SearchResult) and not max_lag:
        types, missing_values = _inherit_column_options(graph, names, types, missing_values)
    selection = ColumnSelection(
        names,
        types=types,
        missing_values=missing_values,
        encoding=encoding,
        keeps_derived_columns=True,
    )
    with Executor(threads) as executor:
        dataset: Dataset
        if data is None and isinstance(test, CausalGraph):
            dataset = VariableList(tuple(selection.filter_names(test.observed_nodes)))
        elif max_lag:
            options = {"types": types, "missing_values": missing_values, "encoding": encoding}
            dataset = load_windows(
                data, causal_graph, graph, max_lag, executor, time=time, unit=unit, **options
            )
            causal_graph = confound_lagged_nodes(causal_graph)
        else:
            dataset = load_independent_rows(data, selection, executor)
        return check_graph(
            dataset,
            causal_graph,
            test,
            executor,
            family_level=family_level,
            is_learned_graph=isinstance(graph, SearchResult),
        ).set_default_backend(data)


@normalize_keywords
def effect(
    data: Data,
    graph: GraphLike,
    cause: str,
    outcome: str,
    *,
    lag: int = 0,
    contrast: Sequence[Any] | None = None,
    confidence: float = 0.95,
    time: str | None = None,
    unit: UnitOption = None,
    weights: str | None = None,
    types: Types | None = None,
    missing_values: MissingValues | None = None,
    encoding: str | None = None,
) -> Effect:
    """Estimate the total causal effect of `cause` on `outcome`.

    The effect is identified by adjustment or else by the front-door formula or an instrument. For
    a categorical cause, the estimate is doubly robust, and applies where both arms exist. If the
    effect differs among the DAGs that the graph represents, each possible effect is estimated.

    Args:
        data: A table with the cause, the outcome and the covariates.
        graph: A Graph, its text or a networkx graph, which is taken as true. Or a Result: then the
            estimate and the interval allow for edges that the search missed or reversed.
        cause: The treatment variable.
        outcome: A continuous, ordinal or binary variable. If binary, the effect is a risk
            difference, and the result also has the risk ratio and the odds ratio.
        lag: For a window graph, the time steps from the cause to the outcome. The effect is that of
            a change at one time step, along all paths.
        contrast: Two values (a, b) of `cause`, for the effect of setting it to b rather than a.
            The default is a unit increase, or for a categorical cause each level against the first.
        confidence: The confidence level of the interval.
        time: For a window graph, the column with the time. A Result supplies that of its search.
        unit: The column that identifies groups of dependent rows, for a cluster-robust interval.
            By default, a repeated id such as `school_id`. False declares the rows independent.
        weights: The column with the sampling weights.
        types: Maps column names to "continuous", "categorical", "ordinal" or "count". A Result
            supplies those of its search.
        missing_values: The numbers or labels that encode a missing value. By default, those of the
            search, or a conventional code such as -999 that is far outside its column's range.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        The estimate with its interval and its robustness value, or the possible effects.

    Raises:
        InputError: If an option or a column is invalid, or the effect is not estimable.

    Example:
        >>> from sepset import simulate
        >>> simulation = simulate("z -> x -> y; z -> y", rows=5000, seed=1)
        >>> lower, upper = effect(simulation.data, simulation.graph, "x", "y").interval
        >>> lower < simulation.weights["x", "y"] < upper
        True

    Reference:
        Henckel, Perković and Maathuis (2022), "Graphical criteria for efficient total effect
        estimation via adjustment in causal linear models". Maathuis, Kalisch and Bühlmann (2009),
        "Estimating high-dimensional intervention effects from observational data". Cinelli and
        Hazlett (2020), "Making sense of sensitivity: extending omitted variable bias".
    """
    check_level("confidence", confidence)
    check_count("lag", lag, minimum=0)
    causal_graph: CausalGraph = to_graph(graph)
    result: SearchResult | None = graph if isinstance(graph, SearchResult) else None
    cause, outcome = str(cause), str(outcome)
    if lag or time is not None or is_window_query(data, causal_graph, graph, encoding):
        if weights is not None:
            raise InputError("weights cannot be combined with a window graph.")
        options = {"types": types, "missing_values": missing_values, "encoding": encoding}
        data, causal_graph, result, cause, outcome = build_lagged_effect_query(
            data, causal_graph, result, cause, outcome, lag, time=time, unit=unit or None, **options
        )
        unit, types, missing_values = BLOCK_COLUMN, None, []
    identification = identify_effect(causal_graph, cause, outcome)
    if result:
        plan = plan_learned_graph(identification, result)
        names = [*plan.required_names, *plan.optional_names]
        types, missing_values = _inherit_column_options(result, names, types, missing_values)
    else:
        plan = plan_known_graph(identification)
    selection = EffectSelection(plan, types, missing_values, encoding, unit=unit, weights=weights)
    with Executor() as executor:
        columns = read_columns(data, selection, executor)
        if isinstance(columns, RawColumns):
            columns = selection.set_aside_design_columns(columns)
        return estimate_effect(
            load_table(columns, selection, executor),
            plan,
            selection,
            contrast=contrast,
            confidence=confidence,
            category_orders={
                name: get_category_order(data, name) for name in (plan.cause, plan.outcome)
            },
        ).set_default_backend(data)


def _inherit_column_options(
    result: SearchResult,
    names: Sequence[str],
    types: Types | None,
    missing_values: MissingValues | None,
) -> tuple[Types | None, MissingValues | None]:
    """Complete `types` and `missing_values` with those of the search, for the columns `names`."""
    if isinstance(types, Mapping | None):
        search_types = result.options.get("types", {})
        inherited_types = {name: search_types[name] for name in names if name in search_types}
        types = inherited_types | dict(types or {})
    if missing_values is None:
        missing_values = result.options.get("missing_values")
    return types, missing_values

"""The single entry point to every search."""

import numbers
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from sepset.api.constraint_searches import fci, pc, rfci, sgs
from sepset.api.keywords import normalize_keywords
from sepset.api.lingam import lingam
from sepset.api.options import SearchOptions, execute_search
from sepset.api.pcmci import pcmci_plus
from sepset.api.result import Result
from sepset.api.score_searches import anm, ges, order_search
from sepset.data.raw_columns import Data
from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_choice
from sepset.scores.registry import SCORES
from sepset.search.ensemble.algorithm import EnsembleSearch

_CONSTRAINT_SEARCH_OPTIONS = frozenset({"test", "alpha", "max_depth"})


def _run_default_search(
    data: Data,
    *,
    score: str = "auto",
    min_probability: float | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    check_choice("score", score, ["auto", *SCORES])
    search = EnsembleSearch(score=score)
    if min_probability is not None:
        is_number = isinstance(min_probability, numbers.Real) and min_probability is not True
        if not is_number or not 0.5 < min_probability <= 1:
            raise InputError(
                f"min_probability must be above 0.5 and at most 1, not {min_probability!r}."
            )
        search = replace(search, min_probability=float(min_probability))
    return execute_search(search, data, options, score=score, min_probability=min_probability)


METHODS: dict[str, Callable[..., Result]] = {
    "auto": _run_default_search,
    "pc": pc,
    "sgs": sgs,
    "fci": fci,
    "rfci": rfci,
    "pcmci_plus": pcmci_plus,
    "order_search": order_search,
    "ges": ges,
    "anm": anm,
    "lingam": lingam,
}


@normalize_keywords
def discover(data: Data, *, method: str = "auto", **options: Any) -> Result:
    """Learn a causal graph from a table.

    The default averages the order search over scores and subsamples, and gives each edge and each
    arrow a calibrated probability. A regression model, with its arrows from nonlinearity and
    non-Gaussian noise, has weight only at the nodes where it passes its residual tests. The search
    assumes causal sufficiency, acyclicity and faithfulness.

    Args:
        data: A path, a data frame, an array or a Covariance.
        method: "auto", or the name of a search function such as "pc". With "auto", a value for
            `test`, `alpha` or `max_depth` selects "pc".
        **options: The options of the method, and the following. None means the default.
        min_probability: For "auto", the probability from which an arrow is drawn. The default
            is 0.8.
        score: For "auto", the only score to use. See `order_search`.
        knowledge: A Knowledge, or the path of a knowledge file.
        max_lag: For time series, the largest lag of an edge in time steps, or "auto". The graph
            then has nodes such as "x[t-1]".
        time: The column with the date or the time of each row. With `max_lag`, the default is the
            only date column, or else the order of the rows.
        unit: The column that identifies the subject or the run to which each row belongs.
        bootstrap: The number of subsamples from which to estimate the support of each edge.
        seed: Seeds the subsamples and the restarts. The default is 0.
        threads: The number of threads. It never changes the result.
        client: A Dask Client, or the address of a scheduler, to distribute the work on.
        target: A column. The result has only its causes, effects and Markov blanket. In a wide
            table, the search skips the columns that are far from it.
        columns: The only columns to use.
        exclude: Columns not to use.
        types: Maps column names to "continuous", "categorical", "ordinal" or "count".
        missing_values: The numbers or labels that encode a missing value. By default, a
            conventional code such as -999 is missing if it is far outside its column's range.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        The graph with its evidence.

    Raises:
        InputError: If the data or an option is invalid.

    Example:
        >>> from sepset import simulate
        >>> discover(simulate("a -> c <- b", seed=0).data).why("a", "c").ground
        'collider'
    """
    check_choice("method", method, METHODS)
    options = {name: value for name, value in options.items() if value is not None}
    if method == "auto" and not _CONSTRAINT_SEARCH_OPTIONS.isdisjoint(options):
        method = "pc"
    return METHODS[method](data, **options)

"""The public function for PCMCI+."""

from typing import Unpack

from sepset.api.keywords import normalize_keywords
from sepset.api.options import SearchOptions, execute_search
from sepset.api.result import Result
from sepset.data.raw_columns import Data
from sepset.independence.registry import TestOption
from sepset.search.pcmci.algorithm import PcmciPlusSearch


@normalize_keywords
def pcmci_plus(
    data: Data,
    *,
    test: TestOption = "auto",
    alpha: float | None = None,
    max_depth: int | None = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Learn the lagged and contemporaneous edges of time series by PCMCI+.

    It assumes causal sufficiency, faithfulness, stationarity and no contemporaneous cycle.

    Args:
        data: A path, a data frame or an array, with one row per time step.
        test: As for `pc`.
        alpha: As for `pc`.
        max_depth: The maximum number of conditions in the selection of the lagged parents, and of
            contemporaneous conditions afterwards. The default is unlimited.
        **options: The options that `discover` documents. The default of `max_lag` is "auto".

    Returns:
        A window graph. An edge on which two colliders conflict stays undirected.

    Raises:
        InputError: An option is invalid, or `test` does not support the data.

    Example:
        >>> from sepset import simulate
        >>> data = simulate("x[t-1] -> x; x[t-2] -> y", seed=0).data
        >>> print(*pcmci_plus(data, max_lag=2, alpha=0.001).lagged_edges, sep="; ")
        x[t-1] -> x; x[t-2] -> y

    Reference:
        Runge (2020), Discovering contemporaneous and lagged causal relations in autocorrelated
        nonlinear time series datasets.
    """
    options["max_lag"] = "auto" if options.get("max_lag") is None else options["max_lag"]
    search = PcmciPlusSearch(test=test, alpha=alpha, max_depth=max_depth)
    return execute_search(search, data, options, test=test, alpha=alpha, max_depth=max_depth)

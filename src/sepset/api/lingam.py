"""The public function for DirectLiNGAM."""

from typing import Unpack

from sepset.api.options import SearchOptions, execute_search
from sepset.api.result import Result
from sepset.data.raw_columns import Data
from sepset.runtime.validation import check_level
from sepset.search.functional.lingam.algorithm import LingamSearch


def lingam(data: Data, *, alpha: float | None = None, **options: Unpack[SearchOptions]) -> Result:
    """Learn a causal DAG, with a coefficient for each arrow, by DirectLiNGAM.

    The method assumes linear mechanisms with independent non-Gaussian noise, causal sufficiency
    and acyclicity. An edge stays undirected if the noise is too close to Gaussian to orient it.

    Args:
        data: A path, a data frame or an array, with at most 1,000 columns. Rows with a missing
            value are removed.
        alpha: The level of the Fisher z test that retains an edge. The default is 0.05 divided by
            the number of pairs.
        **options: The options of every search; see `discover`.

    Returns:
        A Result whose graph is a DAG, or a PDAG if an edge is undirected. `why(a, b).coefficient`
        is the coefficient of an arrow, in the units of `data`.

    Raises:
        InputError: If a text column has more than two categories, columns are linearly dependent,
            or the complete rows do not exceed the columns by at least 2.

    Example:
        >>> from sepset import simulate
        >>> print(lingam(simulate("a -> b", noise="uniform", seed=0).data).graph.edges[0])
        a -> b

    Reference:
        Shimizu et al. (2011), "DirectLiNGAM: A direct method for learning a linear non-Gaussian
        structural equation model", with the pairwise measure of Hyvärinen and Smith (2013).
    """
    if alpha is not None:
        check_level("alpha", alpha)
    return execute_search(LingamSearch(alpha), data, options, alpha=alpha)

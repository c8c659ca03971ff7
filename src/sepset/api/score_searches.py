"""The public score-based searches."""

from typing import Unpack

from sepset.api.keywords import normalize_keywords
from sepset.api.options import SearchOptions, execute_search
from sepset.api.result import Result
from sepset.data.raw_columns import Data
from sepset.mechanisms.additive_noise import Regressor, check_regressor
from sepset.runtime.validation import check_choice, check_level
from sepset.scores.registry import SCORES
from sepset.search.functional.anm.algorithm import AnmSearch
from sepset.search.ges.algorithm import GesSearch
from sepset.search.score_based.algorithm import ScoreSearch


@normalize_keywords
def order_search(data: Data, *, score: str = "auto", **options: Unpack[SearchOptions]) -> Result:
    """Learn the equivalence class with the best extended BIC, by a search over causal orders.

    It assumes causal sufficiency, acyclicity and faithfulness, as PC does, and is usually more
    accurate. Unlike `discover`, it orients no edge by the noise.

    Args:
        data: A path, a data frame, an array or a Covariance.
        score: "linear", "spline" (additive smooth functions), "categorical" (multinomial), "mixed"
            (splines and indicators), or "auto" to select one from the data.
        **options: The options of every search. See `discover`.

    Returns:
        A Result whose graph is a CPDAG, with further arrows if there is knowledge.

    Example:
        >>> from sepset import simulate
        >>> order_search(simulate("a -> c <- b", seed=0).data).graph
        <Graph cpdag, 3 nodes: a -> c; b -> c>

    Reference:
        Andrews et al. (2023), Fast scalable and accurate discovery of DAGs using the best order
        score search and grow-shrink trees.
    """
    check_choice("score", score, ["auto", *SCORES])
    return execute_search(ScoreSearch(score=score), data, options, score=score)


@normalize_keywords
def ges(data: Data, *, score: str = "auto", **options: Unpack[SearchOptions]) -> Result:
    """Learn an equivalence class by greedy equivalence search (GES), with an extended BIC.

    From the empty graph it deletes, reverses or inserts one edge at a time, while the score
    improves. It assumes causal sufficiency, acyclicity and faithfulness. On dense graphs it ends
    in a local optimum more often than `order_search`.

    Args:
        data: A path, a data frame, an array or a Covariance.
        score: As for `order_search`.
        **options: The options of every search. See `discover`.

    Returns:
        A Result whose graph is a CPDAG, with further arrows if there is knowledge.

    Raises:
        InputError: An option is invalid, or `score` does not support the data.

    Example:
        >>> from sepset import simulate
        >>> ges(simulate("a -> c <- b", seed=0).data).graph
        <Graph cpdag, 3 nodes: a -> c; b -> c>

    Reference:
        Chickering (2002), Optimal structure identification with greedy search. For the order of
        the operators: Nazaret and Blei (2024), Extremely greedy equivalence search.
    """
    check_choice("score", score, ["auto", *SCORES])
    return execute_search(GesSearch(score=score), data, options, score=score)


def anm(
    data: Data,
    *,
    alpha: float | None = None,
    regressor: Regressor = None,
    **options: Unpack[SearchOptions],
) -> Result:
    """Learn a DAG in which each column is a function of its parents plus independent noise.

    It assumes causal sufficiency and acyclicity. A linear function with Gaussian noise fits in both
    directions, so its edge stays undirected. On up to 5 columns it tests every DAG. On more, up to
    300, it searches causal orders.

    Args:
        data: A path, a data frame or an array, with continuous columns.
        alpha: The level of each residual test. The default is 0.02 with a Bonferroni correction.
        regressor: Replaces the Gaussian process in the residual tests: an object with `fit` and
            `predict`, or a function `(inputs, y) -> fitted values`.
        **options: The options of every search. See `discover`.

    Returns:
        A Result. On up to 5 columns, `accepted()` yields every DAG that passes its tests.

    Example:
        >>> from sepset import simulate
        >>> print(anm(simulate("a -> b", mechanism="nonlinear", seed=0).data).graph)
        a -> b

    Reference:
        Hoyer et al. (2008), Nonlinear causal discovery with additive noise models.
    """
    if alpha is not None:
        check_level("alpha", alpha)
    check_regressor(regressor)
    search = AnmSearch(alpha=alpha, regressor=regressor)
    return execute_search(search, data, options, alpha=alpha, regressor=regressor)

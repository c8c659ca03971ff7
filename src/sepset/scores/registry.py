"""The local scores by name: the values of the `score` option."""

from collections.abc import Callable
from dataclasses import dataclass

from sepset.data.covariance import Covariance
from sepset.data.dataset import Dataset
from sepset.data.table import Table, require_table
from sepset.data.transforms import Transform, remove_outlier_rows, select_complete_rows
from sepset.results.assumptions import Assumption
from sepset.runtime.executor import Executor
from sepset.scores.base import LocalScore
from sepset.scores.gaussian import GaussianScore
from sepset.scores.interaction import (
    MAX_VARIABLE_COUNT,
    build_interaction_score,
    supports_interaction_score,
)
from sepset.scores.multinomial import MultinomialScore, supports_multinomial_score
from sepset.scores.rank_basis import MAX_DEGREE, build_copula_score, build_rank_score
from sepset.scores.regression import LINEAR_BASIS_SIZES, select_spline_sizes
from sepset.scores.streamed_regression import build_streamed_score


@dataclass(frozen=True)
class ScoreFactory:
    """How to bind a score to a dataset, and what the score requires."""

    create: Callable[[Dataset, Executor], LocalScore]
    assumptions: frozenset[Assumption] = frozenset()
    transforms: tuple[Transform, ...] = ()
    """Applied to a Table before `create`."""
    supports: Callable[[Dataset], bool] = lambda dataset: isinstance(dataset, Table)
    requirement: str = "the rows of the table; a covariance matrix is not enough"
    """What `supports` checks, for the error message."""


def _create_linear_score(dataset: Dataset, executor: Executor) -> LocalScore:
    if isinstance(dataset, Covariance):
        return GaussianScore(dataset.correlation, dataset.row_count)
    return build_streamed_score(require_table(dataset), LINEAR_BASIS_SIZES, executor)


def _create_spline_score(dataset: Dataset, executor: Executor) -> LocalScore:
    table = require_table(dataset)
    return build_streamed_score(table, select_spline_sizes(table), executor)


_SPLINE_SCORE = ScoreFactory(
    _create_spline_score, frozenset({Assumption.ADDITIVITY}), (remove_outlier_rows,)
)

SCORES: dict[str, ScoreFactory] = {
    "linear": ScoreFactory(
        _create_linear_score,
        frozenset({Assumption.LINEARITY}),
        (remove_outlier_rows,),
        supports=lambda dataset: isinstance(dataset, Table | Covariance),
    ),
    "spline": _SPLINE_SCORE,
    "categorical": ScoreFactory(
        lambda dataset, _: MultinomialScore(require_table(dataset)),
        transforms=(select_complete_rows,),
        supports=supports_multinomial_score,
        requirement="a table of categorical columns in which most rows are complete",
    ),
    "mixed": _SPLINE_SCORE,
    "interaction": ScoreFactory(
        lambda dataset, executor: build_interaction_score(require_table(dataset), executor),
        transforms=(remove_outlier_rows,),
        supports=supports_interaction_score,
        requirement=f"a table of at most {MAX_VARIABLE_COUNT} columns, without missing values",
    ),
    "copula": ScoreFactory(
        lambda dataset, executor: build_copula_score(require_table(dataset), executor)
    ),
    "rank": ScoreFactory(
        lambda dataset, executor: build_rank_score(require_table(dataset), MAX_DEGREE, executor)
    ),
}

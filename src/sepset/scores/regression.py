"""A Gaussian score that keeps its design matrix, and so can compute residuals."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sepset.data.rows import compute_content_order
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.executor import Executor
from sepset.scores.edge_prior import EdgePrior, build_edge_prior
from sepset.scores.gaussian import FeatureLayout, GaussianScore
from sepset.stats.em import estimate_correlation_by_em
from sepset.stats.gram import compute_gram_matrix
from sepset.stats.imputation import impute_by_chained_equations
from sepset.stats.splines import build_spline_basis, orthonormalize

LINEAR_BASIS_SIZES = (1,)
_MIN_PARALLEL_ROW_COUNT = 5000


@dataclass(frozen=True)
class BasisConfig:
    """Limits on the size of the design matrix."""

    min_row_count_by_size: tuple[tuple[int, int], ...] = (
        (1, 0),
        (2, 0),
        (4, 0),
        (6, 150),
        (8, 500),
        (12, 3000),
    )
    """The spline basis sizes, each with the number of rows from which it is offered. Empirical."""
    max_em_features: int = 600
    """The time of an EM iteration is cubic in this. Beyond it, missing values are imputed."""
    min_level_size: int = 5
    """Rows. Two rarer levels that coincide in a row would be perfectly correlated."""
    max_spline_features: int = 6000
    """The Gram matrix then takes 288 MB."""


BASIS_CONFIG = BasisConfig()


class RegressionScore(GaussianScore):
    """`design` has one row per row of the Gram matrix, with NaN for missing values."""

    def __init__(
        self,
        design: Floats,
        gram: Floats,
        row_count: int,
        layout: FeatureLayout | None = None,
        observed_fractions: Floats | None = None,
        prior: EdgePrior | None = None,
    ) -> None:
        super().__init__(gram, row_count, layout, observed_fractions, prior)
        self.design = design
        self.gram_rows = design if design.shape[1] == row_count else None
        """Complete features whose Gram matrix is `gram`, if there are any."""

    def _get_held_out_features(self, rows: Ints, rng: np.random.Generator) -> Floats:
        if self.gram_rows is None:
            return super()._get_held_out_features(rows, rng)
        return self.gram_rows[:, rows]

    def compute_residuals(self, node: int, terms: Sequence[int]) -> Floats:
        """Return the least-squares residuals of the continuous `node` given `terms`."""
        response, predictors = self.responses[node, 0], self.get_features(terms)
        gram = self.gram[np.ix_(predictors, predictors)] + 1e-13 * np.eye(len(predictors))
        coefficients = np.linalg.solve(gram, self.gram[predictors, response])
        return np.asarray(self.design[response] - coefficients @ self.design[predictors])

    def select_terms(self, node: int, parents: Collection[int]) -> list[int]:
        """Select one term per parent by up to two passes of coordinate descent on the cost."""
        choices = [self.get_terms(parent) for parent in sorted(parents)]
        terms = [parent_terms[0] for parent_terms in choices]
        for _ in range(min(len(choices), 2)):
            for position, parent_terms in enumerate(choices):
                if len(parent_terms) > 1:
                    models = [[*terms[:position], t, *terms[position + 1 :]] for t in parent_terms]
                    terms = models[int(np.argmin(self.compute_costs(node, models)))]
        return terms


def select_spline_sizes(table: Table) -> list[int]:
    """Return the basis sizes that the row count supports and that fit the feature limit."""
    config = BASIS_CONFIG
    capacity = config.max_em_features if table.has_missing_values else config.max_spline_features
    capacity -= int((table.level_counts[table.is_categorical] - 1).sum())
    continuous_count = int((~table.is_categorical).sum())
    return [
        size
        for size, min_row_count in config.min_row_count_by_size
        if size == 1 or (table.row_count >= min_row_count and size * continuous_count <= capacity)
    ]


def build_regression_score(
    table: Table, basis_sizes: Sequence[int], executor: Executor
) -> RegressionScore:
    """Expand categorical variables to indicators, and the others to nested spline bases."""
    if max(basis_sizes) == 1 and not (table.has_missing_values or table.is_categorical.any()):
        return RegressionScore(
            table.standardized, table.correlation, table.row_count, prior=build_edge_prior(table)
        )
    return build_basis_score(
        table, lambda values: build_spline_basis(values, max(basis_sizes)), basis_sizes, executor
    )


def build_basis_score(
    table: Table,
    build_basis: Callable[[Floats], Floats],
    term_sizes: Sequence[int],
    executor: Executor,
    max_level_count: int | None = None,
) -> RegressionScore:
    """Expand each numeric variable by `build_basis`, which returns orthonormal features.

    The terms of such a variable are prefixes of `term_sizes` features, and its response is the
    shortest one. A categorical variable is one term of indicators, for `max_level_count` levels.
    """
    standardized, entropies = table.standardized, np.full(len(table.names), np.inf)

    def expand_variable(index: int) -> Floats:
        is_observed = table.find_complete_rows([index])
        if table.is_categorical[index]:
            basis, entropies[index] = _build_indicators(
                table.codes[index, is_observed], max_level_count
            )
        else:
            basis = build_basis(standardized[index, is_observed])
        block = np.full((len(basis), table.row_count), np.nan)
        block[:, is_observed] = basis
        return block

    blocks = executor.map(
        expand_variable,
        range(len(table.names)),
        "Expanding columns",
        inline=table.row_count < _MIN_PARALLEL_ROW_COUNT,
    )
    terms, responses, start = [], [], 0
    for index, block_size in enumerate(map(len, blocks)):
        sizes = sorted({min(size, block_size) for size in term_sizes})
        if table.is_categorical[index]:
            sizes = [block_size]
        terms += [(index, start, size) for size in sizes]
        responses.append((start, sizes[0]))
        start += block_size
    design = np.concatenate(blocks)
    gram, gram_rows = _estimate_gram_matrix(design, table, executor)
    score = RegressionScore(
        design,
        gram,
        table.row_count,
        FeatureLayout(np.array(terms), np.array(responses), entropies),
        table.profile.observed_counts[table.positions] / table.row_count,
        build_edge_prior(table),
    )
    score.gram_rows = gram_rows
    return score


def _estimate_gram_matrix(
    design: Floats, table: Table, executor: Executor
) -> tuple[Floats, Floats | None]:
    """Return the Gram matrix, and complete features that have it unless EM estimated it."""

    def multiply(features: Floats) -> Floats:
        return compute_gram_matrix(lambda rows: features[:, rows], features.shape, executor)

    if table.has_missing_values:
        if len(design) <= BASIS_CONFIG.max_em_features:
            return estimate_correlation_by_em(design, executor), None
        correlation = multiply(np.nan_to_num(design))
        design = impute_by_chained_equations(design, correlation, compute_content_order(table))
        del correlation
    return multiply(design), design


def _build_indicators(codes: Ints, max_level_count: int | None) -> tuple[Floats, float]:
    """Return orthonormal indicators of `codes`, and their entropy in nats.

    Levels beyond the `max_level_count` most frequent share an indicator. A level with too few rows
    joins the mode, unless no other level would remain.
    """
    counts = np.bincount(codes)
    ranks = np.argsort(-counts, kind="stable").argsort()
    if max_level_count and np.count_nonzero(counts) > max_level_count:
        # Levels of equal count are pooled alike, so that the labels do not matter.
        is_pooled = counts <= np.sort(counts)[-max_level_count]
        ranks[is_pooled] = ranks[is_pooled].min() if not is_pooled.all() else ranks
    groups = ranks[codes]
    is_rare = np.bincount(groups) < BASIS_CONFIG.min_level_size
    if not is_rare[1:].all():
        groups[is_rare[groups]] = 0
    levels, sizes = np.unique(groups, return_counts=True)
    frequencies = sizes / len(codes)
    indicators = (groups == levels[1:, None]).astype(float)
    return orthonormalize(indicators), float(-frequencies @ np.log(frequencies))

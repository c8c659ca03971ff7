"""A regression score whose Gram matrix is accumulated over all rows of a streamed table."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sepset.data.table import Table
from sepset.runtime.arrays import Floats
from sepset.runtime.executor import Executor
from sepset.scores.edge_prior import build_edge_prior
from sepset.scores.regression import RegressionScore, build_regression_score
from sepset.stats.splines import evaluate_splines, select_knots


def build_streamed_score(
    table: Table, basis_sizes: Sequence[int], executor: Executor
) -> RegressionScore:
    """Build the score on the loaded rows and, if `table` is streamed, extend it to all rows."""
    sample_score = build_regression_score(table, basis_sizes, executor)
    stream, moments = table.source.stream, table.streamed_moments
    if not (stream and moments):
        return sample_score
    design = table.source.values[table.positions]
    blocks = np.split(np.arange(len(sample_score.design)), sample_score.responses[1:, 0])
    if len(sample_score.design) > len(table.names):
        bases = [
            _FittedBasis(table, index, max(basis_sizes), sample_score.design[block])
            for index, block in enumerate(blocks)
        ]
        expand = partial(_expand_columns, bases)
        design, moments = expand(table.source.values), stream.accumulate_moments(expand, executor)
        if not moments.is_finite:  # a row has a category that is not in the sample
            return sample_score
    # Each block is orthonormal in the sample. Make it orthonormal over all rows.
    design, gram = moments.center(design) / moments.scale[:, None], moments.correlation
    for block in blocks:
        whitening = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(block, block)]))
        design[block], gram[block] = whitening @ design[block], whitening @ gram[block]
        gram[:, block] = gram[:, block] @ whitening.T
    return RegressionScore(
        design, gram, moments.row_count, sample_score.layout, prior=build_edge_prior(table)
    )


class _FittedBasis:
    """Evaluates the features of one variable on new rows, up to an additive constant."""

    def __init__(self, table: Table, index: int, basis_size: int, features: Floats) -> None:
        self._position = position = table.positions[index]
        self._center, self._scale = table.profile.center[position], table.profile.scale[position]
        is_categorical = table.is_categorical[index]
        self._levels = table.profile.get_level_values(position) if is_categorical else None
        column = table.get_column(index)
        self._knots = select_knots((column - self._center) / self._scale, basis_size)
        raw_basis = self._evaluate_raw_basis(column)
        raw_basis -= raw_basis.mean(axis=1, keepdims=True)
        self._projection = np.linalg.lstsq(raw_basis.T, features.T, rcond=1e-10)[0].T

    def __call__(self, columns: Floats) -> Floats:
        return np.asarray(self._projection @ self._evaluate_raw_basis(columns[self._position]))

    def _evaluate_raw_basis(self, column: Floats) -> Floats:
        if self._levels is not None:
            indicators = column == self._levels[:, None]
            return np.where(indicators.any(axis=0), indicators, np.nan)
        return evaluate_splines((column - self._center) / self._scale, self._knots)


def _expand_columns(bases: Sequence[_FittedBasis], columns: Floats) -> Floats:
    return np.concatenate([basis(columns) for basis in bases])

"""Scores on the ranks of the variables, which are invariant to monotone transforms and outliers.

They treat parent and child alike, so equivalent DAGs have equal costs. Under an asymmetric score, a
discrete, bounded or designed variable gains by being a child, although such variables are often
causes.
"""

import numpy as np

from sepset.data.table import Table
from sepset.runtime.arrays import Floats
from sepset.runtime.executor import Executor
from sepset.scores.regression import RegressionScore, build_basis_score
from sepset.stats.ranks import compute_centered_ranks, compute_normal_scores
from sepset.stats.splines import orthonormalize

_DECIMALS = 10  # makes the scores of a negated column exactly the negated scores
MAX_DEGREE = 3
MAX_LEVEL_COUNT = 6
"""Of a categorical variable under the rank score, whose penalty is the product of block sizes."""


def build_copula_score(table: Table, executor: Executor) -> RegressionScore:
    """Return the linear score on normal scores: the BIC of a Gaussian copula (Liu et al., 2009)."""
    return build_basis_score(
        table,
        lambda values: orthonormalize(compute_normal_scores(values).round(_DECIMALS)[None]),
        [1],
        executor,
    )


def build_rank_score(table: Table, degree: int, executor: Executor) -> RegressionScore:
    """Return the score in which each variable is a block of polynomials of its mid-ranks.

    The degree is 1 to `degree`, so the score also detects non-monotone and variance effects.
    """

    def build_basis(values: Floats) -> Floats:
        centered_ranks = compute_centered_ranks(values).round(_DECIMALS)
        return orthonormalize(np.cumprod([centered_ranks] * degree, axis=0))

    return build_basis_score(table, build_basis, [degree], executor, MAX_LEVEL_COUNT)

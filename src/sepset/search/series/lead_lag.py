"""Which of two series leads the other, as evidence on the direction of their edge at lag 0.

An effect that is faster than the sampling appears at lag 0. If the cause is autocorrelated, its
past still predicts the effect, whereas the past of the effect adds nothing about the cause.
"""

import math

import numpy as np

from sepset.data.table import Table
from sepset.runtime.arrays import Ints
from sepset.stats.ranks import compute_normal_scores

MIN_ROWS_PER_REGRESSOR = 5


def compute_lead_score(table: Table, series: Ints, a: int, b: int) -> float:
    """Return log-odds that the present node `a` leads `b`: the log ratio of two Granger statistics.

    A ratio, unlike a difference, does not grow with the rows when both directions have misfit.
    """
    a_past, b_past = (np.flatnonzero((series == series[x]) & (table.lags > 0)) for x in (a, b))
    values = table.get_complete_values([a, b, *a_past, *b_past])
    if values.shape[1] < MIN_ROWS_PER_REGRESSOR * len(values):
        return 0.0
    gram = np.cov([compute_normal_scores(column) for column in values]) + 1e-9 * np.eye(len(values))
    a_lags, b_lags = np.split(np.arange(2, len(values)), [len(a_past)])

    def compute_statistic(target: int, own: Ints, other: Ints) -> float:
        """Return the deviance plus the threshold of the BIC, which shrinks a weak ratio to 1."""
        own_precision, full_precision = (
            np.linalg.inv(gram[np.ix_(nodes, nodes)])[0, 0]
            for nodes in ([target, *own], [target, *own, *other])
        )
        row_count: int = values.shape[1]
        return row_count * math.log(full_precision / own_precision) + math.log(row_count)

    return math.log(compute_statistic(1, b_lags, a_lags) / compute_statistic(0, a_lags, b_lags))

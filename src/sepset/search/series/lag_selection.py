"""The selection of the window for `max_lag="auto"`."""

import numpy as np

from sepset.data.series.series import Series
from sepset.knowledge.prior import Knowledge
from sepset.runtime.messages import Message
from sepset.scores.base import compute_edge_penalty
from sepset.search.pipeline import apply_transforms, fit_trial
from sepset.search.problem import Problem
from sepset.search.score_based.algorithm import ScoreSearch

MAX_TRIAL_LAG = 12  # a year of months
MAX_TRIAL_COLUMN_COUNT = 4000
MIN_ROWS_PER_LAG = 15
MIN_UNIT_STEPS_PER_LAG = 4  # so the trial keeps 75% of the rows of a typical unit


class LagChosen(Message):
    template = "Chose max_lag = {max_lag}: the largest lag up to {trial_lag} with a clear edge."
    max_lag: int
    trial_lag: int


def select_max_lag(series: Series, seed: int) -> tuple[int, Message]:
    """Search a long window, and return the largest lag of an edge that gains twice its penalty."""
    table = series.table
    limits = [
        MAX_TRIAL_LAG,
        MAX_TRIAL_COLUMN_COUNT // len(table.names) - 1,
        table.row_count // MIN_ROWS_PER_LAG,
        int(np.median(np.bincount(series.timeline.units))) // MIN_UNIT_STEPS_PER_LAG,
    ]
    trial_lag = max(min(limits), 1)
    windows = series.build_windows(trial_lag).drop_stream()
    problem, _ = apply_transforms(
        ScoreSearch(), Problem(windows, Knowledge(), seed, table.executor)
    )
    search, _ = ScoreSearch().configure(problem)
    dag, lags = fit_trial(search, problem).dag, problem.dataset.lags.tolist()
    min_gain = compute_edge_penalty(len(lags))
    max_lag = max(
        (
            lags[parent]
            for node in range(len(lags))
            for parent in dag.get_parents(node)
            if dag.compute_edge_gain(parent, node) > min_gain
        ),
        default=0,
    )
    return max(max_lag, 1), LagChosen(max(max_lag, 1), trial_lag)

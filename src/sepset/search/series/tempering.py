"""Tempers the scores on windows whose model fails its residual tests.

Measurement noise, aggregation over time and slow sampling each leak a fraction of the dependence
along a true edge to other pairs and lags. The gain of such a spurious edge grows with the rows as
fast as that of the true edge, so no fixed penalty excludes it.
"""

from dataclasses import replace

import numpy as np

from sepset.data.table import Table
from sepset.search.permutation.scored_dag import ScoredDag
from sepset.search.problem import Problem

LEAKED_FRACTION = 0.2
"""Of the gain of a typical strong edge. `python -m benchmarks.fit_series_tempering` selects it on
simulated series with those distortions. No real series is used."""


def temper_problem(problem: Problem, dag: ScoredDag) -> Problem:
    """Return `problem` with penalties that exceed the leakage from the edges of `dag`."""
    table = problem.dataset
    if not (isinstance(table, Table) and table.window):
        return problem
    leaked_gain = table.window.leaked_gain + LEAKED_FRACTION * estimate_strong_gain(problem, dag)
    window = table.window._replace(leaked_gain=leaked_gain)
    return replace(problem, dataset=replace(table, window=window))


def estimate_strong_gain(problem: Problem, dag: ScoredDag) -> float:
    """Return the median, over the series, of the gain of their best edge to another series."""
    series, is_present = problem.constraints.series, ~problem.constraints.is_context
    best_gains = np.zeros(series.max() + 1)
    for node in np.flatnonzero(is_present).tolist():
        for parent in dag.get_parents(node):
            if series[parent] != series[node]:
                ends = series[[parent, node]]
                best_gains[ends] = best_gains[ends].clip(min=dag.compute_edge_gain(parent, node))
    return float(np.median(best_gains))

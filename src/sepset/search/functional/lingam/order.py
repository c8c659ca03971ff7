"""The causal order of DirectLiNGAM: select the most exogenous variable, regress it out, and repeat.

A candidate's penalty is the Euclidean norm of its negative log-likelihood ratios against the other
variables (Hyvärinen and Smith, 2013). The norm increases with each pair, so branch and bound
discards a candidate as soon as its partial penalty exceeds the minimum so far.
"""

import math

import numpy as np

from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.jit import kernel
from sepset.runtime.progress import Progress
from sepset.stats.negentropy import (
    allocate_workspace,
    compute_log_likelihood_ratio,
    compute_negentropy_float32,
)

_PROGRESS_LABEL = "Ordering variables"
_SECONDS_PER_VALUE = 5e-10

_PENALTY_TOLERANCE = 4e-5
"""An empirical bound on the float32 error of a penalty, per square root of negentropy.

Candidates within the bound of the minimum are compared again in float64, so a larger value costs
time and does not change the order.
"""


def find_causal_order(
    table: Table, executor: Executor, precedence: Bools | None = None
) -> list[int]:
    """Return the column indices, causes first. `precedence[i, j]` requires i to precede j."""
    state = _OrderingState(table, executor)
    progress = Progress(_PROGRESS_LABEL, len(table.names))
    order: list[int] = []
    while len(state.remaining):
        candidates = state.remaining
        if precedence is not None:
            candidates = candidates[~precedence[np.ix_(candidates, candidates)].any(axis=0)]
        if not len(candidates):
            raise InputError("No causal order satisfies the knowledge: it implies a cycle.")
        order.append(state.select_most_exogenous(candidates))
        state.regress_out(order[-1])
        progress.update(len(order))
    return order


class _OrderingState:
    """The variables that are not yet ordered, as standardised residuals given the ordered ones."""

    def __init__(self, table: Table, executor: Executor) -> None:
        self.executor = executor
        self.residuals = table.standardize_rows(slice(0, table.row_count))
        self.remaining = np.arange(len(table.names))
        workspace = allocate_workspace()
        self.negentropies = np.array(
            [compute_negentropy_float32(x, 1.0, x, 0.0, workspace) for x in self.residuals]
        )
        self.log_ratios = -1e-3 * table.correlation**2
        """The latest ratio of each pair. The initial values affect only the evaluation order."""

    def select_most_exogenous(self, candidates: Ints) -> int:
        """Return the candidate with the minimum penalty."""
        if len(candidates) == 1:
            return int(candidates[0])
        # Evaluate low-penalty candidates and high-penalty pairs first, to prune early.
        cached_ratios = self.log_ratios[candidates][:, self.remaining]
        ranking = (np.minimum(cached_ratios, 0) ** 2).sum(axis=1).argsort()
        candidates = candidates[ranking]
        comparison_orders = self.remaining[cached_ratios[ranking].argsort(axis=1)]
        tolerance = _PENALTY_TOLERANCE * math.sqrt(self.negentropies[self.remaining].max() + 0.01)
        penalties = np.empty(len(candidates))
        upper_bound = np.full(1, np.inf)

        def evaluate_chunk(chunk: slice) -> None:
            _compute_penalties(
                self.residuals,
                self.negentropies,
                self.log_ratios,
                allocate_workspace(),
                candidates[chunk],
                comparison_orders[chunk],
                tolerance,
                upper_bound,
                penalties[chunk],
                self.executor.cancellation_flag,
            )

        seconds = _SECONDS_PER_VALUE * self.residuals.shape[1] * comparison_orders.size / 8
        self.executor.map_range(evaluate_chunk, len(candidates), seconds, _PROGRESS_LABEL)
        tied = sorted(candidates[penalties <= penalties.min() + tolerance].tolist())
        if len(tied) == 1:
            return int(tied[0])
        return int(min(tied, key=lambda node: self._compute_float64_penalty(node, tolerance)))

    def regress_out(self, root: int) -> None:
        """Remove `root`, and replace each remaining variable by its residuals given `root`."""
        self.remaining = self.remaining[self.remaining != root]

        def update_chunk(chunk: slice) -> None:
            _update_residuals(
                self.residuals, root, self.remaining[chunk], self.negentropies, allocate_workspace()
            )

        seconds = _SECONDS_PER_VALUE * self.residuals.shape[1] * len(self.remaining)
        self.executor.map_range(update_chunk, len(self.remaining), seconds, _PROGRESS_LABEL)

    def _compute_float64_penalty(self, candidate: int, tolerance: float) -> float:
        """Recompute the penalty of an unpruned `candidate`, whose cached ratios are current."""
        may_be_negative = self.log_ratios[candidate, self.remaining] < tolerance
        log_ratios = [
            compute_log_likelihood_ratio(self.residuals[candidate], self.residuals[other])
            for other in self.remaining[may_be_negative & (self.remaining != candidate)]
        ]
        return math.hypot(*(min(log_ratio, 0) for log_ratio in log_ratios))


@kernel
def _compute_penalties(
    residuals: Floats,
    negentropies: Floats,
    log_ratios: Floats,
    workspace: Floats,
    candidates: Ints,
    comparison_orders: Ints,
    tolerance: float,
    upper_bound: Floats,
    penalties: Floats,
    stop: Bools,
) -> None:
    """Write each candidate's penalty to `penalties`, or infinity if it exceeds `upper_bound[0]`.

    Threads share `upper_bound` without a lock, since a stale value is still a valid bound.
    """
    for index, candidate in enumerate(candidates):
        squared_penalty = 0.0
        for other in comparison_orders[index]:
            if math.sqrt(squared_penalty) > upper_bound[0] or stop[0]:
                squared_penalty = math.inf
                break
            if candidate != other:
                x, y = residuals[candidate], residuals[other]
                correlation = _compute_correlation(x, y)
                scale = 1 / math.sqrt(1 - correlation * correlation)
                slope = -correlation * scale
                forward = compute_negentropy_float32(y, scale, x, slope, workspace)
                backward = compute_negentropy_float32(x, scale, y, slope, workspace)
                log_ratio = (negentropies[candidate] + forward) - (negentropies[other] + backward)
                log_ratios[candidate, other] = log_ratio
                squared_penalty += min(log_ratio, 0.0) ** 2
        penalties[index] = math.sqrt(squared_penalty)
        upper_bound[0] = min(upper_bound[0], penalties[index] + tolerance)


@kernel
def _update_residuals(
    residuals: Floats, root: int, targets: Ints, negentropies: Floats, workspace: Floats
) -> None:
    """Regress each of `targets` on `root` in place, and update its negentropy."""
    x = residuals[root]
    for target in targets:
        y = residuals[target]
        correlation = _compute_correlation(x, y)
        sum_of_squares = 0.0
        for row in range(len(y)):
            y[row] -= correlation * x[row]
            sum_of_squares += y[row] * y[row]
        # A scale derived from the correlation would accumulate rounding error over the steps.
        scale = math.sqrt(len(y) / sum_of_squares)
        for row in range(len(y)):
            y[row] *= scale
        negentropies[target] = compute_negentropy_float32(y, 1.0, y, 0.0, workspace)


@kernel
def _compute_correlation(x: Floats, y: Floats) -> float:
    """Return the correlation of standardised `x` and `y`."""
    dot_product = 0.0
    for row in range(len(x)):
        dot_product += x[row] * y[row]
    return dot_product / len(x)

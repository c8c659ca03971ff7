"""One chain of iterated local search over causal orders."""

from collections import Counter

import numpy as np

from sepset.runtime.arrays import Bools, Ints
from sepset.scores.base import MAX_TERMS, LocalScore
from sepset.search.permutation import kernels
from sepset.search.permutation.candidates import get_parent_sets
from sepset.search.permutation.config import LOCAL_SEARCH_CONFIG
from sepset.search.permutation.kernels import OrderState, ParentCandidates

_TOTAL_COST_TOLERANCE = 10 * kernels.COST_TOLERANCE
_COPIED_TERMS_PER_WORK_UNIT = 20
_CONTEXT_KEY = -1e6  # shared, and below any key that a sweep can assign to another node


class LocalSearchChain:
    """Descends from `order`, with the models of `initial_state` as warm starts."""

    def __init__(
        self,
        score: LocalScore,
        candidates: ParentCandidates,
        initial_state: OrderState,
        order: Ints,
        rng: np.random.Generator,
        stop: Bools,
    ) -> None:
        self._score, self._scorer = score, score.create_scorer(memoize=True)
        self._candidates, self._rng, self._stop = candidates, rng, stop
        self._scratch, self.work = initial_state.copy(extra_row_count=1), 0
        self.state = state = initial_state.copy()
        self._assign_keys(order)
        score.adapt_kernel(kernels.refit_all_models)(self._scorer, candidates, state, stop)

    def descend(self) -> None:
        """Sweep all nodes until the total cost stops decreasing."""
        costs, previous_costs = self.state.costs, self.state.costs + 1
        while (previous_costs - costs).sum() > _TOTAL_COST_TOLERANCE and not self._stop[0]:
            previous_costs = costs.copy()
            self.state.is_stale[:] = True
            self._sweep_stale_nodes()

    def escape_local_optima(self, earlier_work: int = 0, *, is_refit: bool = False) -> None:
        """Perturb families of nodes and descend again, until the budget or the families run out.

        `earlier_work` is that of the descent to the initial state. The budget grows with it. If it
        `is_refit`, that state is near an optimum, so the budget is smaller.
        """
        config = LOCAL_SEARCH_CONFIG
        self.work += earlier_work
        budget = config.relative_perturbation_budget * self.work + config.base_perturbation_budget
        max_attempts = config.max_failed_perturbations
        if is_refit:
            budget = config.relative_perturbation_budget * self.work + config.refit_budget
        elif self._score.has_many_local_optima:
            budget *= config.multimodal_budget_factor
            max_attempts *= config.multimodal_failure_factor
        attempts: Counter[tuple[int, ...]] = Counter()
        while families := [f for f in self._select_families() if attempts[f] < max_attempts]:
            for index in self._rng.permutation(len(families)):
                if self.work > budget or self._stop[0]:
                    return
                attempts[families[index]] += 1
                self._try_perturbation(np.array(families[index]))

    def _select_families(self) -> list[tuple[int, ...]]:
        """Return each family (a node and its parents) in which two parents are adjacent.

        A misplaced node needs extra edges, which form triangles. Under a score with many local
        optima those edges may cost too much, so every family is returned.
        """
        context = set(self._candidates.is_context.nonzero()[0].tolist())
        parent_sets = get_parent_sets(self._score, self.state)
        return [
            tuple(sorted({node, *parents} - context))
            for node, parents in enumerate(parent_sets)
            if (self._score.has_many_local_optima and parents - context)
            or any(parents & parent_sets[parent] for parent in parents)
        ]

    def _try_perturbation(self, nodes: Ints) -> None:
        state, checkpoint = self.state, self.state.copy()
        self._sweep_nodes(nodes, perturb=True)
        self._sweep_stale_nodes()
        self.work += len(state.keys) * MAX_TERMS // _COPIED_TERMS_PER_WORK_UNIT
        if (state.costs - checkpoint.costs).sum() > _TOTAL_COST_TOLERANCE:
            for array, saved_array in zip(state, checkpoint, strict=True):
                array[:] = saved_array

    def _sweep_stale_nodes(self) -> None:
        for _ in range(LOCAL_SEARCH_CONFIG.max_stale_sweeps):
            if not len(stale_nodes := self.state.is_stale.nonzero()[0]):
                break
            self._sweep_nodes(stale_nodes, perturb=False)

    def _sweep_nodes(self, nodes: Ints, *, perturb: bool) -> None:
        state, uniforms = self.state, self._rng.random(len(nodes))
        self.work += self._score.adapt_kernel(kernels.sweep_nodes)(
            self._scorer,
            self._candidates,
            state,
            self._scratch,
            self._rng.permutation(nodes),
            uniforms,
            perturb,
            LOCAL_SEARCH_CONFIG.max_cost_increase * (0.5 if perturb else 1),
            self._stop,
        )
        self._assign_keys(state.keys.argsort(kind="stable"))

    def _assign_keys(self, order: Ints) -> None:
        self.state.keys[order] = np.arange(len(order))
        self.state.keys[self._candidates.is_context] = _CONTEXT_KEY

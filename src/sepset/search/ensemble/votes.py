"""The votes of one score: how often each edge and arrow occurs in its subsamples."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from sepset.data.rows import shuffle_rows
from sepset.runtime.arrays import Floats, Ints
from sepset.scores.base import FOLD_COUNT
from sepset.search.orientation.additive_noise import NoiseOrientations, orient_by_noise
from sepset.search.orientation.reasons import OrientationReason
from sepset.search.orientation.state import Orientation, orient_equivalence_class
from sepset.search.permutation.local_search import refit_dag
from sepset.search.permutation.scored_dag import ChangeKind, ScoredDag
from sepset.search.problem import Problem
from sepset.search.refinement.weak_colliders import reorient_weak_colliders

Pair: TypeAlias = tuple[int, int]


@dataclass
class Votes:
    """Counts over the equivalence classes of the subsamples."""

    replicate_count: int
    adjacencies: Counter[Pair] = field(default_factory=Counter)
    """By sorted pair."""
    reasons: defaultdict[Pair, list[OrientationReason]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """By (source, target): the reason in each subsample that has the arrow."""

    def add_orientation(self, orientation: Orientation) -> None:
        """Count the edges and the arrows of one subsample."""
        adjacent = orientation.graph.adjacent
        self.adjacencies.update(
            (a, b) for a, others in enumerate(adjacent) for b in others if a < b
        )
        for arrow, reason in orientation.reasons.items():
            self.reasons[arrow].append(reason)

    def get_frequencies(self, pairs: Ints) -> Floats:
        """Return the frequencies of an edge, of a -> b and of b -> a, as three rows.

        Each row of `pairs` is (a, b) with a < b.
        """
        reasons = self.reasons
        counts = [
            (self.adjacencies[a, b], len(reasons.get((a, b), ())), len(reasons.get((b, a), ())))
            for a, b in pairs.tolist()
        ]
        return np.asarray(np.reshape(counts, (-1, 3)).T / self.replicate_count)


def compute_margins(frequencies: Floats) -> Floats:
    """Return the frequency of a -> b minus that of b -> a, relative to that of an edge."""
    adjacent, forward, backward = frequencies
    return np.asarray((forward - backward) / np.maximum(adjacent, 1e-12))


def collect_votes(
    dag: ScoredDag,
    problem: Problem,
    row_order: Ints,
    partition_count: int,
    *,
    noise: NoiseOrientations | None = None,
    restart: bool = False,
) -> Votes:
    """Refit `dag` without each fold of `partition_count` random partitions of the rows.

    `row_order` is a permutation of the loaded rows that depends only on their content. `noise`
    orients the edges that a subsample's class leaves undirected. With `restart`, each search starts
    from a random order, so that the votes also reflect competing local optima.
    """
    rng = np.random.default_rng(problem.seed)
    folds = [
        fold
        for _ in range(partition_count)
        for fold in np.array_split(shuffle_rows(problem.dataset, row_order, rng), FOLD_COUNT)
    ]
    dag = _exclude_pruned_edges(dag)

    def search_subsample(task: tuple[Ints, np.random.Generator]) -> Orientation:
        fold, fold_rng = task
        score = dag.score.hold_out_rows(fold, fold_rng)
        refitted = refit_dag(
            dag, score, problem.constraints, fold_rng, problem.executor, restart=restart
        )
        graph = reorient_weak_colliders(refitted, problem).to_pdag()
        orientation = orient_equivalence_class(graph, problem.dataset.names, problem.constraints)
        if noise:
            orient_by_noise(orientation, noise)
        return orientation

    votes, tasks = Votes(len(folds)), list(zip(folds, rng.spawn(len(folds)), strict=True))
    for orientation in problem.executor.map(search_subsample, tasks, "Searching subsamples"):
        votes.add_orientation(orientation)
    return votes


def _exclude_pruned_edges(dag: ScoredDag) -> ScoredDag:
    """Remove outlier-driven edges from the candidates, since most subsamples keep their rows."""
    pruned = {
        frozenset((change.parent, change.child))
        for change in dag.changes
        if change.kind is ChangeKind.REMOVED_AS_OUTLIER_DRIVEN
    }
    if not pruned:
        return dag
    is_kept = [frozenset(pair) not in pruned for pair in dag.candidate_pairs.tolist()]
    return replace(dag, candidate_pairs=dag.candidate_pairs[is_kept])

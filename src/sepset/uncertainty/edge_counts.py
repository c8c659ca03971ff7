"""Selection frequencies of edges over subsamples (Meinshausen and Bühlmann, 2010).

Rows are drawn without replacement, because nonparametric tests and scores detect duplicated rows
as dependence.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.rows import compute_content_order, select_rows, shuffle_rows
from sepset.graph.edges import Edge
from sepset.results.edge_counts import EdgeCounts
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message
from sepset.search.base import Search
from sepset.search.pipeline import apply_transforms, learn_oriented_structure
from sepset.search.problem import Problem

SUBSAMPLE_FRACTION = 0.632  # 1 - 1/e: the expected fraction of distinct rows in a bootstrap sample
MAX_REPLICATES = 10_000


class SupportEstimated(Message):
    template = (
        "Support is the fraction of {replicate_count:,} subsamples, each of {row_count:,} rows, "
        "that contain the edge or the arrow."
    )
    replicate_count: int
    row_count: int


class SubsamplesFailed(Message):
    template = (
        "The search failed on {failure_count:,} of {replicate_count:,} subsamples of {row_count:,} "
        "rows, which give no support. The first error on a subsample: {first_error}"
    )
    failure_count: int
    replicate_count: int
    row_count: int
    first_error: str


@dataclass(frozen=True)
class _Replicate:
    """A picklable task that runs a configured search on one subsample, on one thread."""

    search: Search[Any, Any]
    problem: Problem
    row_count: int

    def __call__(self, replicate_index: int) -> tuple[Edge, ...] | InputError:
        """Return the edges, or the error if the search cannot fit the subsample."""
        table, rng = self.problem.table, np.random.default_rng([self.problem.seed, replicate_index])
        with self.problem.executor.create_nested() as executor:
            if table.window:
                rows = np.sort(
                    shuffle_rows(table, np.arange(table.row_count), rng)[: self.row_count]
                )
            else:
                rows = rng.choice(table.row_count, self.row_count, replace=False)
            subsample = replace(select_rows(table, rows), executor=executor)
            if len(subsample.names) < 2:
                return ()
            problem = replace(self.problem, dataset=subsample, executor=executor)
            try:
                problem, _ = apply_transforms(self.search, problem)
                edges: tuple[Edge, ...] = learn_oriented_structure(self.search, problem).graph.edges
            except InputError as error:
                return error
            return edges


def count_subsample_edges(
    search: Search[Any, Any], problem: Problem, replicate_count: int
) -> tuple[EdgeCounts | None, list[Message]]:
    """Run the configured `search` on `replicate_count` subsamples, and count each edge.

    A subsample that the search cannot fit is left out. The counts are None if all are.
    """
    table = problem.table
    row_count = round(SUBSAMPLE_FRACTION * table.row_count)
    if row_count < MIN_ROW_COUNT:
        raise InputError(
            f"Too few rows for bootstrap={replicate_count}: a subsample of the {table.row_count} "
            f"rows has {row_count}, and at least {MIN_ROW_COUNT} are required."
        )
    sorted_problem = replace(problem, dataset=select_rows(table, compute_content_order(table)))
    replicates = problem.executor.map(
        _Replicate(search, sorted_problem, row_count),
        range(replicate_count),
        "Searching subsamples",
        inline=not search.is_thread_safe,
        remote=True,
    )
    errors = [replicate for replicate in replicates if isinstance(replicate, InputError)]
    edge_lists = [replicate for replicate in replicates if not isinstance(replicate, InputError)]
    diagnostics: list[Message] = []
    if errors:
        diagnostics.append(
            SubsamplesFailed(len(errors), replicate_count, row_count, str(errors[0]))
        )
    if not edge_lists:
        return None, diagnostics
    counts = Counter(edge for edges in edge_lists for edge in edges)
    diagnostics.append(SupportEstimated(len(edge_lists), row_count))
    return EdgeCounts(len(edge_lists), dict(counts)), diagnostics

"""Separation by a deterministic relation, which no test can find.

If a set determines x, then x is independent of every y given that set, and the test has no power.
That independence holds for the children of x too, so it removes the edge x - y only if y stays
adjacent to the whole set, through which the dependence can then pass.

Conditioning on functions of a variable leaves little of its variation, and so would remove its true
edges. After the sets of size 1, the search therefore omits them from its candidates.
"""

import functools
from collections.abc import Mapping, Sequence
from itertools import combinations, islice

import numpy as np

from sepset.independence.work_budget import WORK_BUDGET
from sepset.runtime.arrays import Ints
from sepset.search.constraint.conditioning_sets import ConditioningCandidates
from sepset.search.constraint.context import ConstraintSearchContext


def find_determining_sets(
    context: ConstraintSearchContext, pairs: Ints, rows: Sequence[int], set_size: int
) -> dict[int, tuple[int, ...]]:
    """Map each of `rows` of the adjacent `pairs` that is separable to its separating set.

    The edges are removed in sequence, so that no two of them rely on each other.
    """
    constraints, is_determined = context.constraints, functools.cache(context.test.is_determined)
    neighbors: list[set[int]] = [set() for _ in context.test.names]
    for x, y in pairs[constraints.allows_adjacency(pairs)].tolist():
        neighbors[x].add(y)
        neighbors[y].add(x)

    def find_set(x: int, y: int) -> tuple[int, ...] | None:
        sets = combinations(sorted(neighbors[x] & neighbors[y]), set_size)
        for given in islice(sets, WORK_BUDGET.min_sets_per_query):
            determined_nodes = [node for node in (x, y) if is_determined(node, given)]
            # In a chain of functions given -> x -> y, the edge to remove is given - y.
            is_chain = len(determined_nodes) == 2 and (
                is_determined(x, (y,)) or is_determined(y, (x,))
            )
            if determined_nodes and not is_chain:
                return given
        return None

    separating_sets = {}
    is_required = constraints.requires_adjacency(pairs)
    for row in rows:
        x, y = pairs[row].tolist()
        if not is_required[row] and (given := find_set(x, y)):
            separating_sets[row] = given
            neighbors[x].discard(y)
            neighbors[y].discard(x)
    return separating_sets


def find_functions(
    context: ConstraintSearchContext, pairs: Ints, nodes: Ints
) -> dict[int, set[int]]:
    """Map each of `nodes` to those of its neighbors in `pairs` that are functions of it."""
    functions: dict[int, set[int]] = {}
    directed_pairs = np.concatenate([pairs, pairs[:, ::-1]])
    for node, neighbor in directed_pairs[np.isin(directed_pairs[:, 0], nodes)].tolist():
        if context.test.is_determined(neighbor, (node,)):
            functions.setdefault(node, set()).add(neighbor)
    return functions


def omit_functions(
    candidates: ConditioningCandidates, functions: Mapping[int, set[int]]
) -> ConditioningCandidates:
    """Remove from the list of each node the functions of that node."""
    if not functions:
        return candidates
    is_retained = np.ones(len(candidates.members), np.bool_)
    for node, nodes in functions.items():
        start, stop = candidates.offsets[node : node + 2]
        is_retained[start:stop] = ~np.isin(candidates.get_list(node), list(nodes))
    return candidates.select_members(is_retained)

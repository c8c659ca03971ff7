"""The reachability kernel on which every graphical query is built.

It is a breadth-first search over states (node, entered through an arrowhead), as in Bayes-ball
(Shachter, 1998). A rule defines the permitted steps in terms of node flags. The flags of the
visited nodes are reset afterwards, so the cost of a query is independent of the graph size.

The workspace is an int32 array with four rows:

- `FLAGS`: the flags of each node. All are zero between queries.
- `QUEUE`: the visited states, each encoded as `2 * node + entered_through_arrowhead`.
- `PREDECESSORS`: for each state, `4 * predecessor_queue_index + step_index`, or -1 for a source.
- `FLAGGED_NODES`: the nodes whose flags must be reset.

`step_index` is the bit position of a step type, so the step type is `1 << step_index`.
"""

import threading
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np

from sepset.graph.edges import (
    ANY_STEP,
    TO_CHILD,
    TO_NEIGHBOR,
    TO_PARENT,
    TO_SPOUSE,
    IndexedEdge,
    Step,
)
from sepset.runtime.arrays import Bools, Ints
from sepset.runtime.jit import int64, kernel

FLAGS, QUEUE, PREDECESSORS, FLAGGED_NODES = range(4)

# Node flags. The first two record the two states of a node in the current search.
VISITED, VISITED_BY_ARROWHEAD, TARGET, GIVEN, OPEN_COLLIDER, IN_SUBGRAPH = 1, 2, 4, 8, 16, 32

# A rule is a bit mask of step types. With OPEN_ONLY, the search follows d-connecting paths: it
# enters only IN_SUBGRAPH nodes, and passes a collider only if it is an OPEN_COLLIDER and a
# non-collider only if it is not GIVEN.
OPEN_ONLY = 16

_WORKSPACE_LOCK = threading.Lock()


@kernel
def _search_graph(
    adjacency: Ints, workspace: Ints, sources: Ints, rule: int, output_flags: int
) -> int:
    """Search from `sources` until a TARGET is reached or the queue is exhausted.

    Set `output_flags` on each visited node, and skip nodes that already have one of them.
    Return the number of states in the queue.
    """
    flags, queue, predecessors = workspace[FLAGS], workspace[QUEUE], workspace[PREDECESSORS]
    state_count, reached_target = 0, False
    for node in sources:
        if not flags[node] & VISITED and not reached_target:
            flags[node] |= VISITED | VISITED_BY_ARROWHEAD
            queue[state_count] = 2 * node
            predecessors[state_count] = -1
            state_count += 1
            reached_target = (flags[node] & TARGET) != 0
    source_count, queue_index = state_count, 0
    while queue_index < state_count and not reached_target:
        node, entered_by_arrowhead = queue[queue_index] >> 1, queue[queue_index] & 1
        for step_index in range(4):
            step_type = 1 << step_index
            if not rule & step_type:
                continue
            if rule & OPEN_ONLY and queue_index >= source_count:
                if entered_by_arrowhead and step_type & (TO_PARENT | TO_SPOUSE):
                    if not flags[node] & OPEN_COLLIDER:
                        continue
                elif flags[node] & GIVEN:
                    continue
            arrowhead_bit = 1 if rule & OPEN_ONLY and step_type & (TO_CHILD | TO_SPOUSE) else 0
            list_index = 4 * node + step_index
            for offset in range(adjacency[list_index], adjacency[list_index + 1]):
                neighbor = adjacency[offset]
                if reached_target or flags[neighbor] & (VISITED << arrowhead_bit | output_flags):
                    continue
                if flags[neighbor] & IN_SUBGRAPH or not rule & OPEN_ONLY:
                    flags[neighbor] |= VISITED << arrowhead_bit
                    queue[state_count] = 2 * neighbor + arrowhead_bit
                    predecessors[state_count] = 4 * queue_index + step_index
                    state_count += 1
                    reached_target = (flags[neighbor] & TARGET) != 0
        queue_index += 1
    for queue_index in range(state_count):
        node = queue[queue_index] >> 1
        flags[node] = flags[node] & ~(VISITED | VISITED_BY_ARROWHEAD) | output_flags
    return state_count


@kernel
def _search_open_path(
    adjacency: Ints, workspace: Ints, nodes: Ints, source_count: int, target_count: int
) -> int:
    """Return the queue index at which a shortest open path ends, or -1 if there is none.

    `nodes` concatenates the sources, the targets and the conditioning set. Every open path lies
    in the anterior set of `nodes`, so the search is restricted to that subgraph.
    """
    flags, queue, flagged_nodes = workspace[FLAGS], workspace[QUEUE], workspace[FLAGGED_NODES]
    endpoint_count = source_count + target_count
    endpoints, given = nodes[:endpoint_count], nodes[endpoint_count:]
    anterior_rule = int64(TO_PARENT | TO_NEIGHBOR)
    flagged_count = 0
    for sources, output_flags in ((given, OPEN_COLLIDER | IN_SUBGRAPH), (endpoints, IN_SUBGRAPH)):
        state_count = _search_graph(
            adjacency, workspace, sources, anterior_rule, int64(output_flags)
        )
        for queue_index in range(state_count):
            flagged_nodes[flagged_count] = queue[queue_index] >> 1
            flagged_count += 1
    for node in given:
        flags[node] |= GIVEN
    for node in nodes[source_count:endpoint_count]:
        flags[node] |= TARGET
    open_rule = int64(ANY_STEP | OPEN_ONLY)
    last_index = _search_graph(adjacency, workspace, nodes[:source_count], open_rule, int64(0)) - 1
    reached_target = flags[queue[last_index] >> 1] & TARGET
    for index in range(flagged_count):
        flags[flagged_nodes[index]] = 0
    return last_index if reached_target else -1


@kernel
def _evaluate_queries(
    adjacency: Ints, workspace: Ints, nodes: Ints, set_sizes: Ints, separated: Bools
) -> None:
    """Fill `separated`. `nodes` concatenates all queries, and `set_sizes` has a row for each."""
    start = 0
    for query in range(len(separated)):
        x_size, y_size = set_sizes[query, 0], set_sizes[query, 1]
        end = start + x_size + y_size + set_sizes[query, 2]
        last_index = _search_open_path(adjacency, workspace, nodes[start:end], x_size, y_size)
        separated[query] = last_index < 0
        start = end


class ReachabilityIndex:
    """A graph in compressed sparse row form. Edges other than `->` and `<->` count as `--`."""

    def __init__(self, node_count: int, edges: Iterable[IndexedEdge]) -> None:
        # The step indices from source to target, and from target to source.
        step_indices = {"->": (1, 0), "<->": (2, 2)}
        values = chain.from_iterable(
            (source, target, *step_indices.get(kind, (3, 3))) for source, target, kind in edges
        )
        sources, targets, forward, backward = np.fromiter(values, np.int64).reshape(-1, 4).T
        list_indices = np.concatenate([4 * sources + forward, 4 * targets + backward])
        # One array stores the offsets of each node's four adjacency lists, followed by the lists.
        offset_count = 4 * node_count + 1
        offsets = np.cumsum(np.bincount(list_indices + 1, minlength=offset_count)) + offset_count
        neighbors = np.concatenate([targets, sources])[np.argsort(list_indices, kind="stable")]
        self._adjacency = np.concatenate([offsets, neighbors]).astype(np.int32)
        self._workspace = np.zeros((4, 2 * node_count), np.int32)

    def get_neighbors(self, nodes: Iterable[int], step_types: int) -> set[int]:
        """Return the nodes that one step of `step_types` reaches from `nodes`."""
        adjacency = self._adjacency
        list_indices = [
            4 * node + step_index
            for node in nodes
            for step_index in range(4)
            if step_types >> step_index & 1
        ]
        return {
            neighbor
            for index in list_indices
            for neighbor in adjacency[adjacency[index] : adjacency[index + 1]].tolist()
        }

    def find_reachable(
        self, sources: Iterable[int], step_types: int, excluded: Iterable[int] = ()
    ) -> set[int]:
        """Return `sources` and the nodes that `step_types` reach without entering `excluded`."""
        source_set = set(sources)
        with _WORKSPACE_LOCK:
            nodes_by_flag: dict[int, Collection[int]] = {VISITED: set(excluded) - source_set}
            return self._get_visited_nodes(self._run_search(source_set, step_types, nodes_by_flag))

    def find_d_connected(
        self,
        sources: Iterable[int],
        subgraph: Collection[int],
        open_colliders: Collection[int],
        given: Collection[int],
    ) -> set[int]:
        """Return the endpoints of the open paths from `sources` within `subgraph`.

        A path is open if all its colliders are in `open_colliders` and none of its non-colliders
        is in `given`.
        """
        nodes_by_flag = {IN_SUBGRAPH: subgraph, OPEN_COLLIDER: open_colliders, GIVEN: given}
        with _WORKSPACE_LOCK:
            state_count = self._run_search(sources, ANY_STEP | OPEN_ONLY, nodes_by_flag)
            return self._get_visited_nodes(state_count)

    def find_shortest_path(
        self,
        sources: Iterable[int],
        targets: Collection[int],
        step_types: int,
        excluded: Collection[int] = (),
    ) -> list[int] | None:
        """Return a shortest path of `step_types` that does not enter `excluded`, or None."""
        nodes_by_flag = {VISITED: excluded, TARGET: targets}
        with _WORKSPACE_LOCK:
            last_index = self._run_search(sources, step_types, nodes_by_flag) - 1
            if last_index < 0 or int(self._workspace[QUEUE, last_index]) >> 1 not in targets:
                return None
            return [node for node, _ in self._reconstruct_path(last_index)]

    def is_separated(self, x: Sequence[int], y: Sequence[int], given: Iterable[int]) -> bool:
        """Return whether `given` blocks every path between `x` and `y`."""
        nodes = np.array([*x, *y, *given], np.int32)
        with _WORKSPACE_LOCK:
            return _search_open_path(self._adjacency, self._workspace, nodes, len(x), len(y)) < 0

    def are_separated(self, queries: Sequence[Sequence[Sequence[int]]]) -> list[bool]:
        """Evaluate `is_separated` for each query (x, y, given) in one kernel call."""
        node_sets = list(chain.from_iterable(queries))
        nodes = np.fromiter(chain.from_iterable(node_sets), np.int32)
        set_sizes = np.fromiter(map(len, node_sets), np.int64).reshape(-1, 3)
        separated = np.empty(len(queries), np.bool_)
        with _WORKSPACE_LOCK:
            _evaluate_queries(self._adjacency, self._workspace, nodes, set_sizes, separated)
        return list(separated.tolist())

    def find_open_path(
        self, x: Sequence[int], y: Sequence[int], given: Iterable[int]
    ) -> list[Step] | None:
        """Return a shortest path from `x` to `y` that `given` does not block, or None."""
        nodes = np.array([*x, *y, *given], np.int32)
        with _WORKSPACE_LOCK:
            last_index = _search_open_path(self._adjacency, self._workspace, nodes, len(x), len(y))
            return self._reconstruct_path(last_index) if last_index >= 0 else None

    def _run_search(
        self, sources: Iterable[int], rule: int, nodes_by_flag: dict[int, Collection[int]]
    ) -> int:
        """Set the flags, run `_search_graph`, reset the flags, and return the state count."""
        arrays = {flag: np.fromiter(nodes, np.int32) for flag, nodes in nodes_by_flag.items()}
        try:
            for flag, nodes in arrays.items():
                self._workspace[FLAGS, nodes] |= flag
            source_array = np.fromiter(sources, np.int32)
            return _search_graph(self._adjacency, self._workspace, source_array, rule, 0)
        finally:
            for nodes in arrays.values():
                self._workspace[FLAGS, nodes] = 0

    def _get_visited_nodes(self, state_count: int) -> set[int]:
        return set((self._workspace[QUEUE, :state_count] >> 1).tolist())

    def _reconstruct_path(self, queue_index: int) -> list[Step]:
        steps = []
        while queue_index >= 0:
            predecessor = self._workspace.item(PREDECESSORS, queue_index)
            steps.append((self._workspace.item(QUEUE, queue_index) >> 1, 1 << (predecessor & 3)))
            queue_index = predecessor >> 2
        return steps[::-1]

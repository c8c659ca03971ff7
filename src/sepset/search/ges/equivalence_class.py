"""A Markov equivalence class, stored as one of its DAGs and updated locally."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import TypeAlias

from sepset.graph.equivalence import find_extension
from sepset.graph.pdag import Pdag

ParentSet: TypeAlias = frozenset[int]


class EquivalenceClass:
    """A DAG whose edges all satisfy `allows_edge`, with each labeled compelled or reversible."""

    def __init__(
        self, parent_sets: Iterable[ParentSet], allows_edge: Callable[[int, int], bool]
    ) -> None:
        initial_parents = dict(enumerate(parent_sets))
        self.allows_edge = allows_edge
        self.parents: list[ParentSet] = [frozenset()] * len(initial_parents)
        self.children: list[set[int]] = [set() for _ in initial_parents]
        self.compelled_parents = list(self.parents)
        """The parents in the CPDAG."""
        self.undirected: list[set[int]] = [set() for _ in initial_parents]
        """The neighbors by an undirected edge of the CPDAG."""
        self._successors: list[set[int]] = [set() for _ in initial_parents]
        """The children in the CPDAG, and the undirected neighbors that may be children."""
        self.replace_parents(initial_parents)

    def is_adjacent(self, a: int, b: int) -> bool:
        """Return whether an edge joins `a` and `b`."""
        return a in self.parents[b] or b in self.parents[a]

    def is_possible_parent_set(self, node: int, parents: ParentSet) -> bool:
        """Return whether `parents` are the compelled parents and some undirected neighbors."""
        return parents - self.undirected[node] == self.compelled_parents[node]

    def select_member(self, parent_sets: Mapping[int, ParentSet]) -> bool:
        """Switch to a DAG of the class with the possible `parent_sets`. Return False if none is."""
        return all(
            self.parents[node] == parents or self._reorient_component(node, parent_sets)
            for node, parents in parent_sets.items()
        )

    def has_semi_directed_path(self, start: int, ends: Set[int], blocked_nodes: Set[int]) -> bool:
        """Return whether a semi-directed path from `start` to `ends` avoids `blocked_nodes`."""
        visited, frontier = {start, *blocked_nodes}, self._successors[start] - blocked_nodes
        while frontier and frontier.isdisjoint(ends):
            visited |= frontier
            frontier = set().union(*map(self._successors.__getitem__, frontier)) - visited
        return bool(frontier)

    def replace_parents(self, parent_sets: Mapping[int, ParentSet]) -> set[int]:
        """Move to the class of the DAG with `parent_sets`. Return the nodes whose edges changed."""
        changed_nodes = set(parent_sets)
        for node, parents in parent_sets.items():
            for parent in self.parents[node] ^ parents:
                changed_nodes.add(parent)
                self.undirected[node].discard(parent)
                self.undirected[parent].discard(node)
            self._set_parents(node, parents)
        pending = set(parent_sets).union(*(self.children[node] for node in parent_sets))
        while pending:
            node = pending.pop()
            compelled_parents = self._find_compelled_parents(node)
            if compelled_parents != self.compelled_parents[node]:
                changed_nodes |= {node, *(compelled_parents ^ self.compelled_parents[node])}
                self.compelled_parents[node] = compelled_parents
                pending |= self.children[node]
            for parent in self.parents[node]:
                update = set.discard if parent in compelled_parents else set.add
                update(self.undirected[node], parent)
                update(self.undirected[parent], node)
        for node in changed_nodes:
            neighbors = (other for other in self.undirected[node] if self.allows_edge(node, other))
            self._successors[node] = self.children[node].union(neighbors)
        return changed_nodes

    def _set_parents(self, node: int, parents: ParentSet) -> None:
        for parent in self.parents[node] - parents:
            self.children[parent].remove(node)
        for parent in parents:
            self.children[parent].add(node)
        self.parents[node] = parents

    def _find_compelled_parents(self, node: int) -> ParentSet:
        """Apply the labeling of Chickering (1995), in a form that needs no topological order.

        An edge into `node` is reversible only if one parent is a child of all the others, and all
        compelled parents of that parent are parents of `node`. They are then its compelled parents.
        """
        parents = self.parents[node]
        for parent in parents:
            if len(parents - self.parents[parent]) == 1:
                inherited = self.compelled_parents[parent]
                return inherited if inherited <= parents else parents
        return parents

    def _reorient_component(self, start: int, parent_sets: Mapping[int, ParentSet]) -> bool:
        """Orient the chain component of `start` without a v-structure, to have `parent_sets`."""
        nodes, indices = [start], {start: 0}
        for node in nodes:
            for neighbor in sorted(self.undirected[node].difference(indices)):
                indices[neighbor] = len(nodes)
                nodes.append(neighbor)
        arcs = {
            (indices[a], indices[b])
            for a in nodes
            for b in self.undirected[a]
            if self.allows_edge(a, b)
            and (b not in parent_sets or a in parent_sets[b])
            and (a not in parent_sets or b not in parent_sets[a])
        }
        component = Pdag(len(nodes), [(a, b, "--" if (b, a) in arcs else "->") for a, b in arcs])
        if any(len(component.adjacent[indices[a]]) < len(self.undirected[a]) for a in nodes):
            return False
        if any(component.is_in_v_structure(a, b) for a, b in arcs if (b, a) not in arcs):
            return False
        if (dag := find_extension(component)) is None:
            return False
        for node, parents in zip(nodes, dag.parents, strict=True):
            reversible_parents = (nodes[parent] for parent in parents)
            self._set_parents(node, self.compelled_parents[node].union(reversible_parents))
        return True

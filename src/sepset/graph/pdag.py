"""The mutable partially directed graph on which orientation algorithms operate."""

from collections.abc import Iterable, Iterator

from sepset.graph.edges import IndexedEdge


class Pdag:
    """Directed and undirected edges between node indices, stored as adjacency sets."""

    def __init__(self, node_count: int, edges: Iterable[IndexedEdge] = ()) -> None:
        self.node_count = node_count
        self.parents: list[set[int]] = [set() for _ in range(node_count)]
        self.children: list[set[int]] = [set() for _ in range(node_count)]
        self.undirected: list[set[int]] = [set() for _ in range(node_count)]
        for source, target, kind in edges:
            if kind == "->":
                self.children[source].add(target)
                self.parents[target].add(source)
            else:
                self.undirected[source].add(target)
                self.undirected[target].add(source)
        self.adjacent = [
            parents.union(children, undirected)
            for parents, children, undirected in zip(
                self.parents, self.children, self.undirected, strict=True
            )
        ]

    def copy(self) -> "Pdag":
        """Return a deep copy."""
        graph = Pdag(0)
        graph.node_count = self.node_count
        graph.parents, graph.children, graph.undirected, graph.adjacent = (
            list(map(set.copy, sets))
            for sets in (self.parents, self.children, self.undirected, self.adjacent)
        )
        return graph

    def orient(self, source: int, target: int) -> None:
        """Replace `source -- target` with `source -> target`."""
        self.undirected[source].remove(target)
        self.undirected[target].remove(source)
        self.children[source].add(target)
        self.parents[target].add(source)

    def iter_edges(self) -> Iterator[IndexedEdge]:
        """Yield each edge once."""
        for node in range(self.node_count):
            for child in self.children[node]:
                yield node, child, "->"
            for neighbor in self.undirected[node]:
                if node < neighbor:
                    yield node, neighbor, "--"

    def is_in_v_structure(self, source: int, target: int) -> bool:
        """Return whether `target` has another parent that is nonadjacent to `source`."""
        return len(self.parents[target] - self.adjacent[source]) > (source in self.parents[target])

    def find_chain_components(self) -> list[list[int]]:
        """Return the connected components, of two or more nodes, of the undirected edges."""
        components: list[list[int]] = []
        visited: set[int] = set()
        for start, neighbors in enumerate(self.undirected):
            if neighbors and start not in visited:
                visited.add(start)
                component = [start]
                for node in component:
                    component += sorted(self.undirected[node] - visited)
                    visited |= self.undirected[node]
                components.append(component)
        return components

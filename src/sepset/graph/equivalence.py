"""Markov equivalence classes: conversion between DAGs and CPDAGs.

A consistent extension of a PDAG is a DAG with the same skeleton, directed edges and v-structures.
"""

from collections.abc import Iterator

from sepset.graph import meek
from sepset.graph.pdag import Pdag


def compute_cpdag(dag: Pdag) -> Pdag:
    """Return the CPDAG of `dag`: its compelled edges are directed, and the others undirected."""
    pattern = Pdag(
        dag.node_count,
        ((a, b, "->" if dag.is_in_v_structure(a, b) else "--") for a, b, _ in dag.iter_edges()),
    )
    meek.apply_rules(pattern)
    return pattern


def find_extension(graph: Pdag) -> Pdag | None:
    """Return a consistent extension of `graph`, or None if it has none.

    The algorithm of Dor and Tarsi (1992) repeatedly removes a node that can be a sink.
    """
    dag = graph.copy()
    remaining_adjacent = list(map(set.copy, graph.adjacent))
    out_degrees = [len(children) for children in graph.children]
    removed_nodes: set[int] = set()
    candidates = list(range(graph.node_count))
    while candidates:
        node = candidates.pop()
        if node in removed_nodes or out_degrees[node]:
            continue
        adjacent = remaining_adjacent[node]
        # A new parent must be adjacent to all other nodes in `adjacent`, or it adds a v-structure.
        if dag.undirected[node] and any(
            len(adjacent & remaining_adjacent[neighbor]) < len(adjacent) - 1
            for neighbor in dag.undirected[node]
        ):
            continue
        for parent in dag.parents[node]:
            out_degrees[parent] -= 1
        for neighbor in list(dag.undirected[node]):
            dag.orient(neighbor, node)
        for neighbor in adjacent:
            remaining_adjacent[neighbor].remove(node)
        removed_nodes.add(node)
        candidates.extend(sorted(adjacent))
    return dag if len(removed_nodes) == graph.node_count else None


def iter_extensions(graph: Pdag) -> Iterator[Pdag]:
    """Yield every consistent extension of `graph`, which must have one and is modified.

    After Meek's rules, both orientations of each undirected edge extend to a DAG, so every
    branch of the depth-first search yields one.
    """
    meek.apply_rules(graph)
    stack: list[tuple[Pdag, int, int]] = []
    while True:
        if undirected_edge := find_undirected_edge(graph):
            a, b = undirected_edge
            stack += [(graph, b, a), (graph, a, b)]
        else:
            yield graph
        if not stack:
            return
        closed_graph, source, target = stack.pop()
        graph = meek.orient_and_propagate(closed_graph, source, target)


def is_cpdag(graph: Pdag) -> bool:
    """Return whether `graph` is the CPDAG of some DAG."""
    dag = find_extension(graph)
    return dag is not None and compute_cpdag(dag).parents == graph.parents


def find_undirected_edge(graph: Pdag) -> tuple[int, int] | None:
    """Return the undirected edge with the lowest node indices, or None if there is none."""
    for node, neighbors in enumerate(graph.undirected):
        if neighbors:
            return node, min(neighbors)
    return None

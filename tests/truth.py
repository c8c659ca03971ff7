"""Brute-force reference implementations, and the random graphs on which to compare with them."""

from functools import cache
from itertools import chain, combinations, product

import networkx as nx
import numpy as np

from sepset import Graph


def iter_subsets(items):
    items = list(items)
    return chain.from_iterable(combinations(items, set_size) for set_size in range(len(items) + 1))


@cache
def list_all_dags(node_count):
    """Return every labelled DAG on `node_count` nodes, for `node_count` up to 5."""
    nodes = "abcde"[:node_count]
    edge_choices = [(None, (a, b), (b, a)) for a, b in combinations(nodes, 2)]
    dags = []
    for choice in product(*edge_choices):
        edges = [edge for edge in choice if edge is not None]
        if nx.is_directed_acyclic_graph(nx.DiGraph(edges)):
            dags.append(Graph.from_edges(edges, nodes=list(nodes)))
    return dags


def make_random_dag(rng, node_count, edge_probability):
    names = [f"v{index}" for index in range(node_count)]
    order = rng.permutation(names).tolist()
    edges = [pair for pair in combinations(order, 2) if rng.random() < edge_probability]
    return Graph.from_edges(edges, nodes=names)


def make_random_admg(rng, node_count, edge_probability, bidirected_probability):
    dag = make_random_dag(rng, node_count, edge_probability)
    bidirected_edges = [
        (a, b, "<->")
        for a, b in combinations(dag.nodes, 2)
        if rng.random() < bidirected_probability
    ]
    return Graph.from_edges([*dag.edges, *bidirected_edges], nodes=dag.nodes)


def make_linear_model(rng, graph):
    """Sample a linear SEM on `graph`. Return its covariance, weight matrix and node indices."""
    dag = build_canonical_dag(graph)
    node_count = len(dag)
    node_indices = {node: index for index, node in enumerate(dag)}
    weights = np.zeros((node_count, node_count))
    for parent, child in dag.edges:
        weight = rng.choice([-1, 1]) * np.exp(rng.uniform(-1.5, 1))
        weights[node_indices[parent], node_indices[child]] = weight
    total_effects = np.linalg.inv(np.eye(node_count) - weights)
    noise_covariance = np.diag(np.exp(rng.uniform(-2, 2, node_count)))
    return total_effects.T @ noise_covariance @ total_effects, weights, node_indices


def build_digraph(graph):
    """Return the networkx graph of the nodes and the directed edges of `graph`."""
    digraph = nx.DiGraph([edge[:2] for edge in graph.edges if edge.kind == "->"])
    digraph.add_nodes_from(graph.nodes)
    return digraph


def build_canonical_dag(graph):
    """Return the networkx DAG that replaces each `<->` of `graph` with a latent common cause."""
    dag = build_digraph(graph)
    for a, b, kind in graph.edges:
        if kind == "<->":
            latent_node = a, b
            dag.add_edges_from([(latent_node, a), (latent_node, b)])
    return dag


def get_skeleton(graph):
    return frozenset(frozenset(edge[:2]) for edge in graph.edges)


def find_v_structures(directed_edges, skeleton):
    """Return each v-structure as (set of the two parents, collider)."""
    return {
        (frozenset((parent, other_parent)), child)
        for (parent, child), (other_parent, other_child) in combinations(directed_edges, 2)
        if child == other_child and frozenset((parent, other_parent)) not in skeleton
    }


def find_equivalent_dags(dag):
    """Return the edge set of each Markov equivalent DAG, by Chickering's covered edge reversals."""
    initial_edges = frozenset(edge[:2] for edge in dag.edges)
    visited, queue = {initial_edges}, [initial_edges]
    for edges in queue:
        parents = {node: {a for a, b in edges if b == node} for node in dag.nodes}
        for a, b in edges:
            is_covered = parents[b] == parents[a] | {a}
            if not is_covered:
                continue
            edges_after_reversal = edges - {(a, b)} | {(b, a)}
            if edges_after_reversal not in visited:
                visited.add(edges_after_reversal)
                queue.append(edges_after_reversal)
    return visited


def merge_dags(edge_sets, nodes):
    """Return the PDAG in which an edge is directed only if all of `edge_sets` contain it."""
    compelled_edges = frozenset.intersection(*edge_sets)
    edges = [
        (a, b, "->" if (a, b) in compelled_edges else "--") for a, b in frozenset.union(*edge_sets)
    ]
    return Graph.from_edges(edges, nodes=nodes)


def compute_cpdag(dag):
    return merge_dags(find_equivalent_dags(dag), dag.nodes)


def iter_consistent_extensions(graph):
    """Yield the edge set of each acyclic orientation of `graph` that adds no v-structure."""
    directed_edges = [edge[:2] for edge in graph.edges if edge.kind == "->"]
    edge_choices = [((a, b), (b, a)) for a, b, kind in graph.edges if kind == "--"]
    skeleton = get_skeleton(graph)
    v_structures = find_v_structures(directed_edges, skeleton)
    for oriented_edges in product(*edge_choices):
        edges = [*directed_edges, *oriented_edges]
        has_same_v_structures = find_v_structures(edges, skeleton) == v_structures
        if has_same_v_structures and nx.is_directed_acyclic_graph(nx.DiGraph(edges)):
            yield frozenset(edges)


def is_cpdag(graph):
    edges = next(iter_consistent_extensions(graph), None)
    return edges is not None and compute_cpdag(Graph.from_edges(edges, nodes=graph.nodes)) == graph


def is_open_path(dag, path, given):
    """Return whether `path` is d-connecting given `given`, directly from the definition."""
    for predecessor, node, successor in zip(path, path[1:], path[2:], strict=False):
        is_collider = dag.has_edge(predecessor, node) and dag.has_edge(successor, node)
        if is_collider:
            if ({node} | nx.descendants(dag, node)).isdisjoint(given):
                return False
        elif node in given:
            return False
    return True


def is_d_separated(dag, x, y, given):
    """Return whether `given` d-separates `x` and `y`, by enumerating all simple paths."""
    paths = nx.all_simple_paths(dag.to_undirected(as_view=True), x, y)
    return not any(is_open_path(dag, path, given) for path in paths)


def compute_partial_correlation(data, x, y, given):
    """Return the correlation of the OLS residuals of columns `x` and `y` on columns `given`."""
    design = np.column_stack([np.ones(len(data)), data[:, list(given)]])
    responses = data[:, [x, y]]
    residuals = responses - design @ np.linalg.lstsq(design, responses)[0]
    return np.corrcoef(residuals.T)[0, 1]

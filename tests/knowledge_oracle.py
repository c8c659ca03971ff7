"""A plain implementation of what prior knowledge allows, and a generator of true knowledge."""

from itertools import permutations

import networkx as nx
import numpy as np

from sepset import Knowledge
from tests import truth


def allows_arrow(knowledge, source, target):
    tiers = {name: index for index, names in enumerate(knowledge.tiers) for name in names}
    violates_tiers = source in tiers and target in tiers and tiers[source] > tiers[target]
    is_forbidden = (source, target) in knowledge.forbidden or (target, source) in knowledge.required
    return not (violates_tiers or is_forbidden or target in knowledge.roots)


def draw_true_knowledge(dag, rng):
    graph, arrows = truth.build_digraph(dag), {edge[:2] for edge in dag.edges}
    order = [node for node in nx.topological_sort(graph) if rng.random() < 0.5]
    absent_arrows = [pair for pair in permutations(dag.nodes, 2) if pair not in arrows]
    return Knowledge(
        tiers=[tier.tolist() for tier in np.array_split(order, rng.integers(1, 4))],
        roots=[node for node in dag.nodes if not graph.in_degree(node) and rng.random() < 0.2],
        forbidden=[pair for pair in absent_arrows if rng.random() < 0.15],
        required=[pair for pair in sorted(arrows) if rng.random() < 0.1],
    )

"""CPDAGs, consistent extensions and Meek's rules, compared with exhaustive enumeration."""

from itertools import combinations, islice, product

import numpy as np
import pytest

from sepset import Graph, InputError
from sepset.graph import meek
from tests import truth


def get_arcs(dag):
    return frozenset((source, target) for source, target, _ in dag.edges)


def test_cpdag_directs_exactly_the_compelled_edges():
    rng = np.random.default_rng(0)
    random_dags = [truth.make_random_dag(rng, 8, 0.35) for _ in range(200)]
    for dag in [*truth.list_all_dags(4), *random_dags]:
        cpdag = dag.cpdag()
        assert cpdag == truth.compute_cpdag(dag)
        assert get_arcs(cpdag.dag()) in truth.find_equivalent_dags(dag)


def test_extensions_and_kind_match_enumeration_on_all_four_node_pdags():
    pairs = list(combinations("abcd", 2))
    for kinds in product([None, "->", "<-", "--"], repeat=len(pairs)):
        edges = [(*pair, kind) for pair, kind in zip(pairs, kinds, strict=True) if kind]
        graph = Graph.from_edges(edges, nodes=["a", "b", "c", "d"])
        expected_extensions = set(truth.iter_consistent_extensions(graph))
        if not expected_extensions:
            with pytest.raises(InputError, match=r"No DAG|cycle"):
                graph.dag()
            continue
        assert get_arcs(graph.dag()) in expected_extensions
        extensions = [get_arcs(dag) for dag in graph.dags()]
        assert set(extensions) == expected_extensions
        assert len(extensions) == len(expected_extensions)
        if "--" in kinds:
            assert (graph.kind == "cpdag") == truth.is_cpdag(graph)


def test_dags_enumerates_lazily():
    clique = Graph.from_edges([(a, b, "--") for a, b in combinations(range(20), 2)])
    assert len(set(islice(clique.dags(), 3))) == 3


def test_chain_is_not_markov_equivalent_to_v_structure():
    assert not Graph.parse("a -> b -> c").markov_equivalent(Graph.parse("a -> b <- c"))


@pytest.mark.parametrize(
    ("rule", "pattern"),
    [
        (1, "c -> a"),
        (2, "a -> c -> b"),
        (3, "a -- c -> b; a -- d -> b"),
        (4, "a -- c -> d -> b; a -- d"),
    ],
)
def test_meek_rule_matches_its_pattern_in_one_direction(rule, pattern):
    pdag = Graph.parse(f"a -- b; {pattern}").to_pdag()
    assert meek.find_applicable_rule(pdag, 0, 1).rule == rule
    assert meek.find_applicable_rule(pdag, 1, 0) is None


def test_meek_rules_are_complete_with_background_knowledge():
    rng = np.random.default_rng(1)
    for _ in range(300):
        dag = truth.make_random_dag(rng, 6, 0.6)
        required_arcs = {edge[:2] for edge in dag.edges if rng.random() < 0.25}
        pdag = dag.cpdag().to_pdag()
        for source, target in map(dag.get_indices, required_arcs):
            if target in pdag.undirected[source]:
                pdag.orient(source, target)
                meek.apply_rules(pdag, changed_nodes=(source, target))
        edges = [(dag.nodes[a], dag.nodes[b], kind) for a, b, kind in pdag.iter_edges()]
        consistent_dags = [
            arcs for arcs in truth.find_equivalent_dags(dag) if required_arcs <= arcs
        ]
        expected = truth.merge_dags(consistent_dags, dag.nodes)
        assert Graph.from_edges(edges, nodes=dag.nodes) == expected

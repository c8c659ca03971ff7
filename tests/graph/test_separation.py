"""d-separation queries, compared with path enumeration and with networkx."""

from itertools import combinations, islice, pairwise

import networkx as nx
import numpy as np
import pytest

from sepset import Graph, InputError
from tests import truth

FIVE_NODE_DAG = Graph.parse("X2 -> X1; X3 -> X1; X4 -> X3; X4 -> X5; X1 -> X5")
COLLIDER_DAG = Graph.parse("battery -> no_start <- fuel; no_start -> late")


def iter_queries(graph):
    for x, y in combinations(graph.nodes, 2):
        for given in truth.iter_subsets(set(graph.nodes) - {x, y}):
            yield x, y, given


def expand_path(path):
    """Return the nodes of `path` in the canonical DAG, where each `<->` is a latent node."""
    nodes = [path[0]]
    for edge, (start, end) in zip(path.edges, pairwise(path), strict=True):
        assert {start, end} == {edge.source, edge.target}
        if edge.kind == "<->":
            nodes.append((edge.source, edge.target))
        nodes.append(end)
    return nodes


def sample_query(rng, graph, x_size, y_size, given_size):
    nodes = iter(rng.permutation(graph.nodes).tolist())
    return tuple(set(islice(nodes, set_size)) for set_size in (x_size, y_size, given_size))


@pytest.mark.parametrize(
    ("x", "y", "given", "expected"),
    [
        ("X2", "X5", ["X1", "X4"], True),
        ("X4", "X1", "X3", True),
        ("X4", "X2", (), True),
        ("X4", "X1", {"X3", "X5"}, False),
    ],
)
def test_d_separated_on_five_node_dag(x, y, given, expected):
    assert FIVE_NODE_DAG.d_separated(x, y, given=given) == expected


def test_open_path_passes_through_conditioned_collider():
    assert str(FIVE_NODE_DAG.open_path("X4", "X1", given=["X3", "X5"])) == "X4 -> X5 <- X1"


def test_conditioning_on_collider_or_its_descendant_opens_path():
    queries = [("battery", "fuel", given) for given in ([], "no_start", "late")]
    assert COLLIDER_DAG.d_separated_many(queries) == [True, False, False]


def test_open_path_reports_conditioned_descendant():
    path = COLLIDER_DAG.open_path("battery", "fuel", "late")
    assert path.reasons == {"no_start": "collider, and its descendant late is given"}


def test_d_separation_matches_path_enumeration_on_small_graphs():
    rng = np.random.default_rng(0)
    admgs = [truth.make_random_admg(rng, 5, 0.35, 0.2) for _ in range(100)]
    for graph in truth.list_all_dags(4) + admgs:
        dag = truth.build_canonical_dag(graph)
        for x, y, given in iter_queries(graph):
            expected = truth.is_d_separated(dag, x, y, given)
            assert graph.d_separated(x, y, given) == expected
            path = graph.open_path(x, y, given)
            assert (path is None) == expected
            if path:
                assert path[0] == x
                assert path[-1] == y
                assert len(set(path)) == len(path)
                assert set(path.edges) <= set(graph.edges)
                assert truth.is_open_path(dag, expand_path(path), given)


def test_d_separated_many_matches_networkx_on_100_000_queries():
    rng = np.random.default_rng(1)
    all_results = []
    for _ in range(100):
        graph = truth.make_random_admg(rng, 12, rng.uniform(0.05, 0.25), rng.choice([0, 0.04]))
        dag = truth.build_canonical_dag(graph)
        set_sizes = rng.integers([1, 1, 0], [3, 3, 6], (1000, 3)).tolist()
        queries = [sample_query(rng, graph, *query_sizes) for query_sizes in set_sizes]
        expected = [nx.is_d_separator(dag, x, y, given) for x, y, given in queries]
        assert graph.d_separated_many(queries) == expected
        all_results += expected
    assert 0.2 < np.mean(all_results) < 0.8


def test_cpdag_has_same_d_separations_as_its_dags():
    rng = np.random.default_rng(2)
    for _ in range(30):
        dag = truth.make_random_dag(rng, 6, 0.4)
        cpdag = dag.cpdag()
        queries = list(iter_queries(dag))
        assert cpdag.d_separated_many(queries) == dag.d_separated_many(queries)
        assert all(member.markov_equivalent(dag) for member in cpdag.dags())


def test_open_path_in_cpdag_keeps_undirected_edges():
    assert str(Graph.parse("a -- b -- c").open_path("a", "c")) == "a -- b -- c"


def test_explain_lists_every_blocked_path_with_its_blockers():
    rng = np.random.default_rng(3)
    for _ in range(60):
        graph = truth.make_random_admg(rng, 6, 0.35, 0.1)
        dag = truth.build_canonical_dag(graph)
        separated_queries = (query for query in iter_queries(graph) if graph.d_separated(*query))
        for x, y, given in islice(separated_queries, 0, 40, 5):
            separation = graph.explain(x, y, given, limit=1000)
            assert separation.complete
            paths = [expand_path(path) for path in separation.paths]
            expected_paths = nx.all_simple_paths(dag.to_undirected(), x, y)
            assert sorted(paths, key=str) == sorted(expected_paths, key=str)
            for path, nodes in zip(separation.paths, paths, strict=True):
                triples = zip(nodes, nodes[1:], nodes[2:], strict=False)
                assert path.blockers == tuple(
                    triple[1] for triple in triples if not truth.is_open_path(dag, triple, given)
                )
            assert graph.explain(x, y, given, limit=1).complete == (len(paths) <= 1)


def test_separator_matches_subset_enumeration():
    rng = np.random.default_rng(4)
    for _ in range(400):
        graph = truth.make_random_admg(rng, 8, 0.35, 0.06)
        x, y, optional_node, excluded_node, *other_nodes = rng.permutation(graph.nodes).tolist()
        include = {optional_node} if rng.random() < 0.5 else set()
        subsets = [
            include.union(nodes) for nodes in truth.iter_subsets([*other_nodes, optional_node])
        ]
        separators = [nodes for nodes in subsets if graph.d_separated(x, y, nodes)]
        minimal = graph.separator(x, y, kind="minimal", include=include, exclude=excluded_node)
        smallest = graph.separator(x, y, kind="smallest", include=include, exclude=excluded_node)
        if separators:
            assert minimal in separators
            assert smallest in separators
            assert not any(nodes < minimal for nodes in separators)
            assert len(smallest) == min(map(len, separators))
        else:
            assert minimal is None
            assert smallest is None


def test_separator_distinguishes_none_from_empty_set():
    assert Graph.parse("A -> B").separator("A", "B") is None
    assert Graph.parse("A; B").separator("A", "B") == set()


def test_separator_repr_includes_kind():
    graph = Graph.parse("A -> X; A -> B; B -> X; C -> B; C -> Y")
    assert repr(graph.separator("X", "Y", exclude="C")) == "{A, B} (minimal)"
    assert repr(graph.separator("X", "Y", kind="smallest")) == "{C} (smallest)"


@pytest.fixture(scope="module")
def graphs_with_latent_node():
    rng = np.random.default_rng(5)
    admgs = [truth.make_random_admg(rng, 7, 0.3, 0.08) for _ in range(60)]
    return [Graph.from_edges(admg.edges, nodes=admg.nodes, latent="v6") for admg in admgs]


def test_markov_blanket_matches_networkx(graphs_with_latent_node):
    for graph in graphs_with_latent_node:
        dag = truth.build_canonical_dag(graph)
        candidates = set(graph.nodes) - graph.latent - {"v0"}
        expected = {
            node
            for node in candidates
            if not nx.is_d_separator(dag, "v0", node, candidates - {node})
        }
        assert graph.markov_blanket("v0") == expected


def test_ancestors_match_networkx(graphs_with_latent_node):
    for graph in graphs_with_latent_node:
        assert graph.ancestors("v0") == nx.ancestors(truth.build_digraph(graph), "v0")


def test_independencies_are_valid_and_cover_every_separable_pair(graphs_with_latent_node):
    for graph in graphs_with_latent_node:
        dag = truth.build_canonical_dag(graph)
        observed_nodes = set(graph.nodes) - graph.latent
        independencies = list(graph.independencies())
        assert all(nx.is_d_separator(dag, x, y, set(given)) for x, y, given in independencies)
        separable_pairs = {
            (x, y)
            for x, y in combinations(sorted(observed_nodes), 2)
            if any(
                graph.d_separated(x, y, given)
                for given in truth.iter_subsets(observed_nodes - {x, y})
            )
        }
        assert {(x, y) for x, y, _ in independencies} == separable_pairs


def test_d_separated_handles_chain_of_one_million_nodes():
    last_node = 999_999
    chain = Graph.from_edges(pairwise(range(last_node + 1)))
    assert not chain.d_separated(0, last_node)
    assert chain.d_separated(0, last_node, given=[500_000])


@pytest.mark.parametrize(
    ("text", "query", "expected_message"),
    [
        ("age -> b", ("Age", "b"), "Did you mean 'age'"),
        ("a -> b", ("a", "b", "a"), "must not overlap"),
        ("a -> b", ([], "b"), "at least one node"),
        ("a -> b -> c -> a; d", ("a", "d"), "a -> b -> c -> a"),
        ("a -- b -- c -- d -- a", ("a", "c"), "No DAG fits"),
    ],
)
def test_d_separated_raises_on_invalid_query(text, query, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Graph.parse(text).d_separated(*query)

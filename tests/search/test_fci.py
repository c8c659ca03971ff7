"""FCI and RFCI, compared with oracles and with an enumeration of the equivalent MAGs."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest

from sepset import Graph, Knowledge, check, compare, discover, effect, fci, pc, rfci, simulate
from sepset.graph import zhang
from sepset.graph.edges import MARKS, PAG_MEANINGS, get_mark, make_edge_from_marks
from sepset.graph.graph_kinds import find_kind_violation
from tests import truth

# From Spirtes, Glymour and Scheines: no subset of the neighbors of a or e separates a and e.
POSSIBLE_DSEP_DAG = Graph.parse(
    "t1 -> {a b}; t2 -> {d e}; f -> b; h -> d; c -> {b d}; b -> e; d -> a; t1 [latent]; t2 [latent]"
)


def generate_latent_dag(rng, observed_count, latent_count, density):
    """Return a random DAG. Nodes with at least two children become latent first."""
    dag = truth.make_random_dag(rng, observed_count + latent_count, density)
    nodes = sorted(dag.nodes, key=lambda node: (len(dag.children(node)) < 2, rng.random()))
    return Graph(dag.edges, nodes=dag.nodes, latent=nodes[:latent_count])


def list_observed_nodes(dag, selected):
    return [node for node in dag.nodes if node not in dag.latent and node not in selected]


def list_separation_queries(nodes, selected=()):
    return [
        (x, y, [*given, *selected])
        for x, y in combinations(nodes, 2)
        for given in truth.iter_subsets(node for node in nodes if node not in (x, y))
    ]


def compute_pag_by_enumeration(dag, selected=()):
    """Enumerate the MAGs with the separations of `dag`, and keep their invariant marks."""
    nodes = list_observed_nodes(dag, selected)
    queries = list_separation_queries(nodes, selected)
    expected = dag.d_separated_many(queries)
    separated_pairs = {
        query[:2] for query, is_separated in zip(queries, expected, strict=True) if is_separated
    }
    pairs = sorted(set(combinations(nodes, 2)) - separated_pairs)
    edge_kinds = ["->", "<-", "<->", "--"] if selected else ["->", "<-", "<->"]
    mag_queries, mags = list_separation_queries(nodes), []
    for kinds in product(edge_kinds, repeat=len(pairs)):
        mag = Graph([(*pair, kind) for pair, kind in zip(pairs, kinds, strict=True)], nodes=nodes)
        if (
            find_kind_violation(mag, "mag") is None
            and mag.with_first_valid_kind(["mag"]).d_separated_many(mag_queries) == expected
        ):
            mags.append(mag)

    def get_invariant_mark(a, b):
        marks = {get_mark(mag.edges_between(a, b)[0], a) for mag in mags}
        return marks.pop() if len(marks) == 1 else "circle"

    edges = [
        make_edge_from_marks(a, b, get_invariant_mark(a, b), get_invariant_mark(b, a))
        for a, b in pairs
    ]
    return Graph(edges, nodes=nodes)


def run_fci_with_selection(dag, selected, search=fci, selection_bias=True, **options):
    """Run FCI with an oracle that conditions on `selected`. Dummy data identify the nodes."""
    nodes = list_observed_nodes(dag, selected)
    data = dict(zip(nodes, np.random.default_rng(0).normal(size=(len(nodes), 40)), strict=True))
    nodes_by_value = {column[0]: node for node, column in data.items()}

    def query_oracle(x, y, given):
        given_nodes = [*(nodes_by_value[value] for value in given[0]), *selected]
        return float(dag.d_separated(nodes_by_value[x[0]], nodes_by_value[y[0]], given_nodes))

    return search(data, test=query_oracle, selection_bias=selection_bias, **options).graph


def iter_marks(graph):
    """Yield (node, neighbor, mark at node) for both endpoints of each edge."""
    for a, b, kind in graph.edges:
        yield a, b, MARKS[kind][0]
        yield b, a, MARKS[kind][1]


def assert_marks_match_ancestry(pag, dag):
    for node, neighbor, mark in iter_marks(pag):
        expected_mark = "tail" if node in dag.ancestors(neighbor) else "arrow"
        assert mark in ("circle", expected_mark)


def test_pag_matches_enumeration_of_equivalent_mags():
    rng, case_count = np.random.default_rng(0), 0
    while case_count < 120:
        dag = generate_latent_dag(rng, rng.integers(4, 6), 2, 0.4)
        if len(dag.mag().edges) <= 6:
            expected = compute_pag_by_enumeration(dag)
            assert dag.pag() == expected
            assert fci(None, test=dag).graph == expected
            case_count += 1


def test_pag_with_selection_bias_matches_enumeration_of_equivalent_mags():
    rng, case_count = np.random.default_rng(1), 0
    while case_count < 50:
        dag = generate_latent_dag(rng, 6, 1, 0.33)
        selected = [
            node for node in dag.nodes if len(dag.parents(node)) > 1 and node not in dag.latent
        ][:2]
        if selected and len(dag.mag(selected).edges) <= 4:
            expected = compute_pag_by_enumeration(dag, selected)
            assert dag.pag(selected) == expected
            assert run_fci_with_selection(dag, selected) == expected
            case_count += 1


def test_oracle_recovers_true_pag():
    rng = np.random.default_rng(2)
    for _ in range(2000):
        dag = generate_latent_dag(
            rng, rng.integers(5, 10), rng.integers(1, 4), rng.uniform(0.15, 0.35)
        )
        result = fci(None, test=dag)
        assert result.graph == dag.pag()
        assert result.conflicts == ()
        assert_marks_match_ancestry(result.graph, dag)


SELECTION_CYCLE = "a -> s1 <- b -> s2 <- c -> s3 <- d -> s4 <- a"
GRAPHS_BY_REQUIRED_RULE = {
    "r1": "a -> c <- b; c -> d",
    "r2": "c -> a; c -> d; a -> d; d -> e; b -> e; a <-> b; b <-> e",
    "r3": "t -> {a c b}; a -> b <- c",
    "r4": "t -> a; a <-> b; a -> c; b -> c",
    "r5": SELECTION_CYCLE,
    "r6": f"{SELECTION_CYCLE}; a -> e",
    "r7": f"{SELECTION_CYCLE}; a -> e -> f",
    "r8": "a -> b -> c; a -> c",
    "r9": "a -> b -> d; a -> c -> d",
    "r10": "a -> {m w c}; m -> b -> c; w -> t -> c; {m w} -> c; p -> b; q -> t",
}


@pytest.mark.parametrize("rule_name", GRAPHS_BY_REQUIRED_RULE)
def test_disabling_zhang_rule_changes_pag(rule_name, monkeypatch):
    dag = Graph.parse(GRAPHS_BY_REQUIRED_RULE[rule_name])
    selected = [node for node in dag.nodes if node.startswith("s")]
    knowledge = Knowledge()
    if rule_name == "r8":  # in small graphs, other rules subsume R8 unless its premises are given
        knowledge = Knowledge(required=[("a", "b"), ("b", "c")])
    options = {"knowledge": knowledge, "selection_bias": rule_name != "r8"}
    pag, mag = run_fci_with_selection(dag, selected, **options), dag.mag(selected)
    for node, neighbor, mark in iter_marks(pag):
        (mag_edge,) = mag.edges_between(node, neighbor)
        assert mark in ("circle", get_mark(mag_edge, node))

    for group in "ARROW_RULES", "SELECTION_RULES", "TAIL_RULES":
        rules = [rule for rule in getattr(zhang, group) if not rule.__name__.endswith(rule_name)]
        monkeypatch.setattr(zhang, group, rules)
    assert run_fci_with_selection(dag, selected, **options) != pag


def test_possible_dsep_removes_edge_that_pc_keeps():
    assert pc(None, test=POSSIBLE_DSEP_DAG).graph.edges_between("a", "e")
    result = fci(None, test=POSSIBLE_DSEP_DAG)
    assert result.graph == POSSIBLE_DSEP_DAG.pag()
    assert result.why("a", "e").separating_set == ("b", "c", "d")


def test_rfci_is_sound():
    rng = np.random.default_rng(3)
    for dag in [POSSIBLE_DSEP_DAG, *(generate_latent_dag(rng, 8, 3, 0.3) for _ in range(300))]:
        pag = rfci(None, test=dag).graph
        assert truth.get_skeleton(pag) >= truth.get_skeleton(dag.mag())
        assert_marks_match_ancestry(pag, dag)


def test_separations_and_adjustment_sets_of_pag_hold_in_dag():
    rng, nonzero_effect_count = np.random.default_rng(4), 0
    for _ in range(150):
        dag = generate_latent_dag(rng, 6, 2, 0.3)
        pag = dag.pag()
        queries = list_separation_queries(pag.nodes)
        assert pag.d_separated_many(queries) == dag.d_separated_many(queries)
        assert pag.markov_equivalent(dag)
        for x, y in product(pag.nodes[:2], pag.nodes[2:]):
            for given in truth.iter_subsets(set(pag.nodes) - {x, y}):
                if pag.is_adjustment_set(x, y, given):
                    assert dag.is_adjustment_set(x, y, given)
                    if y in dag.descendants(x):
                        nonzero_effect_count += 1
    assert nonzero_effect_count > 20


@pytest.fixture(scope="module")
def confounded_simulation():
    return simulate("A -> B <- L -> C <- D; L [latent]", rows=20_000, seed=0)


def test_latent_confounder_gives_bidirected_edge(confounded_simulation):
    result = fci(confounded_simulation.data)
    assert result.graph == Graph.parse("A o-> B <-> C <-o D")
    assert compare(result, confounded_simulation).shd == 0
    assert PAG_MEANINGS["<->"].format(a="B", b="C") in result.why("B", "C").direction


def test_check_and_effect_accept_pag(confounded_simulation):
    data = confounded_simulation.data
    result = fci(data)
    assert not check(data, result).rejected
    assert effect(data, result, "B", "C").estimate == 0
    assert effect(data, result, "A", "B").estimate is None


@pytest.mark.parametrize("search", [pc, discover])
def test_causally_sufficient_search_suggests_fci_only_if_confounded(search, confounded_simulation):
    notes = search(confounded_simulation.data).notes
    assert any("'B and C'" in note and "fci" in note for note in notes)
    unconfounded_notes = search(simulate("A -> B -> C <- D", seed=0).data).notes
    assert not any("fci" in note for note in unconfounded_notes)


def test_tiers_give_arrowhead_at_later_variable():
    data = simulate("A <- L -> B; L [latent]", seed=0).data
    result = fci(data, knowledge=Knowledge(tiers=["A", "B"]))
    assert result.graph == Graph.parse("A o-> B")
    assert result.why("A", "B").ground == "knowledge"


def test_inducing_path_gives_edge_in_pag():
    assert Graph.parse("X -> Z -> Y; Z <-> Y").pag().edges_between("X", "Y")


def test_fci_recovers_pag_of_pcalg_example(data_directory):
    directory = data_directory / "expected" / "pcalg"
    edges = np.loadtxt(directory / "gmL.edges.csv", str, delimiter=",", skiprows=1)
    assert fci(directory / "gmL.csv.gz").graph == Graph(edges[:, :2].tolist(), latent="1").pag()


@pytest.mark.parametrize("selection_bias", [False, True])
@pytest.mark.parametrize("search", [fci, rfci])
def test_finite_sample_pag_is_ancestral_and_invariant_to_column_order(search, selection_bias):
    for seed in range(50):
        data = simulate(variables=15, degree=4, hidden=3, rows=300, seed=seed).data
        graph = search(data, selection_bias=selection_bias).graph
        directed_subgraph = truth.build_digraph(graph)
        assert nx.is_directed_acyclic_graph(directed_subgraph)
        for node, neighbor, mark in iter_marks(graph):
            if mark == "arrow":
                assert not nx.has_path(directed_subgraph, node, neighbor)
        assert find_kind_violation(graph, "pag") is None
        reversed_data = data.select(reversed(data.columns))
        assert search(reversed_data, selection_bias=selection_bias).graph == graph

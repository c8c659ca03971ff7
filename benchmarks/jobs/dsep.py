"""d-separation with one call per query. Graph construction is not timed."""

from typing import Any

from benchmarks.jobs import Job

CIFLY_RULE_TABLE = """
EDGES --> <--
SETS X, Z
START <-- AT X
OUTPUT ...
--> | <-- | current in Z
... | ... | current not in Z
"""


def prepare_sepset(task: Any) -> Job:
    from sepset import Graph

    graph = Graph.from_edges(task["edges"], nodes=map(str, range(task["node_count"])))
    queries = [(str(x), str(y), list(map(str, given))) for x, y, given in task["queries"]]
    graph.d_separated(*queries[0])  # Untimed warm-up call.
    return Job(lambda: [graph.d_separated(x, y, given) for x, y, given in queries], list)


def prepare_ciflypy(task: Any) -> Job:
    from ciflypy import Graph, Ruletable, reach

    rules = Ruletable(CIFLY_RULE_TABLE, table_as_string=True)
    graph = Graph({"-->": [tuple(edge) for edge in task["edges"]]}, rules)
    queries = task["queries"]
    return Job(
        lambda: [y not in reach(graph, {"X": x, "Z": given}, rules) for x, y, given in queries],
        list,
    )


def prepare_networkx(task: Any) -> Job:
    import networkx as nx

    graph, queries = nx.DiGraph(task["edges"]), task["queries"]
    return Job(
        lambda: [nx.is_d_separator(graph, x, y, set(given)) for x, y, given in queries], list
    )

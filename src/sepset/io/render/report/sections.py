"""The report's list of assumptions and its legend."""

from collections.abc import Collection, Mapping
from typing import Any

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import PAG_MEANINGS
from sepset.results.assumptions import Assumption
from sepset.results.evidence import Ground
from sepset.results.search_result import SearchResult

_CAUSAL_SUFFICIENCY = (
    "Causal sufficiency.",
    "No unmeasured variable causes two columns. If one does, they get an edge, and arrows near it "
    "can be wrong.",
)
_NO_SELECTION_BIAS = (
    "No selection bias.",
    "Whether a row is sampled does not depend on its values.",
)
_COMMON_ASSUMPTIONS = [
    ("Acyclicity.", "No column causes itself through other columns within one row."),
    ("Faithfulness.", "Effects along different paths do not cancel. Weak effects are missed."),
]
_INDEPENDENT_ROWS = ("Independent rows.", "The rows are independent samples from one distribution.")
_STATIONARITY = (
    "Stationarity.",
    "The same mechanisms act at all times and in all units, and within the largest lag.",
)
_MODEL_ASSUMPTIONS = {
    Assumption.LINEARITY: (
        "Linearity.",
        "Each column is a weighted sum of its causes, plus noise.",
    ),
    Assumption.ADDITIVITY: ("Additivity.", "Causes that act only by interaction can be missed."),
}
_GROUND_ASSUMPTIONS = {
    "noise": (
        "Additive noise.",
        "An arrow from the noise assumes that its target is a function of its causes plus "
        "independent noise.",
    ),
    "knowledge": ("Correct prior knowledge.", "The search never contradicts it."),
}
_EDGE_MEANINGS = {
    "->": "a is a direct cause of b.",
    "--": "One is a direct cause of the other. The data do not determine which.",
    "<->": "An unmeasured variable causes both.",
}


def list_assumptions(
    result: SearchResult, grounds: Collection[Ground | None]
) -> list[tuple[str, str]]:
    """Return the assumptions of `result`, whose arrows have `grounds`, as (title, explanation)."""
    assumptions = [] if result.graph.kind == "pag" else [_CAUSAL_SUFFICIENCY]
    assumptions += [*_COMMON_ASSUMPTIONS, _STATIONARITY if result.max_lag else _INDEPENDENT_ROWS]
    assumptions += [_MODEL_ASSUMPTIONS[assumption] for assumption in sorted(result.assumptions)]
    assumptions += [text for ground, text in _GROUND_ASSUMPTIONS.items() if ground in grounds]
    if not result.options.get("selection_bias"):
        assumptions.append(_NO_SELECTION_BIAS)
    return assumptions


def list_edge_meanings(graph: CausalGraph) -> list[tuple[str, str]]:
    """Return (example edge, meaning) for each edge kind in `graph`."""
    kinds = {edge.kind for edge in graph.edges}
    meanings: Mapping[Any, str] = PAG_MEANINGS if graph.kind == "pag" else _EDGE_MEANINGS
    return [
        (f"a {kind} b", meaning.format(a="a", b="b"))
        for kind, meaning in meanings.items()
        if kind in kinds
    ]

"""Causal discovery: a table goes in, and a graph comes out with the evidence for each edge.

Names load on first use, so `import sepset` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sepset.runtime.fork import register_fork_handlers as _register_fork_handlers
from sepset.runtime.version import __version__ as __version__

if TYPE_CHECKING:
    from sepset.analysis.check import Check as Check
    from sepset.analysis.compare import Comparison as Comparison
    from sepset.api.analysis import check as check, effect as effect
    from sepset.api.comparison import compare as compare
    from sepset.api.constraint_searches import fci as fci, pc as pc, rfci as rfci, sgs as sgs
    from sepset.api.direction import (
        Direction as Direction,
        Directions as Directions,
        direction as direction,
        pairwise_directions as pairwise_directions,
    )
    from sepset.api.discovery import discover as discover
    from sepset.api.graph import Graph as Graph, read_graph as read_graph
    from sepset.api.independence import independence_test as independence_test
    from sepset.api.lingam import lingam as lingam
    from sepset.api.pcmci import pcmci_plus as pcmci_plus
    from sepset.api.result import Result as Result, read_result as read_result
    from sepset.api.score_searches import anm as anm, ges as ges, order_search as order_search
    from sepset.api.simulation import Simulation as Simulation, simulate as simulate
    from sepset.data.covariance import Covariance as Covariance
    from sepset.graph.edges import Edge as Edge
    from sepset.graph.lagged import LaggedEdge as LaggedEdge
    from sepset.io.knowledge import read_knowledge as read_knowledge
    from sepset.knowledge.prior import Knowledge as Knowledge
    from sepset.results.effect import Effect as Effect
    from sepset.results.evidence import Conflict as Conflict, Evidence as Evidence
    from sepset.results.outcome import Outcome as Outcome
    from sepset.runtime.errors import InputError as InputError

_register_fork_handlers()

_HOMES = {
    "Check": "analysis.check",
    "Comparison": "analysis.compare",
    "Conflict": "results.evidence",
    "Covariance": "data.covariance",
    "Direction": "api.direction",
    "Directions": "api.direction",
    "Edge": "graph.edges",
    "Effect": "results.effect",
    "Evidence": "results.evidence",
    "Graph": "api.graph",
    "InputError": "runtime.errors",
    "Knowledge": "knowledge.prior",
    "LaggedEdge": "graph.lagged",
    "Outcome": "results.outcome",
    "Result": "api.result",
    "Simulation": "api.simulation",
    "anm": "api.score_searches",
    "check": "api.analysis",
    "compare": "api.comparison",
    "direction": "api.direction",
    "discover": "api.discovery",
    "effect": "api.analysis",
    "fci": "api.constraint_searches",
    "ges": "api.score_searches",
    "independence_test": "api.independence",
    "lingam": "api.lingam",
    "order_search": "api.score_searches",
    "pairwise_directions": "api.direction",
    "pc": "api.constraint_searches",
    "pcmci_plus": "api.pcmci",
    "read_graph": "api.graph",
    "read_knowledge": "io.knowledge",
    "read_result": "api.result",
    "rfci": "api.constraint_searches",
    "sgs": "api.constraint_searches",
    "simulate": "api.simulation",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sepset' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"sepset.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

"""The versioned sepset JSON format for graphs."""

import json
from itertools import chain
from typing import Any

from sepset.graph.causal_graph import CausalGraph
from sepset.io.json_documents import CURRENT_VERSIONS, GRAPH_FORMAT, parse_document
from sepset.runtime.errors import InputError


def encode_graph(graph: CausalGraph) -> dict[str, Any]:
    """Return `graph` as a JSON-serializable dict."""
    selected = [node for node in graph.nodes if node in graph.selected]
    return {
        "kind": graph.kind,
        "nodes": list(graph.nodes),
        "latent": [node for node in graph.nodes if node in graph.latent],
        **({"selected": selected} if selected else {}),
        "edges": [edge._asdict() for edge in graph.edges],
    }


def decode_graph(document: dict[str, Any]) -> CausalGraph:
    """Validate and decode the output of `encode_graph`."""
    try:
        edges = [(edge["source"], edge["target"], edge["kind"]) for edge in document["edges"]]
        nodes, latent, selected = (document.get(key, []) for key in ("nodes", "latent", "selected"))
        if not all(isinstance(name, str | int) for name in chain(nodes, *edges)):
            raise InputError("Each node of a JSON graph must be a string.")
        kind = document.get("kind")
        return CausalGraph(edges, nodes=nodes, latent=latent, selected=selected, kind=kind)
    except (KeyError, TypeError):
        raise InputError(
            'A JSON graph requires a list "edges" of objects with "source", "target" and "kind".'
        ) from None


def format_json(graph: CausalGraph) -> str:
    """Return `graph` as a JSON document with the format name and version."""
    document = {
        "format": GRAPH_FORMAT,
        "version": CURRENT_VERSIONS[GRAPH_FORMAT],
        **encode_graph(graph),
    }
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def parse_json(text: str) -> CausalGraph:
    """Parse the graph in a saved graph or a saved result."""
    return decode_graph(parse_document(text))

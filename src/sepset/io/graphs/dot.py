"""DOT. Graphviz parses it."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from sepset.graph.causal_graph import CausalGraph
from sepset.io.dot_syntax import escape_label, format_attributes, get_mark_attributes, quote_id
from sepset.io.graphs.attributes import (
    EDGE_ATTRIBUTE_NAMES,
    NODE_ATTRIBUTE_NAMES,
    ROLE_ATTRIBUTES,
    build_attributed_graph,
    select_node_names,
)
from sepset.io.graphs.capabilities import check_names
from sepset.io.graphviz_library import capture_messages, load_dot
from sepset.runtime.errors import InputError

_END_ATTRIBUTE = "sepset_end"
_PERCENT_GUARD = "\U0010fffd"  # a private-use character


def parse_dot(text: str) -> CausalGraph:
    """Parse DOT. If the node IDs are generated, `name` or `label` has the node's name."""
    # Graphviz discards a name that starts with "%", and ignores any text after the first graph.
    # An attribute before the last brace shows whether it has read that far.
    body, brace, trailer = text.replace("%", f"{_PERCENT_GUARD}%").rpartition("}")
    source = f"{body} {_END_ATTRIBUTE}=1 }}" if brace else text
    with capture_messages() as messages:
        document = load_dot(source)
    if document is None or messages:  # a warning means that Graphviz has split a name
        raise _make_syntax_error(messages)
    if not _read_attributes(document, [_END_ATTRIBUTE]) or re.search("->|--", trailer):
        raise InputError("The text continues after the closing brace of the graph.")
    document.encoding = "utf-8"  # the attribute `charset` describes the file before decoding
    try:
        nodes: dict[Hashable, dict[str, str]] = {
            _remove_guard(node): _read_attributes(node, NODE_ATTRIBUTE_NAMES) for node in document
        }
    except TypeError:  # pygraphviz cannot decode the name ""
        raise InputError("A node has an empty name.") from None
    edges = [
        (
            _remove_guard(edge[0]),
            _remove_guard(edge[1]),
            _read_attributes(edge, EDGE_ATTRIBUTE_NAMES),
        )
        for edge in document.edges_iter()
    ]
    return build_attributed_graph(
        nodes,
        edges,
        select_node_names(nodes, ["name", "label"]),
        is_directed=document.directed,
        declared_kind=_read_attributes(document, ["kind"]).get("kind"),
    )


def format_dot(graph: CausalGraph) -> str:
    """Return `graph` as a digraph whose arrow shapes encode the endpoint marks."""
    check_names(graph, "dot", r'[\x00\r]|\\("|\n|\Z)')
    statements = [f"kind={graph.kind}"]
    for node in graph.nodes:
        attributes = {}
        if (label := escape_label(node)) != node:
            attributes["label"] = label
        attributes |= ROLE_ATTRIBUTES[graph.get_role(node)]
        if node in graph.latent:
            attributes["style"] = "dashed"
        statements.append(quote_id(node) + format_attributes(attributes))
    for source, target, kind in graph.edges:
        statements.append(_format_edge(source, target, get_mark_attributes(kind)))
    # A reader that ignores arrow shapes would treat every edge as directed. With an invisible
    # reverse edge, it reads a cycle instead of a false orientation.
    for source, target, kind in graph.edges:
        if kind != "->":
            statements.append(
                _format_edge(target, source, {"style": "invis", "constraint": "false"})
            )
    return "digraph {\n" + "".join(f"  {statement};\n" for statement in statements) + "}\n"


def _read_attributes(item: Any, names: Iterable[str]) -> dict[str, str]:
    """Return the attributes `names` that a graph, node or edge has, with its defaults applied."""
    from pygraphviz import graphviz

    values = {name: graphviz.agget(item.handle, name.encode()) for name in names}
    return {
        name: _remove_guard(value.decode(errors="replace"))
        for name, value in values.items()
        if value and value != b"\\N"
    }


def _remove_guard(text: str) -> str:
    return str(text).replace(_PERCENT_GUARD, "")


def _make_syntax_error(messages: list[str]) -> InputError:
    message = re.sub(r"^\w+: | of input", "", messages[0] if messages else "syntax error")
    message = re.sub(r"(.*?) in line (\d+)(.*)", r"Line \2: \1\3", message)
    message = message.replace(_END_ATTRIBUTE, "}")
    return InputError(f"{message}. In DOT, quote each name that is not a plain word.")


def _format_edge(source: str, target: str, attributes: Mapping[str, object]) -> str:
    return f"{quote_id(source)} -> {quote_id(target)}{format_attributes(attributes)}"

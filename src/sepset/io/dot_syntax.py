"""DOT quoting and attributes, shared by the DOT codec and the image renderer."""

from collections.abc import Mapping

from sepset.graph.edges import MARKS, EdgeKind

_ARROW_SHAPES = {"tail": "none", "arrow": "normal", "circle": "odot"}


def get_mark_attributes(kind: EdgeKind) -> dict[str, str]:
    """Return the attributes that draw the endpoint marks of `kind`."""
    if kind == "->":
        return {}
    if kind == "--":
        return {"dir": "none"}
    tail_shape, head_shape = (_ARROW_SHAPES[mark] for mark in MARKS[kind])
    return {"dir": "both", "arrowtail": tail_shape, "arrowhead": head_shape}


def escape_label(text: str) -> str:
    """Escape `text` so that Graphviz expands neither escapes (\\N) nor entities (&lt;)."""
    return text.replace("\\", "\\\\").replace("&", "&amp;")


def format_attributes(attributes: Mapping[str, object]) -> str:
    """Return a DOT attribute list with a leading space, or "" if `attributes` is empty."""
    assignments = ", ".join(f"{key}={quote_id(str(value))}" for key, value in attributes.items())
    return f" [{assignments}]" if assignments else ""


def quote_id(text: str) -> str:
    """Return `text` as a quoted DOT identifier."""
    return '"' + text.replace('"', '\\"') + '"'

"""Graph images, rendered by the Graphviz library that is bundled with pygraphviz."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from sepset.graph.edges import Edge
from sepset.graph.lagged import parse_lagged_name
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.paths import Separation
from sepset.io.dot_syntax import escape_label, format_attributes, get_mark_attributes
from sepset.io.files import PathLike, write_atomically
from sepset.io.graphviz_library import capture_messages, load_dot
from sepset.io.render import figure
from sepset.results.evidence import Evidence
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_choice

IMAGE_FORMATS = ("svg", "png", "pdf")

# Empirical size limits. They trade layout time and legibility against the supported graph size.
MAX_NODES, MAX_EDGES = 1_000, 5_000
MAX_INLINE_NODES, MAX_INLINE_EDGES = 300, 900
MAX_LAYERED_EDGES = 130  # Above this, a layered layout has too many edge crossings.
MAX_SPLINE_EDGES = 400  # Above this, routing edges around nodes is too slow.
MAX_UNPACKED_NODES = 30  # Above this, connected components are laid out separately and packed.

# Text limits, in characters.
NODE_LABEL_WIDTH, CAPTION_WIDTH = 18, 70
MAX_LABEL_LENGTH = 500
MAX_UNBROKEN_LINE_LENGTH = 40  # Only longer lines are broken within a word.

Style: TypeAlias = Mapping[str, object]
Drawable: TypeAlias = MixedGraph | Separation | SearchResult

# A color-blind-safe palette. In grayscale, line width and fill carry the same information.
FOREGROUND_COLOR, BLUE, ORANGE = "#222222", "#0072b2", "#d55e00"
_INACTIVE_EDGE_COLOR, _GIVEN_NODE_COLOR = "#b4b4b4", "#d0d0d0"
_LAGGED_NODE_COLOR = "#eeeeee"

_FONT_STYLE = {"fontname": "Helvetica,Arial,sans-serif", "fontcolor": FOREGROUND_COLOR}
_GRAPH_STYLE = {"pad": 0.15, "nodesep": 0.25, "ranksep": 0.45, "fontsize": 11, **_FONT_STYLE}
_NODE_STYLE = {
    "shape": "box",
    "style": "rounded,filled",
    "fillcolor": "white",
    "color": FOREGROUND_COLOR,
    "width": 0.4,
    "height": 0.32,
    "margin": "0.1,0.05",
    "fontsize": 12,
    **_FONT_STYLE,
}
_EDGE_STYLE = {"color": FOREGROUND_COLOR, "arrowsize": 0.75, "fontsize": 9, **_FONT_STYLE, "len": 2}


@dataclass
class Scene:
    """A graph with per-node and per-edge style overrides."""

    graph: MixedGraph
    node_styles: dict[str, Style] = field(default_factory=dict)
    edge_styles: dict[Edge, Style] = field(default_factory=dict)
    caption: str = ""
    tiers: Sequence[Sequence[int]] = ()
    isolated_nodes: Sequence[str] = ()
    """The nodes that are listed below the drawing, instead of in it."""
    omitted_nodes: Sequence[str] = ()
    legend: Sequence[figure.LegendRow] = ()


def write_image(subject: Drawable, path: PathLike, format: str | None = None) -> None:
    """Render `subject` and write it to `path` atomically. `format` defaults to the extension."""
    format = format or Path(path).suffix.lower().lstrip(".")
    check_choice("image format", format, IMAGE_FORMATS)
    write_atomically(path, render_scene(_build_figure(subject), format))


def render_inline_svg(subject: Drawable) -> str | None:
    """Return SVG for a notebook, or None if the graph exceeds the inline size limits."""
    scene = _build_figure(subject)
    if len(scene.graph.nodes) > MAX_INLINE_NODES or len(scene.graph.edges) > MAX_INLINE_EDGES:
        return None
    return render_scene(scene, "svg").decode()


def render_scene(scene: Scene, format: str) -> bytes:
    """Lay out `scene` and return the image in `format`."""
    node_count, edge_count = len(scene.graph.nodes), len(scene.graph.edges)
    if node_count > MAX_NODES or edge_count > MAX_EDGES:
        raise InputError(
            f"An image supports at most {MAX_NODES:,} nodes and {MAX_EDGES:,} edges, got "
            f"{node_count:,} nodes and {edge_count:,} edges. Draw a part, with neighborhood(node) "
            "or --around."
        )
    is_layered = edge_count <= MAX_LAYERED_EDGES
    graph_style = {**_GRAPH_STYLE, "label": _format_label(scene.caption, CAPTION_WIDTH)}
    if not is_layered:
        graph_style |= {"overlap": "vpsc", "sep": "+9", "outputorder": "edgesfirst", "start": 1}
    if not is_layered and edge_count <= MAX_SPLINE_EDGES:
        graph_style["splines"] = "true"
    # Packing a layered layout loses the edge labels of its components.
    has_labels = any("label" in style for style in scene.edge_styles.values())
    if not is_layered or (node_count > MAX_UNPACKED_NODES and not (any(scene.tiers) or has_labels)):
        graph_style["pack"] = 12
    if format == "png":
        graph_style |= {"dpi": 200, "size": "24,24"}
    dot_source = _format_scene(scene, graph_style)
    with capture_messages():  # Fontconfig warns about a newer system configuration
        drawing = load_dot(dot_source)
        image: bytes = drawing.draw(format=format, prog="dot" if is_layered else "neato")
    if format == "svg":  # Remove the tooltips, which would show node indices.
        return re.sub(rb"<title>[^<]*</title>\n?", b"", image)
    return image


def build_scene(subject: Drawable) -> Scene:
    """Return the scene of a graph, a result (styled by edge probability) or a separation query."""
    if isinstance(subject, MixedGraph):
        return _build_graph_scene(subject)
    if isinstance(subject, Separation):
        return _build_separation_scene(subject)
    scene = _build_graph_scene(subject.graph)
    for edge in subject.graph.edges[:MAX_EDGES]:
        if (evidence := subject.why(edge.source, edge.target)).adjacency_probability is None:
            break
        scene.edge_styles[edge] = _build_probability_style(evidence)
    return scene


def _build_graph_scene(graph: MixedGraph) -> Scene:
    """Shade the lagged nodes of a window graph, and label each edge of a summary with its lags."""
    scene = Scene(graph)
    for node in graph.nodes:
        if parse_lagged_name(node)[1]:
            scene.node_styles[node] = {"fillcolor": _LAGGED_NODE_COLOR}
    for edge, lags in graph.edge_lags.items():
        scene.edge_styles[edge] = {"label": f" lag {', '.join(map(str, lags))}"}
    return scene


def _build_figure(subject: Drawable) -> Scene:
    """Return the scene of `subject` as a figure that can be read without a surrounding page."""
    scene = build_scene(subject)
    graph = scene.graph
    if not isinstance(subject, Separation):
        endpoints = {node for edge in graph.edges for node in edge[:2]}
        is_window = any(parse_lagged_name(node)[1] for node in endpoints)
        scene.omitted_nodes = [
            node
            for node in graph.nodes
            if is_window and parse_lagged_name(node)[1] and node not in endpoints
        ]
        scene.isolated_nodes = [] if is_window else figure.find_isolated_nodes(graph)
    if isinstance(subject, SearchResult):
        scene.legend = figure.list_edge_legend(graph) + figure.list_style_legend(scene.edge_styles)
        drawn_nodes = graph.node_indices.keys() - scene.isolated_nodes
        if subject.knowledge and not subject.max_lag and len(graph.edges) <= MAX_LAYERED_EDGES:
            tiers = subject.knowledge.tiers
            scene.tiers = [
                graph.get_indices(filter(drawn_nodes.__contains__, tier)) for tier in tiers
            ]
    return scene


def _build_separation_scene(separation: Separation) -> Scene:
    graph = separation.graph
    color = BLUE if separation.separated else ORANGE
    node_styles: dict[str, dict[str, object]] = {node: {} for node in graph.nodes}
    edge_styles: dict[Edge, Style] = {edge: {"color": _INACTIVE_EDGE_COLOR} for edge in graph.edges}
    for path in separation.paths:
        edge_styles |= {edge: {"color": color, "penwidth": 2} for edge in path.edges}
        for node in path.blockers:
            node_styles[node] |= {"color": color, "peripheries": 2}
    for node in (*separation.x, *separation.y):
        node_styles[node] |= {"fillcolor": color, "color": color, "fontcolor": "white"}
    for node in separation.given:
        node_styles[node] |= {"fillcolor": _GIVEN_NODE_COLOR}
    legend = "A double border blocks a path." if separation.separated else "The thick path is open."
    if separation.given:
        legend = f"Given nodes are grey. {legend}"
    return Scene(graph, dict(node_styles), edge_styles, f"{separation.verdict}\n{legend}")


def _build_probability_style(evidence: Evidence) -> Style:
    """Encode the adjacency probability as line width. The label has the strength and P(arrow)."""
    assert evidence.edge
    assert evidence.adjacency_probability is not None
    lines = [] if evidence.strength is None else [f" {evidence.strength:+.2f}"]
    if evidence.edge.kind in ("->", "o->"):
        lines.append(f" {evidence.forward_probability:.0%}")
    line_width = round(0.4 + 1.8 * evidence.adjacency_probability**2, 2)
    style = {"penwidth": line_width, "label": ",".join(lines)}
    return style | {"color": ORANGE} if (evidence.strength or 0) < 0 else style


def _format_scene(scene: Scene, graph_style: Style) -> str:
    """Return DOT source. Node IDs are indices, so names occur only in escaped labels."""
    graph = scene.graph
    statements = [
        f"graph{format_attributes(graph_style)}",
        f"node{format_attributes(_NODE_STYLE)}",
        f"edge{format_attributes(_EDGE_STYLE)}",
    ]
    style: dict[str, object]
    if scene.isolated_nodes or scene.legend:
        statements.append(figure.format_footer(scene.isolated_nodes, scene.legend, scene.tiers))
    isolated_nodes = {*scene.isolated_nodes, *scene.omitted_nodes}
    for index, name in enumerate(graph.nodes):
        if name in isolated_nodes:
            continue
        style = {"id": f"node{index}", "label": _format_label(name, NODE_LABEL_WIDTH)}
        if name in graph.latent:
            style["style"] = "rounded,filled,dashed"
        if name in graph.selected:
            style["fillcolor"] = _GIVEN_NODE_COLOR
        style.update(scene.node_styles.get(name, {}))
        statements.append(f"{index}{format_attributes(style)}")
    tier_layout = figure.plan_tier_layout(graph, scene.tiers)
    for index, edge in enumerate(graph.edges):
        source, target, kind = graph.indexed_edges[index]
        if (target, source) in tier_layout.arcs:
            source, target = target, source
        style = {"id": f"edge{index}", **get_mark_attributes(kind)}
        if kind == "<->":
            style["style"] = "dashed"
        style.update(scene.edge_styles.get(edge, {}))
        statements.append(f"{source} -> {target}{format_attributes(style)}")
    statements += tier_layout.statements
    return "digraph {\n" + ";\n".join(statements) + "\n}"


def _format_label(text: str, width: int) -> str:
    """Wrap `text` at spaces and after underscores, and escape it for Graphviz."""
    wrapped_lines = []
    for line in text[:MAX_LABEL_LENGTH].splitlines():
        printable = "".join(character if character.isprintable() else " " for character in line)
        # A NUL and a space mark a break opportunity. Both are removed after wrapping.
        wrapped_lines += textwrap.wrap(
            printable.replace("_", "_\x00 "),
            width + printable.count("_"),
            break_long_words=len(printable) > MAX_UNBROKEN_LINE_LENGTH,
        )
    return "\\n".join(escape_label(re.sub("\x00 ?", "", line)) for line in wrapped_lines)

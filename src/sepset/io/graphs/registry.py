"""The registry of graph file formats, with format detection."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sepset.graph.causal_graph import CausalGraph
from sepset.io.decoding import BYTE_ORDER_MARK, normalize_newlines, remove_code_fence
from sepset.io.files import PathLike, check_writable, read_text, write_atomically
from sepset.io.graphs import edge_list
from sepset.io.graphs.bif import parse_bif
from sepset.io.graphs.bnlearn import format_model_string, parse_model_string
from sepset.io.graphs.dagitty import format_dagitty
from sepset.io.graphs.detection import detect_format
from sepset.io.graphs.dot import format_dot, parse_dot
from sepset.io.graphs.gml import format_dowhy_gml, format_gml, parse_gml
from sepset.io.graphs.graph_json import format_json, parse_json
from sepset.io.graphs.graphml import format_graphml, parse_graphml
from sepset.io.graphs.matrices import CONVENTIONS, format_matrix_csv, parse_matrix_csv
from sepset.io.graphs.parser import parse_graph
from sepset.io.graphs.tetrad import format_tetrad, parse_tetrad
from sepset.io.render.graphviz import IMAGE_FORMATS, write_image
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.progress import logger
from sepset.runtime.validation import check_choice, find_similar_names


class Codec(NamedTuple):
    """The reader and the writer of a text format."""

    parse_text: Callable[[str], CausalGraph]
    format_graph: Callable[[CausalGraph], str] | None
    """None for a format that is only read."""


CODECS = {
    "csv": Codec(edge_list.parse_edge_list, edge_list.format_edge_list),
    "json": Codec(parse_json, format_json),
    "dagitty": Codec(parse_graph, format_dagitty),
    "dot": Codec(parse_dot, format_dot),
    "gml": Codec(parse_gml, format_gml),
    "graphml": Codec(parse_graphml, format_graphml),
    "bif": Codec(parse_bif, None),
    "dowhy": Codec(parse_gml, format_dowhy_gml),
    "tetrad": Codec(parse_tetrad, format_tetrad),
    "bnlearn": Codec(parse_model_string, format_model_string),
    **{
        convention: Codec(
            partial(parse_matrix_csv, convention=convention),
            partial(format_matrix_csv, convention=convention),
        )
        for convention in CONVENTIONS
    },
}
FORMATS_BY_EXTENSION = {
    ".csv": "csv",
    ".json": "json",
    ".dagitty": "dagitty",
    ".dot": "dot",
    ".gml": "gml",
    ".graphml": "graphml",
    ".tetrad": "tetrad",
    **{f".{format}": format for format in IMAGE_FORMATS},
    ".txt": "dagitty",
    ".dag": "dagitty",
    ".gv": "dot",
}
_INPUT_FORMATS_BY_EXTENSION = {
    **{f".{format}": format for format in ("csv", "json", "gml", "graphml", "tetrad", "bif")},
    ".tsv": "csv",
}
"""The extensions that determine the format of a file without a signature."""


def read_graph_file(path: PathLike, format: str | None, encoding: str | None) -> CausalGraph:
    """Read the graph at `path`. If `format` is None, detect it from the content and extension."""
    if format is not None:
        format = _normalize_format(format)
        check_choice("format", format, CODECS)
    extension = Path(str(path).lower().removesuffix(".gz")).suffix
    if format is None and extension[1:] in (*IMAGE_FORMATS, "html"):
        raise InputError(f"{path}: Images and reports are write-only. Save the graph as .json too.")
    text = remove_code_fence(read_text(path, encoding))
    try:
        graph = _parse_file_content(text, format, _INPUT_FORMATS_BY_EXTENSION.get(extension))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if similar_names := find_similar_names(graph.nodes):
        logger.warning("Note on %s: %s are different nodes.", path, format_names(similar_names))
    return graph


def parse_graph_text(text: str) -> CausalGraph:
    """Parse `text` in the format whose signature it has, or else in sepset syntax."""
    if not isinstance(text, str):
        raise InputError(f"text must be a string, not {type(text).__name__}.")
    text = remove_code_fence(text.removeprefix(BYTE_ORDER_MARK))
    format, body = detect_format(normalize_newlines(text))
    return CODECS[format].parse_text(body) if format else parse_graph(text)


def _parse_file_content(text: str, format: str | None, default_format: str | None) -> CausalGraph:
    if format == "csv" or format in CONVENTIONS:  # these handle titles and line ends themselves
        return CODECS[format].parse_text(text)
    detected_format, body = detect_format(normalize_newlines(text))
    if format is None and (detected_format or default_format) == "csv":
        return edge_list.parse_edge_list(text)
    graph = CODECS[format or detected_format or default_format or "dagitty"].parse_text(body)
    if not (format or detected_format or graph.edges):
        raise InputError(
            "The file is in no known graph format, and has no edge such as 'a -> b'. For a list of "
            "isolated nodes, pass the format 'dagitty'."
        )
    return graph


def format_graph(graph: CausalGraph, format: str) -> str:
    """Return `graph` in the text format `format`."""
    format = _normalize_format(format)
    if format in IMAGE_FORMATS:
        raise InputError(
            f"Image format {format!r} requires an output file, such as graph.{format}."
        )
    check_choice("format", format, CODECS)
    if (format_text := CODECS[format].format_graph) is None:
        raise InputError(f"Format {format!r} requires parameters, so it can only be read.")
    return format_text(graph)


def resolve_output_format(
    path: PathLike, format: str | None = None, extra_extensions: Sequence[str] = ()
) -> str:
    """Return `format` or the format of the extension, and check that `path` is writable.

    `extra_extensions` lists the extensions that the caller handles itself, for the error
    message. Call this before a long computation, so that an invalid path fails early.
    """
    extension = Path(path).suffix.lower()
    if format is None:
        check_choice("file extension", extension, [*extra_extensions, *FORMATS_BY_EXTENSION])
    check_writable(path)
    return _normalize_format(format) if format else FORMATS_BY_EXTENSION[extension]


def write_graph(graph: CausalGraph, path: PathLike, format: str | None = None) -> None:
    """Write `graph` to `path` atomically, as text or as an image."""
    format = resolve_output_format(path, format)
    if format in IMAGE_FORMATS:
        write_image(graph, path, format)
    else:
        write_atomically(path, format_graph(graph, format))


def _normalize_format(format: str) -> str:
    return format.lower() if isinstance(format, str) else format

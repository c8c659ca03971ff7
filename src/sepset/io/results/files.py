"""Reads a result file, and writes a result in the format that a file extension selects."""

from pathlib import Path

from sepset.io.files import PathLike, check_writable, read_text, write_atomically
from sepset.io.graphs.edge_list import format_edge_list
from sepset.io.graphs.graphml import format_graphml
from sepset.io.graphs.registry import resolve_output_format, write_graph
from sepset.io.render.graphviz import IMAGE_FORMATS, write_image
from sepset.io.results.decoder import decode_result
from sepset.io.results.encoder import encode_result
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError

_STATISTICS_WRITERS = {"csv": format_edge_list, "graphml": format_graphml}


def resolve_result_format(path: PathLike) -> str:
    """Return the format for `path`. Raise InputError if it is unknown or `path` is not writable."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        return resolve_output_format(path, extra_extensions=[".html"])
    check_writable(path)
    return "html"


def write_result(result: SearchResult, path: PathLike) -> None:
    """Write the full result, a report, an edge table, an image or only the graph."""
    match resolve_result_format(path):
        case "json":
            write_atomically(path, encode_result(result))
        case "html":
            from sepset.io.render.report.page import render_report

            write_atomically(path, render_report(result))
        case format if format in _STATISTICS_WRITERS:
            statistics = [evidence.get_statistics() for evidence in result.evidence()]
            write_atomically(path, _STATISTICS_WRITERS[format](result.graph, statistics))
        case image_format if image_format in IMAGE_FORMATS:
            write_image(result, path)
        case _:
            write_graph(result.graph, path)


def read_result_file(path: PathLike) -> SearchResult:
    """Open the saved result at `path`."""
    text = read_text(path)
    try:
        return decode_result(text)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

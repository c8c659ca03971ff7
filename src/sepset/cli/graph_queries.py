"""The commands `dsep` and `adjust`, which query a graph without data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sepset.cli import options
from sepset.cli.options import make_names_option
from sepset.cli.output import print_json, print_text
from sepset.cli.parsing import drop_unset_options, load_graph, split_names

_NodeList = Annotated[str, Argument(help="A node, or a comma-separated list of nodes.")]


def run_dsep(
    graph: options.GraphArgument,
    x: _NodeList,
    y: _NodeList,
    given: Annotated[list[str] | None, make_names_option("The conditioning set.")] = None,
    limit: Annotated[
        int | None, Option(help="The maximum number of blocked paths to list.")
    ] = None,
    output_path: Annotated[
        Path | None, Option("--output", "-o", help="Render the paths as SVG, PNG or PDF.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Test whether X and Y are d-separated, and list the open or blocked paths."""
    separation = load_graph(graph).explain(
        split_names([x]), split_names([y]), split_names(given), **drop_unset_options(limit=limit)
    )
    if output_path:
        separation.save(output_path)
    if as_json:
        paths = [
            {"nodes": path, "text": str(path), "reasons": path.reasons, "blockers": path.blockers}
            for path in separation.paths
        ]
        print_json(
            {"separated": separation.separated, "paths": paths, "complete": separation.complete}
        )
    else:
        print_text(separation)


def run_adjust(
    graph: options.GraphArgument,
    cause: _NodeList,
    outcome: str,
    kind: Annotated[str | None, Option(help="optimal, minimal or smallest.")] = None,
    given: Annotated[list[str] | None, make_names_option("Validate this set instead.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find an adjustment set for the total effect of CAUSE on OUTCOME."""
    causal_graph = load_graph(graph)
    causes, outcomes = split_names([cause]), split_names([outcome])
    record: dict[str, Any]
    if given is not None:
        verdict = causal_graph.is_adjustment_set(causes, outcomes, split_names(given))
        text = str(verdict)
        record = {"valid": verdict.holds, "note": verdict.reason}
    else:
        nodes = causal_graph.adjustment_set(causes, outcomes, **drop_unset_options(kind=kind))
        if nodes is None:
            text = f"No adjustment set exists: {causal_graph.adjustable(causes, outcomes).reason}"
            record = {"set": None, "kind": None, "note": text}
        else:
            text = f"Adjust for {nodes}"
            record = {"set": sorted(nodes), "kind": nodes.kind, "note": nodes.note}
    if as_json:
        print_json(record)
    else:
        print_text(text)

"""The public tables whose causal order is partly known."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from benchmarks.workloads import get_data_path, load_light_tunnel, load_sachs


@dataclass(frozen=True)
class OrderedTable:
    name: str
    frame: pl.DataFrame
    ordered_pairs: set[tuple[str, str]]
    """The pairs (a, b) in which a is known to precede b."""


def iter_ordered_tables() -> Iterator[OrderedTable]:
    """Yield six tables with tiers, and two whose true graph gives the order."""
    for name, entry in json.loads(get_data_path("real/tiers.json").read_text()).items():
        path = get_data_path(f"real/{entry['file']}")
        frame = pl.read_csv(path, separator="\t", null_values="*", infer_schema_length=None)
        frame = frame.drop(entry.get("exclude", []))
        tiers = {column: index for index, tier in enumerate(entry["tiers"]) for column in tier}
        if "*" in tiers:
            tiers = {column: tiers.get(column, tiers["*"]) for column in frame.columns}
        yield OrderedTable(
            name, frame, {(a, b) for a in tiers for b in tiers if tiers[a] < tiers[b]}
        )
    for name, workload in ("sachs", load_sachs(0)), ("light tunnel", load_light_tunnel(0)):
        graph = workload.true_graph
        pairs = {(a, b) for b in graph.nodes for a in graph.ancestors(b)}
        yield OrderedTable(name, pl.DataFrame(workload.data, schema=list(workload.names)), pairs)

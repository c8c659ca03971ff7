"""Conversion of command-line values to the arguments of the public functions."""

import csv
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import sepset
from sepset.runtime.errors import InputError

_EDGE_OPERATOR_PATTERN = re.compile(r"->|<-| --| o-|--[^./]*$|[→←↔{\n]|\]\s*$")


def split_names(values: list[str] | None) -> list[str]:
    """Split each of `values` at commas. As in CSV, double quotes protect a comma in a name."""
    rows = csv.reader(io.StringIO("\n".join(values or []), newline=""), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def parse_types(**names_by_type: list[str] | None) -> dict[str, Any]:
    """Build the `types` argument from the flags, such as `--ordinal`, that are named by a type."""
    types: dict[str, str] = {}
    for type_name, values in names_by_type.items():
        for name in split_names(values):
            if types.setdefault(name, type_name) != type_name:
                raise InputError(f"Column {name!r} cannot be both {types[name]} and {type_name}.")
    return types


def parse_missing_values(values: list[str] | None) -> list[str] | None:
    """Build the `missing_values` argument. An empty flag value disables the detection of codes."""
    return split_names(values) if values else None


def build_knowledge(
    path: Path | None,
    *,
    tiers: list[str] | None,
    closed_tiers: list[int] | None,
    roots: list[str] | None,
    forbidden: list[str] | None,
    required: list[str] | None,
) -> "sepset.Knowledge | None":
    """Merge the knowledge file at `path` with the knowledge flags. Return None if all are unset."""
    if not (path or tiers or closed_tiers or roots or forbidden or required):
        return None
    knowledge = sepset.Knowledge(
        tiers=[split_names([tier]) for tier in tiers or ()],
        roots=split_names(roots),
        forbidden=_load_edges("forbidden", forbidden),
        required=_load_edges("required", required),
    )
    if path:
        knowledge = sepset.read_knowledge(path) | knowledge
    # `closed_tiers` may refer to tiers from the file, so it is added after the merge.
    arguments = knowledge.to_dict()
    arguments["closed_tiers"] += tuple(closed_tiers or ())
    return sepset.Knowledge(**arguments)


def _load_edges(
    constraint: Literal["forbidden", "required"], sources: list[str] | None
) -> list[tuple[str, str]]:
    """Return the edges of `sources`, each of which is in graph syntax or is an edge list file."""
    from sepset.io.knowledge import parse_directed_edges

    edges = []
    for source in sources or ():
        if os.path.lexists(source):
            edges += getattr(sepset.read_knowledge(source, edges=constraint), constraint)
        else:
            edges += parse_directed_edges(source)
    return edges


def load_graph(source: str) -> "sepset.Graph":
    """Parse `source` if it has graph syntax and is not an existing path. Otherwise read it."""
    if _EDGE_OPERATOR_PATTERN.search(source) and not os.path.lexists(source):
        return sepset.Graph.parse(source)
    return sepset.read_graph(source)


def drop_unset_options(**options: Any) -> dict[str, Any]:
    """Return the `options` that are not None, so that only the library defines defaults."""
    return {name: value for name, value in options.items() if value is not None}


def check_distinct_paths(output_path: Path, other_paths: Iterable[str | Path | None]) -> None:
    """Raise InputError if `output_path` resolves to the same file as one of `other_paths`."""
    if any(path and Path(path).resolve() == output_path.resolve() for path in other_paths):
        raise InputError(
            f"Cannot write {output_path}: it is also an input or another output of this command."
        )

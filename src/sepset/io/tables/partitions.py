"""Hive partitioning: directories named `column=value` above the files of one table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

Partition: TypeAlias = dict[str, str | float | None]
"""The constant columns of one file."""

_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parse_partitions(paths: Sequence[str]) -> list[Partition]:
    """Return the partition of each path, with the columns whose values differ among the paths."""
    path_cells = list(map(_parse_directories, paths))
    partitions: list[Partition] = [{} for _ in paths]
    for name in dict.fromkeys(name for cells in path_cells for name in cells):
        column = [cells.get(name, _NULL_VALUE) for cells in path_cells]
        if len(set(column)) > 1:
            for partition, value in zip(partitions, _parse_cells(column), strict=True):
                partition[name] = value
    return partitions


def _parse_directories(path: str) -> dict[str, str]:
    parts = (directory.partition("=") for directory in Path(path).parent.parts)
    return {unquote(name): unquote(value) for name, separator, value in parts if name and separator}


def _parse_cells(cells: list[str]) -> Sequence[str | float | None]:
    """Return numbers if every cell is one or is missing, and otherwise text."""
    try:
        return [None if cell == _NULL_VALUE else float(cell) for cell in cells]
    except ValueError:
        return [None if cell == _NULL_VALUE else cell for cell in cells]

"""Tables with one edge per row, from a delimited file or a data frame."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from sepset.graph.edges import parse_edge_symbol, parse_edge_type
from sepset.runtime.errors import InputError

NumberedRow: TypeAlias = tuple[int, list[str]]
"""A line number and the cells of that line."""

MAX_TITLE_ROWS = 20
ENDPOINT_COLUMNS = [
    *(("source", "target"), ("from", "to"), ("cause", "effect"), ("parent", "child")),
    *(("src", "dst"), ("source", "destination"), ("tail", "head"), ("regulator", "target")),
]
_WEIGHT_COLUMNS = frozenset(
    {"strength", "weight", "direction", "probability", "coefficient", "estimate", "value"}
    | {"edge", "present", "exists", "significant", "include", "included", "keep"}
)
"""A row with 0 or False in one of these columns is not an edge."""
_SURPLUS_COLUMN = "<surplus>"
_MISSING_MARKERS = frozenset({"", "NA", "N/A", "NaN", "nan", "NULL", "null", "<NA>", "#N/A"})
_FALSE_PATTERN = re.compile(r"(?i)false|no|f|[-+]?(0+[.,]?0*|[.,]0+)(e[-+]?\d+)?")
_NUMBER_PATTERN = re.compile(r"(?i)([-+]?[\d.,]+(e[-+]?\d+)?)?")


class EdgeRow(NamedTuple):
    """One row: an edge, or else a declaration of its nonempty names as nodes."""

    line_number: int
    source: str
    target: str
    is_edge: bool
    mark: str
    """The canonical edge symbol, the role of a node such as "latent", or "" if there is none."""
    cells: dict[str, str]
    """All cells, by lowercase column name."""


class _Layout(NamedTuple):
    header: list[str]
    rows: Sequence[NumberedRow]
    """Each is as wide as `header`."""
    source_column: int
    target_column: int


def read_edge_rows(
    rows: Sequence[NumberedRow], decode_name: Callable[[str], str] = str.strip
) -> list[EdgeRow] | None:
    """Interpret `rows`, which can start with a title. Return None if they are no edge table."""
    layout = _find_named_layout(rows) or _find_symbol_layout(rows)
    return None if layout is None else list(_iter_edge_rows(layout, decode_name))


def is_data_frame(value: object) -> bool:
    """Return whether `value` is a data frame, whose iterator does not yield rows."""
    return hasattr(value, "columns") and hasattr(value, "shape")


def read_edge_frame(frame: Any) -> list[EdgeRow]:
    """Interpret a data frame. Two columns with unknown names are the source and the target."""
    import narwhals as nw

    table = nw.from_native(frame, eager_only=True)
    rows = [table.columns, *table.iter_rows()]
    text_rows = list(enumerate(["" if cell is None else str(cell) for cell in row] for row in rows))
    edge_rows = read_edge_rows(text_rows)
    if edge_rows is None and len(table.columns) == 2:
        edge_rows = read_edge_rows([(0, ["source", "target"]), *text_rows[1:]])
    if edge_rows is None:
        raise InputError("A data frame of edges requires the columns source and target.")
    return edge_rows


def _find_named_layout(rows: Sequence[NumberedRow]) -> _Layout | None:
    """Locate the endpoint columns by their names."""
    for index, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]):
        header = _normalize_header(cells)
        if any(map(parse_edge_symbol, cells)):
            continue  # a row such as `cause,->,effect` is no header
        for source_name, target_name in ENDPOINT_COLUMNS:
            if source_name not in header or target_name not in header:
                continue
            body = [row for row in rows[index + 1 :] if row[1] != cells]
            if body and all(len(row) == len(header) + 1 and row[0].isdecimal() for _, row in body):
                header.insert(0, "")  # R's write.table does not name the row numbers
            header, body = _pad_rows(header, body)
            layout = _Layout(header, body, header.index(source_name), header.index(target_name))
            targets = _get_filled_cells(body, layout.target_column)
            if "kind" not in header and targets and all(map(parse_edge_symbol, targets)):
                return None  # the header does not match rows such as `a,->,b`
            return layout
    return None


def _find_symbol_layout(rows: Sequence[NumberedRow]) -> _Layout | None:
    """Locate the endpoint columns relative to a column of edge symbols, under any header."""
    symbol_positions = (
        (index, column)
        for index, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 2])
        for column, cell in enumerate(cells)
        if len(cells) > 2 and cell.strip() != "-" and parse_edge_symbol(cell)
    )
    first_index, symbol_column = next(symbol_positions, (None, 0))
    if first_index is None:
        return None
    # The first row with two filled cells is the header, unless it has something like a symbol.
    start = next(index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1)
    header: list[str] = []
    first_cell = "".join(rows[start][1][symbol_column : symbol_column + 1])
    if start < first_index and (not first_cell or re.search(r"\w", first_cell)):
        header, start = _normalize_header(rows[start][1]), start + 1
    width = len(rows[first_index][1])
    header, body = _pad_rows(header + ["column"] * (width - len(header)), rows[start:])
    name_columns = [column for column in range(width) if column != symbol_column]
    if symbol_column == 1:
        name_columns = [0, 2]
    elif width > 3:
        name_columns = [
            column
            for column in name_columns
            if not all(map(_NUMBER_PATTERN.fullmatch, _get_filled_cells(body, column)))
        ]
    if len(name_columns) != 2:
        return None
    header[symbol_column] = "kind"
    return _Layout(header, body, *name_columns)


def _iter_edge_rows(layout: _Layout, decode_name: Callable[[str], str]) -> Iterator[EdgeRow]:
    header, rows, *endpoint_columns = layout
    other_columns = [column for column in range(len(header)) if column not in endpoint_columns]
    mark_column = _find_mark_column(layout, other_columns)
    # In a saved result, every row is an edge, and its statistics can be zero.
    is_saved_result = "kind" in header and "adjacency_probability" in header
    weight_columns = [
        column
        for column in other_columns
        if header[column] in _WEIGHT_COLUMNS and not is_saved_result
    ]
    for line_number, row in rows:
        cells = {header[column]: row[column].strip() for column in other_columns}
        mark_cell = "" if mark_column is None else row[mark_column].strip()
        if mark_cell in _MISSING_MARKERS:
            mark_cell = ""
        names = [row[column] for column in endpoint_columns]
        if not parse_edge_symbol(mark_cell) and (names[1].strip() or mark_column is None):
            names = ["" if name.strip() in _MISSING_MARKERS else name for name in names]
        source, target = map(decode_name, names)
        is_edge = bool(source and target)
        is_edge &= not any(_FALSE_PATTERN.fullmatch(row[index].strip()) for index in weight_columns)
        try:
            mark = _parse_mark(mark_cell, bool(source and target))
            for column in other_columns:
                if column != mark_column and column not in weight_columns and is_edge:
                    _check_ignorable(header[column], row[column].strip(), mark_column is not None)
        except InputError as error:
            raise InputError(f"Line {line_number}: {error}") from None
        if is_edge and _FALSE_PATTERN.fullmatch(cells.get("directed", "")) and not mark:
            mark = "--"
        lag = cells.get("lag", "").removeprefix("-").removesuffix(".0")
        if lag.isdecimal() and lag.strip("0") and not source.endswith("]"):
            source += f"[t-{lag}]"
        yield EdgeRow(line_number, source, target, is_edge, mark, cells)


def _find_mark_column(layout: _Layout, columns: list[int]) -> int | None:
    """Return the column `kind`, or else one of edge symbols, or else one of edge types."""
    if "kind" in layout.header:
        return layout.header.index("kind")
    for parse_mark in parse_edge_symbol, parse_edge_type:
        for column in columns:
            cells = set(_get_filled_cells(layout.rows, column))
            marks = {cell for cell in cells - {"-"} if parse_mark(cell)}
            # Among numbers or comments, dashes denote a missing value.
            if any(cell.strip("-") for cell in marks) or (marks and 2 * len(marks) >= len(cells)):
                return column
    return None


def _parse_mark(cell: str, has_both_names: bool) -> str:
    symbol = parse_edge_symbol(cell)
    if not has_both_names:
        if cell.lower() in ("latent", "selected"):
            return cell.lower()
        if not symbol and (not cell or parse_edge_type(cell)):
            return ""
        raise InputError("An edge requires a source and a target.")
    mark = symbol or parse_edge_type(cell)
    if cell and not mark:
        raise InputError(f"Unknown edge kind {cell!r}. Use a symbol such as ->, -- or <->.")
    return mark or ""


def _check_ignorable(column_name: str, cell: str, has_marks: bool) -> None:
    """Raise InputError for a cell that may change the meaning of its edge."""
    if column_name == _SURPLUS_COLUMN and cell:
        raise InputError(f"The cell {cell!r} is beyond the last column of the header.")
    if cell.lower() == "false" and column_name != "directed" and not has_marks:
        raise InputError(
            f"The column {column_name!r} is false. Rename it to 'present' if that means no edge, "
            "or to 'directed' if it means an undirected edge. Otherwise, delete the column."
        )


def _normalize_header(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_]+", "_", cell.strip(" \t#'").lower()) for cell in cells]


def _pad_rows(
    header: list[str], rows: Sequence[NumberedRow]
) -> tuple[list[str], list[NumberedRow]]:
    width = max([len(header), *(len(row) for _, row in rows)])
    padded_rows = [(number, row + [""] * (width - len(row))) for number, row in rows]
    return header + [_SURPLUS_COLUMN] * (width - len(header)), padded_rows


def _get_filled_cells(rows: Sequence[NumberedRow], column: int) -> list[str]:
    cells = (row[column].strip() for _, row in rows)
    return [cell for cell in cells if cell not in _MISSING_MARKERS]

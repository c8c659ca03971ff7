"""Splitting of small delimited files, such as edge lists and matrices, into rows of cells."""

import csv
import io
import re
from collections.abc import Iterator

from sepset.graph.edge_tables import NumberedRow
from sepset.runtime.errors import InputError

_DELIMITERS = ",;\t| "
_DELIMITER_DECLARATION = re.compile(r'(?i)\A"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])')


def iter_row_candidates(text: str) -> Iterator[list[NumberedRow]]:
    """Yield the rows of `text` under each possible delimiter, without blank rows and comments.

    The caller selects the first candidate that has the expected layout. Excel's first line `sep=;`
    determines the delimiter.
    """
    delimiters = [delimiter for delimiter in _DELIMITERS if delimiter in text] or [","]
    if (declaration := _DELIMITER_DECLARATION.match(text)) and declaration[1] in _DELIMITERS:
        delimiters, text = [declaration[1]], text[declaration.end() :]
    errors = []
    for delimiter in delimiters:
        try:
            rows = list(_iter_rows(text, delimiter))
        except InputError as error:  # under a wrong delimiter, a line can be one oversized cell
            errors.append(error)
        else:
            yield rows
    if errors:
        raise errors[0]


def _iter_rows(text: str, delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            is_comment = (
                row[:1] == ["#"] if delimiter == " " else len(row) == 1 and row[0][:1] == "#"
            )
            if any(map(str.strip, row)) and not is_comment:
                yield reader.line_num, row[:-1] if delimiter == " " and not row[-1] else row
    except csv.Error as error:
        raise InputError(f"Line {reader.line_num}: {error}.") from None

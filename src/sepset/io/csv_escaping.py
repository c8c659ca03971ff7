"""Escaping of CSV cells against formula injection in spreadsheet applications."""

_ESCAPE_CHARACTER = "'"
_ESCAPED_PREFIXES = ("=", "+", "-", "@", "\t", "\r", _ESCAPE_CHARACTER)


def escape_cell(text: str) -> str:
    """Prefix `text` with an apostrophe if it starts like a formula or has outer whitespace."""
    if text.startswith(_ESCAPED_PREFIXES) or text != text.strip():
        return _ESCAPE_CHARACTER + text
    return text


def unescape_cell(cell: str) -> str:
    """Invert `escape_cell`. Strip the outer whitespace of a cell that is not escaped."""
    if cell.startswith(_ESCAPE_CHARACTER) and escape_cell(cell[1:]) == cell:
        return cell[1:]
    return cell.strip()

"""Printing. Results go to standard output, and diagnostics to standard error."""

import json
from collections.abc import Sequence
from typing import Any, Protocol

import typer


class PrintableResult(Protocol):
    """A result with a text form, a JSON form and notes."""

    @property
    def notes(self) -> Sequence[str]: ...

    def describe(self) -> str: ...

    def to_dict(self) -> dict[str, Any]: ...


def print_text(value: object) -> None:
    """Print `str(value)` to standard output."""
    typer.echo(str(value))


def print_file_content(text: str) -> None:
    """Print `text` as UTF-8, the encoding of every written file, whatever the locale."""
    typer.echo(text.rstrip("\r\n").encode())


def print_json(value: Any) -> None:
    """Print `value` as JSON to standard output."""
    print_text(json.dumps(value, indent=2, allow_nan=False))


def print_message(text: str) -> None:
    """Print `text` to standard error."""
    typer.echo(text, err=True)


def print_result(result: PrintableResult, *, as_json: bool) -> None:
    """Print `result` to standard output, and its notes to standard error."""
    if as_json:
        print_json(result.to_dict())
    else:
        print_text(result.describe())
    for note in result.notes:
        print_message(f"Note: {note}")

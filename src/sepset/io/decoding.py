"""Decoding of bytes to text."""

import math
import re

from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message

BYTE_ORDER_MARK = "\ufeff"

_CANDIDATE_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of precedence
_BINARY_PREFIX_LENGTH = 64  # binary formats have a NUL within this many leading bytes
_REMEDY = "pass its code page as `encoding` (--encoding), such as 'cp1251' or 'shift_jis'"


class LegacyEncodingAssumed(Message):
    template = f"The file is not Unicode, and was read as Windows-1252. If not correct, {_REMEDY}."


def resolve_encoding(
    content: bytes, path: object, encoding: str | None
) -> tuple[str, list[Message]]:
    """Return `encoding`, or else the encoding of `content`, with a diagnostic if it is assumed."""
    if encoding is not None:
        return encoding, []
    from charset_normalizer import from_bytes

    # The library's plausibility ranking prefers "Î”p" to "Δp", so only validity is used.
    matches = from_bytes(
        content, cp_isolation=_CANDIDATE_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise make_decode_error(path, None)
    encoding = min((match.encoding for match in matches), key=_CANDIDATE_ENCODINGS.index)
    return encoding, [LegacyEncodingAssumed()] if encoding == "cp1252" else []


def decode_text(content: bytes, path: object, encoding: str | None) -> tuple[str, list[Message]]:
    """Return the text of `content`, and the diagnostics. `path` is used in error messages."""
    resolved_encoding, diagnostics = resolve_encoding(content, path, encoding)
    try:
        text = content.decode(resolved_encoding).removeprefix(BYTE_ORDER_MARK)
    except UnicodeError:
        raise make_decode_error(path, encoding) from None
    if "\0" in text[:_BINARY_PREFIX_LENGTH]:
        raise make_decode_error(path, encoding)
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text, diagnostics


def make_decode_error(path: object, encoding: str | None) -> InputError:
    """Return the error for a file that is invalid in `encoding`, or in every candidate if None."""
    encodings = encoding or "UTF-8, UTF-16 or Windows-1252"
    return InputError(
        f"Cannot read {path}: it is not a text file in {encodings}. If it is text, {_REMEDY}."
    )


def remove_code_fence(text: str) -> str:
    """Blank the Markdown fence around pasted `text`, if it has one."""
    match = re.fullmatch(r"(\s*+)```[\w-]*+([\r\n].*[\r\n])```\s*", text, re.DOTALL)
    return match[1] + match[2] if match else text


def normalize_newlines(text: str) -> str:
    """Replace each CRLF and CR with LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

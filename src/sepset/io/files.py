"""File access with gzip decompression. I/O errors become InputError."""

import gzip
import io
import os
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO, TypeAlias

from sepset.io.decoding import decode_text, make_decode_error, resolve_encoding
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message
from sepset.runtime.progress import logger
from sepset.runtime.validation import check_encoding

PathLike: TypeAlias = str | os.PathLike[str]

_MEBIBYTE = 1 << 20

MAX_IN_MEMORY_BYTES = 512 * _MEBIBYTE
"""The size limit of a file that is read into memory at once."""
MAX_COMPRESSION_RATIO = 250
"""The limit on decompressed bytes per compressed byte, which guards against gzip bombs."""
_RATIO_EXEMPT_BYTES = 16 * _MEBIBYTE
"""The decompressed size up to which `MAX_COMPRESSION_RATIO` is not enforced."""

_ENCODING_SAMPLE_BYTES = _MEBIBYTE
_GZIP_BUFFER_BYTES = 1 << 16
_MAX_GZIP_READ_BYTES = 4 * _MEBIBYTE
_GZIP_MAGIC = b"\x1f\x8b"
_NON_ASCII_BYTES = bytes(range(0x80, 0x100))


class TextStream(NamedTuple):
    """An open text file."""

    file: TextIO
    raw_file: BinaryIO
    """The underlying file, before decompression."""
    diagnostics: list[Message]


def read_bytes(path: PathLike) -> bytes:
    """Return the decompressed content of `path`, or of standard input if `path` is "-"."""
    content = read_prefix(path, MAX_IN_MEMORY_BYTES + 1)
    if len(content) > MAX_IN_MEMORY_BYTES:
        raise InputError(
            f"Cannot read {path}: it exceeds {MAX_IN_MEMORY_BYTES // _MEBIBYTE} MB. Only tables in "
            "delimited text or Parquet files may be larger."
        )
    return content


def read_prefix(path: PathLike, max_byte_count: int) -> bytes:
    """Return up to `max_byte_count` bytes from the start of the decompressed content."""
    with _open_binary(path) as (decompressed_file, _):
        return decompressed_file.read(max_byte_count)


@contextmanager
def open_text(path: PathLike, encoding: str | None) -> Iterator[TextStream]:
    """Open `path` for decoding. If `encoding` is None, it is detected from a prefix of the file."""
    sample = read_prefix(path, _ENCODING_SAMPLE_BYTES)
    if len(sample) == _ENCODING_SAMPLE_BYTES and b"\0" not in sample:
        sample = sample.rstrip(_NON_ASCII_BYTES)  # the prefix may end inside a UTF-8 character
    encoding, diagnostics = resolve_encoding(sample, path, encoding)
    with _open_binary(path) as (decompressed_file, raw_file):
        try:
            yield TextStream(io.TextIOWrapper(decompressed_file, encoding), raw_file, diagnostics)
        except UnicodeError:
            raise make_decode_error(path, encoding) from None


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Return the decoded content of `path`, and log the diagnostics of the decoding."""
    check_encoding(encoding)
    text, diagnostics = decode_text(read_bytes(path), path, encoding)
    for diagnostic in diagnostics:
        logger.warning("Note on %s: %s", path, diagnostic)
    return text


def check_writable(path: PathLike) -> None:
    """Raise InputError if `path` is a directory, or its parent directory does not exist."""
    output_path = Path(path).expanduser()
    if output_path.is_dir():
        raise InputError(f"Cannot write {path}: it is a directory.")
    if not output_path.parent.is_dir():
        raise InputError(f"Cannot write {path}: its parent directory does not exist.")


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Write `content` to a temporary file and rename it. A failure leaves `path` unchanged."""
    output_path = Path(path).expanduser().resolve()
    temporary_path = output_path.parent / f".{uuid.uuid4().hex}.part"
    try:
        try:
            temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
            if output_path.is_file():
                temporary_path.chmod(output_path.stat().st_mode)
            temporary_path.replace(output_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {_format_error(error)}.") from None


@contextmanager
def _open_binary(path: PathLike) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Yield the decompressed stream and the raw file. They are identical unless it is gzipped."""
    try:
        with _open_file_or_stdin(path) as file:
            raw_file = file if file.seekable() else io.BytesIO(file.read(MAX_IN_MEMORY_BYTES + 1))
            start_offset = raw_file.tell()
            is_gzipped = raw_file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
            raw_file.seek(start_offset)
            if is_gzipped:
                gzip_reader = _BoundedGzipReader(raw_file, path)
                yield io.BufferedReader(gzip_reader, _GZIP_BUFFER_BYTES), raw_file
            else:
                yield raw_file, raw_file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {_format_error(error)}.") from None


def _open_file_or_stdin(path: PathLike) -> AbstractContextManager[BinaryIO]:
    if path == "-":
        return nullcontext(sys.stdin.buffer)
    return Path(path).expanduser().open("rb")


class _BoundedGzipReader(io.RawIOBase):
    """A gzip stream that raises InputError when it exceeds `MAX_COMPRESSION_RATIO`."""

    def __init__(self, raw_file: BinaryIO, path: PathLike) -> None:
        self._raw_file = raw_file
        self._path = path
        self._gzip_file = gzip.GzipFile(fileobj=raw_file, mode="rb")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self._gzip_file.readinto(memoryview(buffer)[:_MAX_GZIP_READ_BYTES])
        max_size = max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * self._raw_file.tell())
        if self._gzip_file.tell() > max_size:
            raise InputError(
                f"Cannot read {self._path}: it decompresses to more than {MAX_COMPRESSION_RATIO} "
                "times "
                "its compressed size. If the file is trusted, decompress it first."
            )
        return byte_count


def _format_error(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()

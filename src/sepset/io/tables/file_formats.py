"""The signatures that identify binary file formats, and the error for a corrupt file."""

import re
from enum import StrEnum

from sepset.runtime.errors import InputError

GZIP_SIGNATURE = b"\x1f\x8b"
SIGNATURE_LENGTH = 32
"""The number of leading bytes that `detect_binary_format` requires."""


class FileFormat(StrEnum):
    """A binary format. The value is its name in a message."""

    PARQUET = "Parquet"
    WORKBOOK = "a workbook"
    FEATHER = "Feather"
    ARROW_STREAM = "an Arrow stream"
    STATA = "a Stata file"
    SPSS = "an SPSS file"
    SAS = "a SAS file"
    SAS_TRANSPORT = "a SAS transport file"


_SIGNATURES = {
    FileFormat.PARQUET: rb"PAR1\x15",  # the magic number, and the first Thrift field header
    FileFormat.WORKBOOK: rb"PK\x03\x04|\xd0\xcf\x11\xe0",  # ZIP (.xlsx) and OLE2 (.xls)
    FileFormat.FEATHER: rb"ARROW1\0|FEA1\0",
    FileFormat.ARROW_STREAM: rb"\xff\xff\xff\xff",
    # Before Stata 13, the header starts with the release number, the byte order and the file type.
    FileFormat.STATA: rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    FileFormat.SPSS: rb"\$FL[23]@\(#\)",
    FileFormat.SAS: rb"\0{12}\xc2\xea\x81\x60",
    FileFormat.SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB",
}


def detect_binary_format(prefix: bytes) -> FileFormat | None:
    """Return the format of a file that starts with `prefix`, or None if it may be text."""
    return next((key for key, pattern in _SIGNATURES.items() if re.match(pattern, prefix)), None)


def make_corrupt_file_error(path: object, file_format: FileFormat, error: Exception) -> InputError:
    """Return the InputError for `error`, which a parser raised for the file at `path`."""
    cause = str(error).partition("\n")[0].rstrip(".")
    return InputError(
        f"Cannot read {path} as {file_format}: {cause}. Save the table again, or as CSV."
    )

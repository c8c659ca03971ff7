"""The envelope of sepset's JSON files: a format name and a version."""

import json
from typing import Any

from sepset.runtime.errors import InputError

GRAPH_FORMAT, RESULT_FORMAT = "sepset graph", "sepset result"
CURRENT_VERSIONS = {GRAPH_FORMAT: 1, RESULT_FORMAT: 3}


def parse_document(text: str) -> dict[str, Any]:
    """Parse a JSON object. Raise InputError if its version is newer than this release supports."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise InputError("The JSON exceeds the limit on nesting depth or integer length.") from None
    if not isinstance(document, dict):
        raise InputError("Line 1: expected a JSON object.")
    format_name = RESULT_FORMAT if document.get("format") == RESULT_FORMAT else GRAPH_FORMAT
    max_version, version = CURRENT_VERSIONS[format_name], document.get("version", 1)
    if version not in range(1, max_version + 1):
        raise InputError(
            f"The file has format version {version!r}, but this release supports up to "
            f"{max_version}. Upgrade sepset to open it."
        )
    return document

"""Converts a saved result of an earlier format version to the current one."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Document: TypeAlias = dict[str, Any]


def migrate_document(document: Document) -> Document:
    """Apply each migration from the version of `document` on. Raise KeyError on a missing key."""
    while migrate := _MIGRATIONS.get(document["version"]):
        document = migrate(document) | {"version": document["version"] + 1}
    return document


def _migrate_version_1(document: Document) -> Document:
    """Rename keys, and add the assumptions that version 1 implied by its score or test."""
    document = _rename_keys(
        document,
        beyond_class="has_extra_orientations",
        replicates="replicate_count",
        tally="edge_counts",
        sketches="pair_summaries",
    )
    document["columns"] = [
        _rename_keys(
            column,
            role="type",
            missing="missing_count",
            levels="level_count",
            spread="standard_deviation",
            reason="omission_reason",
        )
        for column in document["columns"]
    ]
    document["pair_summaries"] = [
        _rename_keys(summary, groups="group_labels", rows="group_sizes", shares="level_fractions")
        for summary in document["pair_summaries"]
    ]
    # Version 1 called the linear score on a mixed table "mixed". The test of that name is additive.
    score, test = document["score"], document["test"]
    document["assumptions"] = []
    if score in ("linear", "mixed") or test == "fisher_z":
        document["assumptions"] = ["linearity"]
    elif score in ("spline", "mixed spline") or test == "mixed":
        document["assumptions"] = ["additivity"]
    return document


def _migrate_version_2(document: Document) -> Document:
    """Version 2 had no lagged search."""
    return document | {"max_lag": 0}


def _rename_keys(record: Mapping[str, Any], **new_keys: str) -> Document:
    return {new_keys.get(key, key): record[key] for key in record}


_MIGRATIONS: dict[int, Callable[[Document], Document]] = {
    1: _migrate_version_1,
    2: _migrate_version_2,
}

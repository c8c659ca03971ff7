"""The current version of the saved result format.

These field names are the file format, and are independent of the attribute names of a result. A
change to them needs a new version in `json_documents.py` and a step in `migrations.py`.
"""

import sys
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

Finite: TypeAlias = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Probability: TypeAlias = Annotated[float, Meta(ge=0, le=1)]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=sys.maxsize)]
OptionValue: TypeAlias = str | bool | int | Finite | list[str | int | Finite] | dict[str, str]


class _Record(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class EdgeRecord(_Record):
    source: str
    target: str
    kind: str


class OutcomeRecord(_Record):
    x: str
    y: str
    given: list[str]
    test: str
    log_p: Finite | None
    """None stands for minus infinity, which JSON cannot represent."""
    rows: Count | None
    informative: bool


class EvidenceRecord(_Record):
    a: str
    b: str
    adjacency: str
    ground: Literal["knowledge", "collider", "rule", "noise", "time"] | None = None
    direction: str = ""
    coefficient: Finite | None = None
    score_difference: Finite | None = None
    adjacency_probability: Probability | None = None
    forward_probability: Probability | None = None
    """Of a -> b, where a precedes b in `nodes`."""
    strength: Finite | None = None
    test: OutcomeRecord | None = None
    residual_test: OutcomeRecord | None = None


class ConflictRecord(_Record):
    pair: tuple[str, str]
    text: str


class KnowledgeRecord(_Record):
    tiers: list[list[str]]
    closed_tiers: list[int]
    roots: list[str]
    forbidden: list[tuple[str, str]]
    required: list[tuple[str, str]]


class ColumnRecord(_Record):
    name: str
    type: str
    missing_count: Count
    level_count: Count
    mean: Finite | None = None
    standard_deviation: Finite | None = None
    omission_reason: str | None = None


class PairSummaryRecord(_Record):
    x: str
    y: str
    group_labels: list[str]
    group_sizes: list[Count]
    quartiles: list[list[Finite]] | None = None
    levels: list[str] | None = None
    level_fractions: list[list[Finite]] | None = None


class ResultDocument(_Record):
    """The top level. `kind`, `nodes`, `latent` and `edges` are those of a graph file."""

    format: str
    version: int
    method: str
    rows: Count | None
    max_lag: Count
    """If positive, `nodes` are those of a window, such as "x" and "x[t-1]"."""
    test: str | None
    alpha: Finite | None
    score: str | None
    assumptions: list[Literal["linearity", "additivity"]]
    has_extra_orientations: bool
    kind: str
    nodes: list[str]
    latent: list[str]
    edges: list[EdgeRecord]
    options: dict[str, OptionValue]
    knowledge: KnowledgeRecord | None
    notes: list[str]
    set_aside: dict[str, str]
    conflicts: list[ConflictRecord]
    replicate_count: Count | None
    edge_counts: list[tuple[str, str, str, Count]]
    """Rows (source, target, kind, number of subsamples)."""
    columns: list[ColumnRecord]
    pair_summaries: list[PairSummaryRecord]
    evidence: list[EvidenceRecord]
    accepted_dags: list[Count] | None = None
    """Adjacency matrices as bit masks: bit `i * len(nodes) + j` is `nodes[i] -> nodes[j]`."""

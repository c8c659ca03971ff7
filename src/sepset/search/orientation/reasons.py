"""Why an edge source -> target was oriented. Nodes are variable indices."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from sepset.results.evidence import Ground


@dataclass(frozen=True)
class KnowledgeReason:
    """The prior knowledge forbids the reverse direction."""

    ground: ClassVar[Ground] = "knowledge"


@dataclass(frozen=True)
class ColliderReason:
    """The edge is part of the v-structure source -> target <- `other_parent`."""

    ground: ClassVar[Ground] = "collider"
    other_parent: int


@dataclass(frozen=True)
class MeekReason:
    """Meek's rule number `rule` applies, with `nodes` as the other nodes of its pattern."""

    ground: ClassVar[Ground] = "rule"
    rule: int
    nodes: tuple[int, ...]


@dataclass(frozen=True)
class NoiseReason:
    """An additive noise model fits this direction and not the reverse."""

    ground: ClassVar[Ground] = "noise"


OrientationReason: TypeAlias = KnowledgeReason | ColliderReason | MeekReason | NoiseReason

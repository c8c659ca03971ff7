"""PC-stable and SGS: the skeleton, then the v-structures, then Meek's rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from sepset.graph.causal_graph import CausalGraph
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message
from sepset.search.base import Explanation
from sepset.search.constraint.base import ConstraintSearch
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.evidence import PcEvidenceProvider
from sepset.search.constraint.skeleton import Skeleton, find_skeleton
from sepset.search.constraint.skeleton_diagnostics import (
    describe_skeleton,
    find_knowledge_conflicts,
)
from sepset.search.constraint.triples import (
    UnshieldedTriples,
    classify_unshielded_triples,
    find_triple_conflicts,
)
from sepset.search.constraint.v_structures import (
    OpposedVStructures,
    find_confounded_pairs,
    orient_v_structures,
)
from sepset.search.diagnostics import report_latent_confounders
from sepset.search.orientation.state import Orientation
from sepset.search.problem import Problem

MAX_SGS_VARIABLES = 20  # 2**18 conditioning sets per pair


class PcStructure(NamedTuple):
    """The output of `PcSearch.learn`."""

    context: ConstraintSearchContext
    skeleton: Skeleton


class OrientedPcStructure(NamedTuple):
    """The output of `PcSearch.orient`."""

    graph: CausalGraph
    context: ConstraintSearchContext
    skeleton: Skeleton
    triples: UnshieldedTriples
    orientation: Orientation


@dataclass(frozen=True, kw_only=True)
class PcSearch(ConstraintSearch[PcStructure, OrientedPcStructure]):
    """PC-stable, with the collider rule of PC-Max."""

    supports_lags = True
    causal_sufficiency = True
    is_exhaustive: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return "pc"

    def learn(self, problem: Problem) -> PcStructure:
        context = self.create_context(problem)
        return PcStructure(context, find_skeleton(context, exhaustive=self.is_exhaustive))

    def orient(self, structure: PcStructure, problem: Problem) -> OrientedPcStructure:
        context, skeleton = structure
        orientation = Orientation(skeleton.to_pdag(), context.test.names)
        triples = classify_unshielded_triples(context, skeleton, conservative=self.is_exhaustive)
        orientation.apply_knowledge(context.constraints)
        orient_v_structures(orientation, triples)
        orientation.apply_meek_rules(triples.find_possible_colliders())
        graph = orientation.to_graph(problem.dataset.header)
        return OrientedPcStructure(graph, context, skeleton, triples, orientation)

    def explain(self, oriented: OrientedPcStructure, problem: Problem) -> Explanation:
        _, context, skeleton, triples, orientation = oriented
        names, parents = context.test.names, orientation.graph.parents
        return self.build_explanation(
            context,
            evidence_provider=PcEvidenceProvider(
                test=context.test,
                log_alpha=context.log_alpha,
                skeleton=skeleton,
                triples=triples,
                orientation=orientation,
            ),
            conflicts=[
                *find_knowledge_conflicts(context, skeleton),
                *orientation.conflicts,
                *find_triple_conflicts(triples, names, lambda a, b: a in parents[b]),
            ],
            diagnostics=[
                *describe_skeleton(context, skeleton),
                *report_latent_confounders(
                    find_confounded_pairs(triples), names, OpposedVStructures()
                ),
            ],
            has_extra_orientations=orientation.has_extra_orientations,
        )


@dataclass(frozen=True, kw_only=True)
class SgsSearch(PcSearch):
    """SGS, which conditions on every subset of the other variables."""

    supports_lags = False
    is_exhaustive = True

    @property
    def name(self) -> str:
        return "sgs"

    def configure(self, problem: Problem) -> tuple[Self, Sequence[Message]]:
        variable_count = len(problem.dataset.names)
        if variable_count > MAX_SGS_VARIABLES:
            raise InputError(
                f"method='sgs' tests every subset of the columns, and supports at most "
                f"{MAX_SGS_VARIABLES} columns, got {variable_count:,}. Use method='pc'."
            )
        return super().configure(problem)

"""FCI and RFCI, which learn a PAG and do not assume causal sufficiency."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import sort_edges
from sepset.graph.pag_builder import PagBuilder
from sepset.independence.work_budget import WORK_BUDGET
from sepset.results.evidence import Conflict
from sepset.runtime.messages import Message
from sepset.runtime.validation import check_flag
from sepset.search.base import Explanation
from sepset.search.constraint.base import ConstraintSearch
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.evidence import FciEvidenceProvider
from sepset.search.constraint.pag_orientation import (
    DiscriminatingPathResolver,
    find_separable_collider_edges,
    orient_pag,
)
from sepset.search.constraint.possible_dsep import prune_by_edge_candidates, prune_by_possible_dsep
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
from sepset.search.problem import Problem


class PossibleDsepTruncated(Message):
    template = (
        "For {edge_count:count edge}, only the {max_set_count:,} smallest subsets of "
        "Possible-D-SEP were tested. A larger subset might remove such an edge."
    )
    edge_count: int
    max_set_count: int


class MarkRejected(Message):
    template = (
        "The mark at {node} on its edge with {neighbor} stays a circle: the mark that {rule} "
        "implies contradicts the knowledge or other ancestral relations."
    )
    node: str
    neighbor: str
    rule: str


class ForbiddenPairsAdjacent(Message):
    template = (
        "The knowledge allows no direct edge between {pairs:names}, but no set separates them. "
        "The PAG keeps them adjacent: either there is a latent confounder, or the knowledge is "
        "wrong."
    )
    pairs: tuple[str, ...]


class FciStructure(NamedTuple):
    """The output of `FciSearch.learn`."""

    context: ConstraintSearchContext
    skeleton: Skeleton
    triples: UnshieldedTriples
    truncated_edge_count: int = 0
    """The number of edges for which the work budget skipped subsets of Possible-D-SEP."""


class OrientedFciStructure(NamedTuple):
    """The output of `FciSearch.orient`."""

    graph: CausalGraph
    structure: FciStructure
    builder: PagBuilder


@dataclass(frozen=True, kw_only=True)
class FciSearch(ConstraintSearch[FciStructure, OrientedFciStructure]):
    """FCI, with Zhang's complete orientation rules."""

    supports_lags = True
    causal_sufficiency: ClassVar[bool] = False

    selection_bias: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("selection_bias", self.selection_bias)

    @property
    def name(self) -> str:
        return "fci"

    def learn(self, problem: Problem) -> FciStructure:
        context = self.create_context(problem)
        skeleton = find_skeleton(context)
        triples = classify_unshielded_triples(context, skeleton)
        pruned, truncated_edge_count = prune_by_possible_dsep(
            context, skeleton, triples, selection_bias=self.selection_bias
        )
        if pruned.edge_count < skeleton.edge_count:
            triples = classify_unshielded_triples(context, pruned)
        return FciStructure(context, pruned, triples, truncated_edge_count)

    def orient(self, structure: FciStructure, problem: Problem) -> OrientedFciStructure:
        context, skeleton, triples, _ = structure
        resolver = DiscriminatingPathResolver(context, skeleton, verify_edges=False)
        builder = orient_pag(
            context, skeleton, triples, resolver, selection_bias=self.selection_bias
        )
        return OrientedFciStructure(_build_graph(builder, problem), structure, builder)

    def explain(self, oriented: OrientedFciStructure, problem: Problem) -> Explanation:
        context, skeleton, triples, truncated_edge_count = oriented.structure
        names, builder = context.test.names, oriented.builder
        diagnostics = describe_skeleton(context, skeleton)
        if truncated_edge_count:
            max_set_count = WORK_BUDGET.max_possible_dsep_sets
            diagnostics.append(PossibleDsepTruncated(truncated_edge_count, max_set_count))
        pairs = skeleton.adjacent.pairs
        if forbidden_pairs := pairs[~context.constraints.allows_adjacency(pairs)].tolist():
            labels = (" and ".join(sorted((names[a], names[b]))) for a, b in forbidden_pairs)
            diagnostics.append(ForbiddenPairsAdjacent(tuple(sorted(labels))))
        return self.build_explanation(
            context,
            evidence_provider=FciEvidenceProvider(
                test=context.test,
                log_alpha=context.log_alpha,
                skeleton=skeleton,
                triples=triples,
                builder=builder,
            ),
            conflicts=[
                *find_knowledge_conflicts(context, skeleton),
                *_find_mark_conflicts(builder, names),
                *find_triple_conflicts(triples, names, lambda a, b: builder.marks[b][a] == "arrow"),
            ],
            diagnostics=diagnostics,
        )


@dataclass(frozen=True, kw_only=True)
class RfciSearch(FciSearch):
    """RFCI, which replaces the Possible-D-SEP stage by tests during the orientation."""

    @property
    def name(self) -> str:
        return "rfci"

    def learn(self, problem: Problem) -> FciStructure:
        context = self.create_context(problem)
        skeleton = find_skeleton(context)
        return FciStructure(context, skeleton, classify_unshielded_triples(context, skeleton))

    def orient(self, structure: FciStructure, problem: Problem) -> OrientedFciStructure:
        """Orient, remove the edges that the additional tests separate, and repeat."""
        context, skeleton, triples, _ = structure
        while True:
            resolver = DiscriminatingPathResolver(
                context,
                skeleton,
                verify_edges=True,
                separable_edges=find_separable_collider_edges(context, triples),
            )
            builder = orient_pag(
                context, skeleton, triples, resolver, selection_bias=self.selection_bias
            )
            if not resolver.separable_edges:
                break
            previous_edge_count, pairs = skeleton.edge_count, skeleton.adjacent.pairs.tolist()
            edge_candidates = [resolver.separable_edges.get((x, y), ()) for x, y in pairs]
            skeleton, _ = prune_by_edge_candidates(context, skeleton, edge_candidates)
            if skeleton.edge_count == previous_edge_count:  # the knowledge requires those edges
                break
            triples = classify_unshielded_triples(context, skeleton)
        structure = FciStructure(context, skeleton, triples)
        return OrientedFciStructure(_build_graph(builder, problem), structure, builder)


def _build_graph(builder: PagBuilder, problem: Problem) -> CausalGraph:
    header = problem.dataset.header
    edges = sort_edges(builder.to_edges(problem.dataset.names), header)
    return CausalGraph.from_validated(header, edges, "pag")


def _find_mark_conflicts(builder: PagBuilder, names: Sequence[str]) -> list[Conflict]:
    """Return a conflict for each circle whose mark was rejected as non-ancestral."""
    return [
        Conflict(names[a], names[b], MarkRejected(names[a], names[b], reason.rule))
        for (a, b), reason in builder.rejected_marks.items()
        if builder.marks[a][b] == "circle"
    ]

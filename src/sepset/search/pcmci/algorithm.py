"""PCMCI+, as pipeline steps. It shares the orientation and the evidence of PC."""

from dataclasses import dataclass

import numpy as np

from sepset.data.table import Table
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import sort_edges
from sepset.graph.graph_kinds import GraphKind
from sepset.graph.lagged import parse_lagged_name
from sepset.graph.mixed_graph import to_named_edges
from sepset.runtime.arrays import Ints
from sepset.search.constraint.conditioning_sets import NO_NODE
from sepset.search.constraint.pc import OrientedPcStructure, PcSearch, PcStructure
from sepset.search.constraint.skeleton import Skeleton, list_candidates
from sepset.search.constraint.v_structures import orient_v_structures
from sepset.search.orientation.state import Orientation
from sepset.search.pcmci.lagged_parents import select_lagged_parents
from sepset.search.pcmci.momentary import (
    MomentaryTest,
    classify_triples_by_majority,
    prune_momentary_edges,
)
from sepset.search.problem import Problem


@dataclass(frozen=True, kw_only=True)
class _MomentarySkeleton(Skeleton):
    test: MomentaryTest


@dataclass(frozen=True, kw_only=True)
class PcmciPlusSearch(PcSearch):
    """PCMCI+ with the majority rule. Its windows include the lagged parents of lagged nodes."""

    window_length_factor = 2

    @property
    def name(self) -> str:
        return "pcmci_plus"

    def learn(self, problem: Problem) -> PcStructure:
        context, table = self.create_context(problem), problem.table
        present = np.flatnonzero(table.lags == 0)
        lagged = np.flatnonzero((table.lags > 0) & (table.lags <= self._get_max_lag(table)))
        lagged_pairs = np.column_stack([present.repeat(len(lagged)), np.tile(lagged, len(present))])
        parents = select_lagged_parents(context, lagged_pairs)
        test = MomentaryTest(context, _shift_parents(parents.to_matrix(len(present)), problem))
        pairs = np.concatenate([np.transpose(np.triu_indices(len(present), 1)), parents.pairs])
        edges, separated = prune_momentary_edges(
            test, pairs[np.lexsort(pairs.T[::-1])].astype(np.int32)
        )
        is_allowed = context.constraints.allows_adjacency(edges.pairs)
        skeleton = _MomentarySkeleton(
            adjacent=edges.select_rows(is_allowed),
            separated=[*parents.separated, *separated],
            forbidden=edges.select_rows(~is_allowed),
            marginally_dependent=edges,
            untestable_pairs=edges.pairs[:0],
            candidates=list_candidates(context, edges),
            is_truncated=np.zeros(len(table.names), np.bool_),
            functions={},
            test=test,
        )
        return PcStructure(context, skeleton)

    def orient(self, structure: PcStructure, problem: Problem) -> OrientedPcStructure:
        context, skeleton = structure
        assert isinstance(skeleton, _MomentarySkeleton)
        orientation = Orientation(skeleton.to_pdag(), context.test.names)
        triples = classify_triples_by_majority(skeleton.test, orientation.graph)
        triples.collider_margin[skeleton.forbidden.match_pairs(triples.nodes)[0]] = np.nan
        orientation.apply_knowledge(context.constraints)
        orient_v_structures(orientation, triples)
        orientation.apply_meek_rules(triples.find_possible_colliders())
        max_lag = self._get_max_lag(problem.table)
        nodes = [node for node in problem.table.header if parse_lagged_name(node)[1] <= max_lag]
        edges = sort_edges(to_named_edges(orientation.graph, orientation.names), nodes)
        kind: GraphKind = "pdag" if any(orientation.graph.undirected) else "dag"
        graph = CausalGraph.from_validated(nodes, edges, kind)
        return OrientedPcStructure(graph, context, skeleton, triples, orientation)

    def _get_max_lag(self, table: Table) -> int:
        assert table.window
        return table.window.max_lag // self.window_length_factor


def _shift_parents(present_parents: Ints, problem: Problem) -> Ints:
    """Extend the padded parents of the present nodes to all nodes, as far as the window reaches."""
    series, lags = problem.constraints.series, problem.table.lags
    nodes = np.full((series.max() + 1, 2 * lags.max() + 1), NO_NODE, np.int32)
    nodes[series, lags] = np.arange(len(series))
    parents = np.vstack([present_parents, np.full_like(present_parents[:1], NO_NODE)])[
        nodes[series, 0]
    ]
    shifted: Ints = nodes[series[parents], lags[parents] + lags[:, None]]
    shifted[parents == NO_NODE] = NO_NODE
    return shifted

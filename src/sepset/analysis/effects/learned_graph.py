"""The plan for a learned graph, whose missing edges may only be too weak to detect.

The estimate adjusts for the graph's set and for all that precedes the cause. Each error that the
search may have made near the cause is an `Alternative`, which the interval then covers too.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sepset.analysis.effects.identification import Identification, OrientationCase
from sepset.analysis.effects.plan import (
    ZERO_EFFECT,
    Alternative,
    Plan,
    PlannedCase,
    Strategy,
    describe_missing_adjustment_set,
    select_strategy,
)
from sepset.graph.edges import TO_CHILD, TO_NEIGHBOR, TO_PARENT
from sepset.knowledge.prior import Knowledge
from sepset.results.search_result import SearchResult
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import Message

MIN_ASSUMED_ARROW_PROBABILITY = 0.9
"""The interval allows for the reversal of a less probable arrow at the cause. Calibration caps the
probability of an arrow from data below 0.95, so a higher limit would put 0 in every interval."""


class PathNotFound(Message):
    template = (
        "The learned graph has no path from {cause} to {outcome}. A weak path can go undetected, "
        "so the effect is estimated rather than set to 0."
    )
    cause: str
    outcome: str


class ArrowsAssumed(Message):
    template = (
        "The interval takes the learned direction of {arrows:names 4} as true. To rely on "
        "knowledge instead, pass tiers to the search."
    )
    arrows: tuple[str, ...]


class KnownOrder(NamedTuple):
    """What the prior knowledge states about the other variables, relative to the cause."""

    earlier: set[str]
    """The cause has no effect on these."""
    simultaneous: set[str]
    """These are in the same open tier."""
    later: set[str]
    """These have no effect on the cause."""


def find_known_order(knowledge: Knowledge, cause: str) -> KnownOrder:
    """Read the tiers, the roots and the required edges."""
    earlier = {*knowledge.roots, *(a for a, b in knowledge.required if b == cause)}
    later = {b for a, b in knowledge.required if a == cause}
    simultaneous: set[str] = set()
    for index, tier in enumerate(knowledge.tiers):
        if cause in tier:
            earlier.update(*knowledge.tiers[:index])
            later.update(*knowledge.tiers[index + 1 :])
            (earlier if index + 1 in knowledge.closed_tiers else simultaneous).update(tier)
    earlier.discard(cause)
    return KnownOrder(earlier, simultaneous - earlier - later - {cause}, later - earlier)


def plan_learned_graph(identification: Identification, result: SearchResult) -> Plan:
    """Plan the estimates for the graph of `result`, with its knowledge and its probabilities."""
    cause, outcome = identification.cause, identification.outcome
    planner = _Planner(result, cause, outcome)
    if outcome in planner.order.earlier:
        return Plan(cause, outcome, (PlannedCase((), ZERO_EFFECT),), (), is_learned_graph=True)
    cases = tuple(map(planner.plan_case, identification.cases))
    diagnostics = describe_missing_adjustment_set(identification)
    if all(case.has_zero_effect for case in identification.cases) and any(
        case.strategy != ZERO_EFFECT for case in cases
    ):
        diagnostics.append(PathNotFound(cause, outcome))
    if planner.assumed_arrows:
        diagnostics.append(ArrowsAssumed(tuple(planner.assumed_arrows)))
    return Plan(cause, outcome, cases, tuple(diagnostics), is_learned_graph=True)


class _Planner:
    """Plans each case of one query."""

    def __init__(self, result: SearchResult, cause: str, outcome: str) -> None:
        self._graph = graph = result.graph
        self._cause, self._outcome = cause, outcome
        knowledge = result.knowledge or Knowledge()
        order = find_known_order(knowledge, cause)
        self.order = KnownOrder(*(names.intersection(graph.nodes) for names in order))
        # A forbidden edge is how `suggest_knowledge` records which of two variables is first.
        self._non_children = {b for a, b in knowledge.forbidden if a == cause} & set(graph.nodes)
        non_parents = order.later.union(a for a, b in knowledge.forbidden if b == cause)
        self._may_be_reversed = outcome not in non_parents and cause not in knowledge.roots
        self.assumed_arrows: list[str] = []
        self._uncertain_parents: list[str] = []
        self._uncertain_children: list[str] = []
        parents = sorted(graph.parents(cause) - order.earlier - self._non_children)
        children = graph.children(cause) - non_parents if cause not in knowledge.roots else ()
        arrows = [(parent, cause) for parent in parents]
        arrows += [(cause, child) for child in sorted(children)]
        # An exact 0 must not depend on a learned arrow, however probable.
        outcome_descendants: set[str] = set()
        if graph.kind not in ("mag", "pag"):
            outcome_descendants = {outcome, *graph.descendants(outcome)}
        for source, target in arrows:
            probability = result.why(source, target).forward_probability
            is_probable = probability is None or probability >= MIN_ASSUMED_ARROW_PROBABILITY
            if is_probable and not (target == cause and source in outcome_descendants):
                self.assumed_arrows.append(f"{source} -> {target}")
            elif target == cause:
                self._uncertain_parents.append(source)
            else:
                self._uncertain_children.append(target)

    def plan_case(self, case: OrientationCase) -> PlannedCase:
        """Return the strategy for `case`, and its alternatives."""
        if case.adjustment_set is None and not case.has_zero_effect:
            return PlannedCase(case.assumed_edges, select_strategy(case))
        if self._graph.kind in ("mag", "pag"):
            return PlannedCase(case.assumed_edges, self._plan_ancestral_graph(case))
        ancestors = _find_reachable(case, [self._cause], TO_PARENT) - {self._cause}
        reversals = tuple(self._iter_reversed_parents(case))
        if self._outcome in ancestors:
            return PlannedCase(case.assumed_edges, ZERO_EFFECT, reversals)

        order, outcome = self.order, self._outcome
        unusable = _find_reachable(case, [self._cause], TO_CHILD | TO_NEIGHBOR, ancestors)
        unusable |= _find_reachable(case, [outcome], TO_CHILD)
        preceding = (ancestors | order.earlier | self._non_children) - unusable
        predictors = frozenset(case.adjustment_set or ())
        if case.has_zero_effect:
            parents = case.problem.graph.reachability.get_neighbors(case.problem.y, TO_PARENT)
            predictors = self._graph.get_names(parents) - unusable
        strategy = self._complete_set(case, predictors - order.later, preceding)
        alternatives = list(reversals)

        # A predictor of the outcome is a mediator if the search missed an edge from the cause.
        for retained, requires_evidence in (order.simultaneous, False), (set(), True):
            reduced = self._complete_set(case, predictors & (retained | preceding), preceding)
            if dropped := strategy.covariates - reduced.covariates - reduced.optional_covariates:
                condition = f"{self._cause} has a weak effect on {format_names(sorted(dropped), 3)}"
                alternatives.append(Alternative(reduced, condition, requires_evidence))

        extended = strategy
        if unordered := self._find_unordered(case) - strategy.covariates - preceding:
            extended = strategy._replace(
                optional_covariates=strategy.optional_covariates | unordered
            )
            condition = f"there is weak confounding by {format_names(sorted(unordered), 3)}"
            alternatives.append(Alternative(extended, condition))
        alternatives += self._iter_reversed_children(case, extended)
        if case.has_zero_effect and self._may_be_reversed:
            alternatives.append(Alternative(ZERO_EFFECT, f"{outcome} precedes {self._cause}"))
        return PlannedCase(case.assumed_edges, strategy, tuple(alternatives))

    def _find_unordered(self, case: OrientationCase) -> set[str]:
        """Return the variables that nothing shows to follow the cause or the outcome."""
        descendants = _find_reachable(case, [self._cause, self._outcome], TO_CHILD)
        descendants |= self._graph.get_names(case.problem.forbidden_nodes)
        return set(self._graph.nodes) - descendants - self.order.later

    def _complete_set(
        self, case: OrientationCase, covariates: Iterable[str], preceding: set[str]
    ) -> Strategy:
        """Adjust for `covariates`, for `preceding`, and for what else the graph then requires."""
        problem, required = case.problem, frozenset(covariates)
        included = set(self._graph.get_indices([*required, *preceding]))
        if (nodes := problem.find_set(sorted(included - problem.excluded_nodes))) is None:
            required |= case.adjustment_set or frozenset()
        else:
            required |= self._graph.get_names(nodes - included)
        required |= self._graph.get_names(
            problem.graph.reachability.get_neighbors(problem.x, TO_PARENT)
        )
        return Strategy("adjustment", required, frozenset(preceding - required))

    def _plan_ancestral_graph(self, case: OrientationCase) -> Strategy:
        """With latent confounders, an earlier variable can be a collider, so check the set."""
        problem, graph = case.problem, self._graph
        if case.has_zero_effect and (
            graph.edges_between(self._cause, self._outcome)
            or self._outcome in graph.ancestors(self._cause)
        ):
            return ZERO_EFFECT
        earlier = set(graph.get_indices(self.order.earlier)) - problem.excluded_nodes
        for included in sorted(earlier), []:
            if (nodes := problem.find_set(included)) is not None:
                return Strategy("adjustment", graph.get_names(nodes))
        return select_strategy(case)

    def _iter_reversed_parents(self, case: OrientationCase) -> Iterator[Alternative]:
        for parents in _iter_reversal_sets(self._uncertain_parents):
            descendants = _find_reachable(case, parents, TO_CHILD)
            ancestors = _find_reachable(case, [self._cause], TO_PARENT, descendants) - descendants
            strategy = ZERO_EFFECT
            if self._outcome not in ancestors:
                optional = frozenset(self.order.earlier - ancestors)
                strategy = Strategy("adjustment", frozenset(ancestors), optional)
            condition = ", ".join(f"{self._cause} -> {parent}" for parent in parents)
            yield Alternative(strategy, condition, requires_evidence=True)

    def _iter_reversed_children(
        self, case: OrientationCase, strategy: Strategy
    ) -> Iterator[Alternative]:
        outcome_descendants = _find_reachable(case, [self._outcome], TO_CHILD)
        for children in _iter_reversal_sets(self._uncertain_children):
            condition = ", ".join(f"{child} -> {self._cause}" for child in children)
            if outcome_descendants.isdisjoint(children):
                extended = strategy._replace(covariates=strategy.covariates.union(children))
                yield Alternative(extended, condition, requires_evidence=True)
            elif self._may_be_reversed:
                yield Alternative(ZERO_EFFECT, condition)


def _iter_reversal_sets(neighbors: list[str]) -> Iterator[list[str]]:
    """Yield each neighbor alone, and then all: the arrows of a v-structure fail together."""
    yield from ([neighbor] for neighbor in neighbors)
    if len(neighbors) > 1:
        yield neighbors


def _find_reachable(
    case: OrientationCase, sources: Iterable[str], step_types: int, excluded: Iterable[str] = ()
) -> set[str]:
    graph = case.problem.graph
    nodes = graph.reachability.find_reachable(
        graph.get_indices(list(sources)), step_types, graph.get_indices(list(excluded))
    )
    return set(graph.get_names(nodes))

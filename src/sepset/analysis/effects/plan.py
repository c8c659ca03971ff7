"""What to estimate in each case, derived from the graph before any data is read."""

from dataclasses import dataclass
from typing import NamedTuple

from sepset.analysis.effects.identification import Identification, OrientationCase
from sepset.graph.edges import Edge
from sepset.graph.latent_identification import find_front_door_set, find_instruments
from sepset.results.effect import Method
from sepset.runtime.messages import Message


class AdjustmentSetNotOptimal(Message):
    template = "{reason}"
    reason: str


class NoAdjustmentSet(Message):
    template = "No adjustment set exists: {reason}"
    reason: str


class Strategy(NamedTuple):
    """How to estimate the effect in one causal model."""

    method: Method | None
    """None if the effect is not identified."""
    covariates: frozenset[str] = frozenset()
    optional_covariates: frozenset[str] = frozenset()
    """Possible confounders that the graph does not show, to include as far as the rows allow."""
    auxiliary_names: frozenset[str] = frozenset()
    """The mediators of the front-door formula, or the instruments."""


ZERO_EFFECT = Strategy("no causal path")


class Alternative(NamedTuple):
    """A causal model that differs from a learned graph, and that the search did not rule out."""

    strategy: Strategy
    condition: str
    """How it differs, as a clause that follows "if"."""
    requires_evidence: bool = False
    """Whether it widens the interval only if its estimate differs significantly."""


class PlannedCase(NamedTuple):
    """The strategy for one orientation of the undirected edges."""

    assumed_edges: tuple[Edge, ...]
    strategy: Strategy
    alternatives: tuple[Alternative, ...] = ()


@dataclass(frozen=True)
class Plan:
    """The strategies for the effect of `cause` on `outcome`."""

    cause: str
    outcome: str
    cases: tuple[PlannedCase, ...]
    diagnostics: tuple[Message, ...]
    is_learned_graph: bool = False

    @property
    def required_names(self) -> list[str]:
        """The columns without which a case has no estimate."""
        strategies = [case.strategy for case in self.cases]
        names = {name for each in strategies for name in each.covariates | each.auxiliary_names}
        return [self.cause, self.outcome, *sorted(names)]

    @property
    def optional_names(self) -> list[str]:
        """The other columns that some strategy uses."""
        names: set[str] = set()
        for case in self.cases:
            for strategy in case.strategy, *(each.strategy for each in case.alternatives):
                names |= strategy.covariates | strategy.optional_covariates
        return sorted(names.difference(self.required_names))


def plan_known_graph(identification: Identification) -> Plan:
    """Plan the estimates for a graph that is taken as true."""
    cases = identification.cases
    notes = (case.adjustment_set.note for case in cases if case.adjustment_set is not None)
    diagnostics: list[Message] = list(
        map(AdjustmentSetNotOptimal, dict.fromkeys(filter(None, notes)))
    )
    return Plan(
        identification.cause,
        identification.outcome,
        tuple(PlannedCase(case.assumed_edges, select_strategy(case)) for case in cases),
        (*diagnostics, *describe_missing_adjustment_set(identification)),
    )


def describe_missing_adjustment_set(identification: Identification) -> list[Message]:
    """Return the reason why the graph as a whole has no adjustment set, if it has none."""
    return [
        NoAdjustmentSet(case.problem.check_existence().reason)
        for case in identification.cases
        if case.adjustment_set is None and not case.has_zero_effect and not case.assumed_edges
    ]


def select_strategy(case: OrientationCase) -> Strategy:
    """Prefer adjustment, then the front-door formula, then an instrument, which assumes most."""
    if case.adjustment_set is not None:
        return Strategy("adjustment", frozenset(case.adjustment_set))
    if case.has_zero_effect:
        return ZERO_EFFECT
    graph = case.problem.graph
    if graph.kind in ("dag", "admg") and not graph.selected:
        method: Method = "front-door"
        if (sets := find_front_door_set(case.problem)) is None:
            method, sets = "instrument", find_instruments(case.problem)
        if sets is not None:
            covariates, names = graph.get_names(sets.covariates), graph.get_names(sets.nodes)
            return Strategy(method, covariates, auxiliary_names=names)
    return Strategy(None)

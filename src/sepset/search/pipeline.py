"""The steps of every search: transform, configure, learn, refine, orient and explain."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from sepset.data.summary import describe_dataset
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import TO_CHILD
from sepset.knowledge.prior import Knowledge
from sepset.knowledge.window import PRESENT_SUFFIX
from sepset.results.search_result import SearchResult
from sepset.runtime.messages import Message
from sepset.search.base import Oriented, Search, Structure
from sepset.search.problem import Problem
from sepset.search.window_evidence import WindowEvidenceProvider


class ConflictsFound(Message):
    template = (
        "The findings have {conflict_count:count conflict}. Possible causes are hidden common "
        "causes, weak effects, an unsuitable test and wrong knowledge. First: {first_conflict}"
    )
    conflict_count: int
    first_conflict: Message


class KnowledgeNotApplicable(Message):
    template = "The knowledge on {names:names} does not apply: not in the graph."
    names: tuple[str, ...]


class PathViolatesTiers(Message):
    template = "A directed path leads to an earlier tier: {path}. Give those variables a tier."
    path: str


def run_search(search: Search[Any, Any], problem: Problem) -> tuple[SearchResult, Search[Any, Any]]:
    """Run every step of `search`. Return the result and the configured search."""
    diagnostics = describe_dataset(problem.dataset)
    known_names = (name.removesuffix(PRESENT_SUFFIX) for name in problem.knowledge.names)
    unused_names = sorted(set(known_names).difference(problem.dataset.names))
    problem, transform_diagnostics = apply_transforms(search, problem)
    search, configuration_diagnostics = search.configure(problem)
    oriented = fit_trial(search, problem)
    explanation = search.explain(oriented, problem)

    diagnostics += [*transform_diagnostics, *configuration_diagnostics, *explanation.diagnostics]
    if conflicts := tuple(explanation.conflicts):
        diagnostics.append(ConflictsFound(len(conflicts), conflicts[0].message))
    if unused_names:
        diagnostics.append(KnowledgeNotApplicable(tuple(unused_names)))
    if path := find_tier_violation(problem.knowledge, oriented.graph):
        diagnostics.append(PathViolatesTiers(" -> ".join(path)))
    evidence_provider = explanation.evidence_provider
    max_lag = int(problem.dataset.lags.max()) // search.window_length_factor
    result = SearchResult(
        graph=oriented.graph,
        method=search.name,
        rows=explanation.row_count,
        diagnostics=tuple(diagnostics),
        set_aside={name: str(reason) for name, reason in problem.dataset.set_aside.items()},
        max_lag=max_lag,
        evidence_provider=WindowEvidenceProvider(evidence_provider)
        if max_lag
        else evidence_provider,
        test=explanation.test,
        alpha=explanation.alpha,
        score=explanation.score,
        conflicts=conflicts,
        assumptions=explanation.assumptions,
        has_extra_orientations=explanation.has_extra_orientations,
    )
    return result, search


def apply_transforms(search: Search[Any, Any], problem: Problem) -> tuple[Problem, list[Message]]:
    """Return `problem` with the transforms of `search` applied, and their diagnostics."""
    diagnostics: list[Message] = []
    for transform in search.get_transforms(problem):
        table, transform_diagnostics = transform(problem.table)
        problem = replace(problem, dataset=table)
        diagnostics += transform_diagnostics
    return problem, diagnostics


def learn_oriented_structure(search: Search[Structure, Oriented], problem: Problem) -> Oriented:
    """Run the learn, refine and orient steps of a configured search."""
    structure = search.learn(problem)
    for refine in search.get_refinements():
        structure = refine(structure, problem)
    return search.orient(structure, problem)


def fit_trial(search: Search[Structure, Oriented], problem: Problem) -> Oriented:
    """Memoize `learn_oriented_structure`, so that the search that `configure` selects runs once."""
    for trial_search, oriented in problem.trial_fits:
        if trial_search == search:
            return cast(Oriented, oriented)
    oriented = learn_oriented_structure(search, problem)
    problem.trial_fits.append((search, oriented))
    return oriented


def find_tier_violation(knowledge: Knowledge, graph: CausalGraph) -> Sequence[str]:
    """Return a directed path from a later tier to an earlier one, or an empty sequence.

    Tiers forbid only edges, so such a path can pass through variables that have no tier.
    """
    tiers = [
        graph.get_indices([name for name in tier if name in graph.node_indices])
        for tier in knowledge.tiers
    ]
    if sum(map(len, tiers)) in (0, len(graph.nodes)):
        return ()
    for tier_index in range(1, len(tiers)):
        earlier_nodes = {node for tier in tiers[:tier_index] for node in tier}
        path = graph.reachability.find_shortest_path(tiers[tier_index], earlier_nodes, TO_CHILD)
        if path:
            return [graph.nodes[node] for node in path]
    return ()

"""The conflicts and the diagnostics of a skeleton."""

from sepset.results.evidence import Conflict
from sepset.results.outcome import Outcome
from sepset.runtime.messages import Message
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.skeleton import Skeleton, list_neighbors, remove_separated_edges
from sepset.search.diagnostics import report_untestable_pairs


class _KnowledgeConflict(Message):
    outcome: Outcome


class RequiredEdgeSeparated(_KnowledgeConflict):
    template = "The knowledge requires an edge that the data do not show. {outcome}."


class ForbiddenEdgeNotSeparated(_KnowledgeConflict):
    template = (
        "The knowledge forbids an edge that has no separating set. The weakest test: {outcome}."
    )


class SeparatorExcludedByKnowledge(_KnowledgeConflict):
    template = (
        "The edge remains only because the knowledge excludes a separating variable as a cause. "
        "{outcome}."
    )


class CandidatesTruncated(Message):
    template = (
        "To bound the work, the search conditioned only on the most dependent neighbors of "
        "{names:names}. Some of their edges may be indirect. An explicit max_depth removes this "
        "limit."
    )
    names: tuple[str, ...]


def find_knowledge_conflicts(
    context: ConstraintSearchContext, skeleton: Skeleton
) -> list[Conflict]:
    """Return the pairs whose adjacency differs between the tests and the knowledge."""
    test, adjacent = context.test, skeleton.adjacent
    messages: list[_KnowledgeConflict] = []
    for x, y in adjacent.pairs[adjacent.log_p > context.log_alpha].tolist():
        messages.append(RequiredEdgeSeparated(test.run(x, y, skeleton.get_best_set(x, y))))
    for x, y in skeleton.forbidden.pairs.tolist():
        messages.append(ForbiddenEdgeNotSeparated(test.run(x, y, skeleton.get_best_set(x, y))))
    if context.constraints and context.causal_sufficiency and context.max_depth:
        # The search conditioned only on possible parents. Repeat depth 1 with all neighbors.
        neighbors = list_neighbors(len(test.names), adjacent)
        _, separated = remove_separated_edges(context, adjacent, neighbors, set_size=1)
        for (x, y), given in zip(separated.pairs.tolist(), separated.sets.tolist(), strict=True):
            messages.append(SeparatorExcludedByKnowledge(test.run(x, y, given)))
    return [Conflict(message.outcome.x, message.outcome.y, message) for message in messages]


def describe_skeleton(context: ConstraintSearchContext, skeleton: Skeleton) -> list[Message]:
    """Report the untestable pairs, and the nodes whose candidates the work budget truncated."""
    names = context.test.names
    diagnostics = report_untestable_pairs(skeleton.untestable_pairs.tolist(), names)
    if truncated_nodes := skeleton.is_truncated.nonzero()[0].tolist():
        truncated_names = sorted(names[node] for node in truncated_nodes)
        diagnostics.append(CandidatesTruncated(tuple(truncated_names)))
    return diagnostics

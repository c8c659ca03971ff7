"""The steps of PC and SGS, reconstructed from the evidence of their result."""

from collections import defaultdict
from itertools import combinations

from sepset.results.evidence import Evidence
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_count

MAX_VARIABLE_COUNT = 50
"""The text has a line for each pair."""

_ORIENTATION_HEADINGS = {
    "knowledge": "Orient by the prior knowledge",
    "collider": "Orient the v-structures",
    "rule": "Apply Meek's rules",
    None: "Leave undirected",
}


def format_steps(result: SearchResult) -> str:
    """Return the removed edges by the size of their separating set, and then the orientations."""
    nodes = result.graph.nodes
    if result.method not in ("pc", "sgs") or result.options.keys() & {"target", "max_lag"}:
        raise InputError("Only 'pc' and 'sgs' list their steps, without target and max_lag.")
    if len(nodes) > MAX_VARIABLE_COUNT:
        raise InputError(
            f"The steps are listed for at most {MAX_VARIABLE_COUNT} variables, got {len(nodes):,}."
        )
    pairs = [result.why(a, b) for a, b in combinations(nodes, 2)]
    removed_by_size: dict[int | None, list[Evidence]] = defaultdict(list)
    for evidence in pairs:
        if evidence.edge is None:
            given = evidence.separating_set
            removed_by_size[None if given is None else len(given)].append(evidence)

    remaining_count = len(pairs)
    steps = [[f"Start from the complete graph, with {format_count(remaining_count, 'edge')}."]]
    for size in [*sorted(size for size in removed_by_size if size is not None), None]:
        if removed := removed_by_size.get(size):
            remaining_count -= len(removed)
            action = "Remove the pairs that are forbidden or cannot be tested"
            if size is not None:
                action = f"Test each remaining edge given {format_count(size, 'variable')}"
            lines = [f"Remove {each.a} -- {each.b}. {each.adjacency}" for each in removed]
            steps.append(
                [f"{action}, which leaves {format_count(remaining_count, 'edge')}.", *lines]
            )
    for ground, heading in _ORIENTATION_HEADINGS.items():
        edges = [each for each in pairs if each.edge and each.ground == ground]
        if edges:
            steps.append([f"{heading}.", *(f"{each.edge}. {each.direction}" for each in edges)])
    return "\n".join(
        f"{number}. " + "\n   ".join(lines) for number, lines in enumerate(steps, start=1)
    )

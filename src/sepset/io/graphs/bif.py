"""The structure of a Bayesian network in the Bayesian Interchange Format (BIF)."""

import re

from sepset.graph.causal_graph import CausalGraph
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_IGNORED_PATTERN = re.compile(
    r'(?is)("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)|(?<=[{;])\s*+property\s(?:"[^"\n]*"|[^;\n])*+'
)
_BLOCK_PATTERN = re.compile(
    r"""(?ix)\s*+(?:
        (?P<keyword>network|variable|probability)\b(?P<head>[^{}]*+)
        \{(?:[^{}]++|\{[^{}]*+\})*+\};?
      | (?P<invalid>\S)
    )"""
)
_NAME_PATTERN = re.compile(r'"([^"]*)"|([^\s,|()"]+)')


def parse_bif(text: str) -> CausalGraph:
    """Parse the variables, and the parents in the head of each probability block."""
    text = _IGNORED_PATTERN.sub(
        lambda match: match[1] or "\n" * match[0].count("\n"), text
    ).rstrip()
    nodes: list[str] = []
    parents_by_node: dict[str, list[str]] = {}
    for block in _BLOCK_PATTERN.finditer(text):
        keyword = (block["keyword"] or "").lower()
        names = [quoted or bare for quoted, bare in _NAME_PATTERN.findall(block["head"] or "")]
        if keyword == "variable" and len(names) == 1:
            nodes += names
        elif keyword == "probability" and names and names[0] not in parents_by_node:
            parents_by_node[names[0]] = names[1:]
        elif keyword != "network":
            line_number = 1 + text.count("\n", 0, block.end() - len(block[0].lstrip()))
            raise InputError(
                f"Line {line_number}: expected one block 'variable NAME {{...}}' and one block "
                "'probability (NAME | PARENTS) {...}' for each variable."
            )
    used_names = set(parents_by_node).union(*parents_by_node.values())
    if undeclared_names := used_names.difference(nodes):
        raise InputError(f"No variable block declares {format_names(sorted(undeclared_names))}.")
    if incomplete_names := [node for node in nodes if node not in parents_by_node]:
        raise InputError(
            f"No probability block has the parents of {format_names(incomplete_names)}."
        )
    edges = [(parent, node) for node, parents in parents_by_node.items() for parent in parents]
    return CausalGraph(edges, nodes=nodes)

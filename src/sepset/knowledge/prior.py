"""Prior (background) knowledge by variable name."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NoReturn, TypeAlias

import numpy as np

from sepset.graph.edge_tables import EdgeRow, is_data_frame, read_edge_frame
from sepset.graph.topological import find_cycle
from sepset.knowledge.constraints import NO_TIER, Constraints
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_count, format_names
from sepset.runtime.validation import Names, check_count, make_unknown_name_error, to_name_list

Pair: TypeAlias = tuple[str, str]


@dataclass(frozen=True, init=False)
class Knowledge:
    """Background knowledge: hard constraints on the graph that a search returns.

    Args:
        tiers: Groups of variables in temporal order. No variable causes one in an earlier tier.
            Variables that are in no tier are unconstrained.
        closed_tiers: The 1-based numbers of the tiers that contain no edge.
        roots: Variables that have no parents among the columns.
        forbidden: Directed edges that must be absent, as (cause, effect), or a data frame with the
            columns from and to.
        required: Directed edges that must be present, in the same forms.

    Raises:
        InputError: If an argument is malformed, or the constraints are inconsistent.

    Example:
        >>> Knowledge(tiers=[["age"], ["income"]], required=[("income", "age")])
        Traceback (most recent call last):
        sepset.runtime.errors.InputError: The knowledge is inconsistent: ...

    Reference:
        Meek (1995), "Causal inference and causal explanation with background knowledge".
    """

    tiers: tuple[tuple[str, ...], ...]
    closed_tiers: tuple[int, ...]
    roots: tuple[str, ...]
    forbidden: tuple[Pair, ...]
    required: tuple[Pair, ...]

    def __init__(
        self,
        *,
        tiers: Iterable[Names] = (),
        closed_tiers: Iterable[int] = (),
        roots: Names = (),
        forbidden: Iterable[Sequence[str]] = (),
        required: Iterable[Sequence[str]] = (),
    ) -> None:
        vars(self).update(
            tiers=tuple(
                tuple(dict.fromkeys(to_name_list(tier))) for tier in _to_list("tiers", tiers)
            ),
            closed_tiers=tuple(_to_list("closed_tiers", closed_tiers)),
            roots=tuple(to_name_list(roots)),
            forbidden=_to_pairs("forbidden", forbidden),
            required=_to_pairs("required", required),
        )
        self._check_tiers()
        self._check_required_edges()
        self._check_acyclicity()

    def __or__(self, other: "Knowledge") -> "Knowledge":
        """Return the union of two sets of constraints. At most one of them may have tiers."""
        if self.tiers and other.tiers:
            raise InputError("tiers is specified twice. Specify all tiers in one source.")
        other_arguments = other.to_dict()
        return Knowledge(
            **{key: values + other_arguments[key] for key, values in self.to_dict().items()}
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the constructor arguments of an equal instance."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def names(self) -> list[str]:
        """The distinct variable names that occur in any constraint."""
        groups = [*self.tiers, self.roots, *self.forbidden, *self.required]
        return list(dict.fromkeys(name for group in groups for name in group))

    def check_names(self, valid_names: Collection[str]) -> None:
        """Raise InputError if a constraint refers to a name that is not in `valid_names`."""
        for name in self.names:
            if name not in valid_names:
                raise make_unknown_name_error("column in the knowledge:", name, valid_names)

    def to_constraints(self, names: Sequence[str]) -> Constraints:
        """Convert to constraints on indices into `names`. Ignore those on other variables."""
        indices = {name: index for index, name in enumerate(names)}

        def to_index_pairs(pairs: Iterable[Pair]) -> list[tuple[int, int]]:
            return [(indices[a], indices[b]) for a, b in pairs if a in indices and b in indices]

        tiers = None
        if tier_numbers := self._get_tier_numbers():
            tiers = np.array([tier_numbers.get(name, NO_TIER) for name in names])
        return Constraints(
            len(names),
            tiers=tiers,
            closed_tiers=self.closed_tiers,
            roots=[indices[name] for name in self.roots if name in indices],
            forbidden=to_index_pairs(self.forbidden),
            required=to_index_pairs(self.required),
        )

    def _get_tier_numbers(self) -> dict[str, int]:
        """Map each name to the 1-based number of the last tier that contains it."""
        return {
            name: tier_number
            for tier_number, tier in enumerate(self.tiers, start=1)
            for name in tier
        }

    def _check_tiers(self) -> None:
        for tier_number in self.closed_tiers:
            check_count("Each entry of closed_tiers", tier_number, minimum=1)
            if tier_number > len(self.tiers):
                raise InputError(
                    f"closed_tiers contains {tier_number}, but the knowledge has "
                    f"{format_count(len(self.tiers), 'tier')}."
                )
        tier_numbers = self._get_tier_numbers()
        for tier_number, tier in enumerate(self.tiers, start=1):
            if duplicates := [name for name in tier if tier_numbers[name] != tier_number]:
                _raise_inconsistency(f"more than one tier contains {format_names(duplicates)}")

    def _check_required_edges(self) -> None:
        tier_numbers = self._get_tier_numbers()
        forbidden = set(self.forbidden)
        for cause, effect in self.required:
            edge = f"{cause} -> {effect}"
            if (cause, effect) in forbidden:
                _raise_inconsistency(f"{edge} is both required and forbidden")
            if effect in self.roots:
                _raise_inconsistency(f"{edge} is required, but the root {effect} has no causes")
            if cause not in tier_numbers or effect not in tier_numbers:
                continue
            cause_tier, effect_tier = tier_numbers[cause], tier_numbers[effect]
            if cause_tier == effect_tier and cause_tier in self.closed_tiers:
                _raise_inconsistency(f"{edge} is required, but tier {cause_tier} is closed")
            if cause_tier > effect_tier:
                _raise_inconsistency(
                    f"{edge} -> {cause} is a cycle, because {edge} is required and {effect} is in "
                    "an earlier tier"
                )

    def _check_acyclicity(self) -> None:
        names = self.names
        indices = {name: index for index, name in enumerate(names)}
        children: list[list[int]] = [[] for _ in names]
        for cause, effect in self.required:
            children[indices[cause]].append(indices[effect])
        if cycle := find_cycle(children):
            path = " -> ".join(names[node] for node in cycle)
            _raise_inconsistency(f"{path} is a cycle of required edges")


def convert_edge_rows(option: str, rows: Iterable[EdgeRow]) -> list[Pair]:
    """Return the (cause, effect) pairs of an edge table. A forbidden `--` is both directions."""
    pairs = []
    for _, source, target, is_edge, mark, _ in rows:
        if not is_edge:
            continue
        if mark not in ("", "->", "<-") and (option, mark) != ("forbidden", "--"):
            raise InputError(f"Each {option} edge must be directed, not {source} {mark} {target}.")
        if mark != "<-":
            pairs.append((source, target))
        if mark in ("<-", "--"):
            pairs.append((target, source))
    return pairs


def _raise_inconsistency(reason: str) -> NoReturn:
    raise InputError(f"The knowledge is inconsistent: {reason}.")


def _to_list(option: str, values: Any) -> list[Any]:
    if values is None:
        return []
    if isinstance(values, str | dict) or not isinstance(values, Iterable):
        raise InputError(f"{option} must be a list, not {values!r}.")
    return list(values)


def _to_pairs(option: str, edges: Any) -> tuple[Pair, ...]:
    """Convert pairs, directed `Edge` triples or a data frame to distinct pairs of names."""
    if isinstance(edges, str | os.PathLike) and os.path.lexists(edges):
        raise InputError(f"To use a file, call read_knowledge({str(edges)!r}, edges={option!r}).")
    if is_data_frame(edges):
        edges = convert_edge_rows(option, read_edge_frame(edges))
    elif isinstance(edges, np.ndarray):
        edges = edges.tolist()
    pairs = []
    for edge in _to_list(option, edges):
        if not _is_directed_edge(edge):
            raise InputError(f"Each {option} edge must be a pair (cause, effect), not {edge!r}.")
        pairs.append((str(edge[0]), str(edge[1])))
    return tuple(dict.fromkeys(pairs))


def _is_directed_edge(value: object) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return len(value) == 2 or (len(value) == 3 and value[2] == "->")

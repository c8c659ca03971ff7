"""Sentences that explain an arrow or an orientation conflict."""

from collections.abc import Sequence

from sepset.runtime.messages import Message


class _MeekPremise(Message):
    """The pattern that orients a -> b. Rules 1 and 2 have no fourth node."""

    a: str
    b: str
    c: str
    d: str | None = None


class _FirstRulePremise(_MeekPremise):
    template = "{c} -> {a}, and {a} is no collider between {c} and {b}"


class _SecondRulePremise(_MeekPremise):
    template = "{a} -> {c} -> {b}, and the reverse would close a cycle"


class _ThirdRulePremise(_MeekPremise):
    template = "{c} -> {b} <- {d}, and {a} is no collider between {c} and {d}"


class _FourthRulePremise(_MeekPremise):
    template = "{c} -> {d} -> {b}, and {a} is no collider between {c} and {b}"


def make_meek_premise(rule: int, names: Sequence[str]) -> Message:
    """Return the premise of Meek's `rule`. `names` starts with the source and the target."""
    premises = _FirstRulePremise, _SecondRulePremise, _ThirdRulePremise, _FourthRulePremise
    return premises[rule - 1](*names)


class OrientedByMeekRule(Message):
    template = "The arrow follows by Meek's rule {rule}: {premise}."
    rule: int
    premise: Message


class OrientedByCollider(Message):
    template = "The arrow is part of the v-structure {source} -> {target} <- {other_parent}."
    source: str
    target: str
    other_parent: str


class OrientedByNoise(Message):
    template = "An additive noise model fits this direction better than the reverse."


class NotOriented(Message):
    template = "No v-structure or orientation rule determines the direction."


class ClosesCycle(Message):
    template = "it would close a cycle"


class KnowledgeClosesCycle(Message):
    template = "The knowledge allows only {source} -> {target}, which closes a cycle."
    source: str
    target: str


class MeekRulesDisagree(Message):
    template = (
        "{source} -- {target} stays undirected. For {source} -> {target}: {premise}. "
        "Against: {objection}."
    )
    source: str
    target: str
    premise: Message
    objection: Message

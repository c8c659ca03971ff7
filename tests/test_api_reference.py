"""docs/api.md matches the public API."""

import ast
import inspect
import re
from functools import cached_property
from pathlib import Path

import pytest

import sepset
from sepset.runtime.messages import Message

REFERENCE_TEXT = (Path(__file__).parents[1] / "docs" / "api.md").read_text()
SIGNATURES = dict(re.findall(r"^\| `(\w+)(\(.*?\))` \|", REFERENCE_TEXT, re.MULTILINE))
CLASS_ROWS = re.findall(r"^\| \[?`([A-Z]\w+)`.*? \| (.*) \|$", REFERENCE_TEXT, re.MULTILINE)
MEMBERS = [
    (class_name, member_name)
    for class_name, description in CLASS_ROWS
    for member_name in re.findall(r"`(\w+)`", description)
]
# Attributes that `__init__` assigns exist only on an instance.
INSTANCES = {
    "Graph": sepset.Graph.parse("a"),
    "Conflict": sepset.Conflict("a", "b", Message()),
    "Covariance": sepset.Covariance([[1, 0], [0, 1]], 20, ["a", "b"]),
}


def get_class_member(class_name, member_name):
    return getattr(getattr(sepset, class_name), member_name, None)


def is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


def is_property(member):
    return isinstance(member, property | cached_property)


def dump_signature(signature):
    """Return the AST of `signature`, which is independent of quoting and whitespace."""
    return ast.dump(ast.parse(f"def function{signature}: ..."))


METHODS = [names for names in MEMBERS if is_method(get_class_member(*names))]
PROPERTIES = [names for names in MEMBERS if is_property(get_class_member(*names))]


def test_reference_lists_exactly_the_exported_names():
    class_names = {class_name for class_name, _ in CLASS_ROWS}
    assert SIGNATURES.keys() | class_names == set(sepset.__all__)


@pytest.mark.parametrize("function_name", SIGNATURES)
def test_listed_signature_matches_function(function_name):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(getattr(sepset, function_name)).parameters.values()
        if parameter.kind != parameter.VAR_KEYWORD
    ]
    expected = dump_signature(inspect.Signature(parameters))
    assert dump_signature(SIGNATURES[function_name]) == expected


@pytest.mark.parametrize(("class_name", "member_name"), MEMBERS)
def test_listed_member_exists_and_is_public(class_name, member_name):
    owner = INSTANCES.get(class_name, getattr(sepset, class_name))
    assert member_name in {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
    assert not member_name.startswith("_")


@pytest.mark.parametrize(("class_name", "member_name"), METHODS + PROPERTIES)
def test_listed_method_or_property_has_docstring(class_name, member_name):
    assert get_class_member(class_name, member_name).__doc__


@pytest.mark.parametrize(("class_name", "method_name"), METHODS)
def test_listed_method_does_not_take_node_indices(class_name, method_name):
    """The public API identifies nodes by name. Only internal methods take indices."""
    parameters = inspect.signature(get_class_member(class_name, method_name)).parameters
    for name, parameter in parameters.items():
        if name in ("a", "b", "x", "y", "node", "nodes", "given", "cause", "outcome"):
            assert not re.search(r"\b(int|Ints)\b", str(parameter.annotation))

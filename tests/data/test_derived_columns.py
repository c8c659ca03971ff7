from itertools import permutations

import numpy as np
import pytest

import sepset
from sepset.data.exclusions import MergedDummyColumn

ROW_COUNT = 500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def body(rng):
    height = rng.normal(1.7, 0.1, ROW_COUNT)
    weight = 60 * height - 30 + rng.normal(0, 10, ROW_COUNT)
    age = rng.normal(50, 10, ROW_COUNT)
    return {"height": height, "weight": weight, "bmi": weight / height**2, "age": age}


@pytest.fixture
def dummies(rng):
    codes = rng.integers(0, 3, ROW_COUNT)
    columns = {f"color_{name}": codes == code for code, name in enumerate(["red", "green", "grey"])}
    return columns | {"price": codes % 2 + rng.normal(size=ROW_COUNT)}


def list_formulas(table):
    return sorted(reason.formula for reason in table.set_aside.values())


@pytest.mark.parametrize("decimals", [None, (2, 1, 1, 0), (2, 0, 0, 0)])
def test_ratio_is_excluded_from_search(body, decimals):
    if decimals:
        body = dict(zip(body, map(np.round, body.values(), decimals), strict=True))
    result = sepset.discover(body)
    assert list(result.set_aside) == ["bmi"]
    assert "bmi = weight / height**2" in result.set_aside["bmi"]
    assert [set(edge[:2]) for edge in result.graph.edges] == [{"height", "weight"}]


def test_product_with_zeros_is_excluded(make_table, rng):
    price, quantity = rng.lognormal(2, 0.5, ROW_COUNT).round(2), rng.poisson(3, ROW_COUNT)
    table = make_table({"price": price, "quantity": quantity, "revenue": price * quantity})
    assert list_formulas(table) == ["revenue = price * quantity"]


def test_several_relations_of_the_same_inputs_are_excluded(make_table, rng):
    a, b = rng.normal(size=(2, ROW_COUNT))
    table = make_table({"a": a, "b": b, "c": a - b, "d": a + b + 3, "e": a * b, "f": -a / b})
    assert list_formulas(table) == ["c = a - b", "d = a + b + 3", "e = a * b", "f = -1 * a / b"]


@pytest.mark.parametrize("noise_scale", [0.005, 0.02])
def test_product_with_noise_is_retained(make_table, body, rng, noise_scale):
    body["bmi"] *= rng.lognormal(0, noise_scale, ROW_COUNT)
    assert not make_table({name: values.round(3) for name, values in body.items()}).set_aside


def test_unrounded_column_is_the_derived_one(make_table, body):
    height, weight = body["height"].round(2), body["weight"].round(1)
    table = make_table({"bmi": weight / height**2, "height": height, "weight": weight})
    assert list(table.set_aside) == ["bmi"]


@pytest.mark.parametrize(
    "options", [{"types": {"bmi": "continuous"}}, {"knowledge": sepset.Knowledge(roots=["bmi"])}]
)
def test_named_column_is_retained(body, options):
    assert list(sepset.pc(body, **options).set_aside) == ["weight"]


def test_query_retains_derived_columns(body):
    body["total"] = body["height"] + body["weight"]
    assert sepset.independence_test(body, "bmi", "height", "weight").p_value < 0.001
    outcome = sepset.independence_test(
        body, "age", "bmi", ["height", "weight", "total"], test="fisher_z"
    )
    assert outcome.p_value > 0.01


def test_dummies_become_one_variable(make_table, dummies):
    table = make_table(dummies)
    assert table.source.labels["color"] == ("red", "green", "grey")
    assert set(table.set_aside.values()) == {MergedDummyColumn("color")}
    (edge,) = sepset.discover(dummies).graph.edges
    assert set(edge[:2]) == {"color", "price"}


def test_queries_accept_merged_variable(dummies, rng):
    dummies["color_depth"] = rng.normal(size=ROW_COUNT)
    effect = sepset.effect(dummies, "color -> price", "color", "price", contrast=("red", "green"))
    assert effect.estimate == pytest.approx(1, abs=0.3)
    assert sepset.check(dummies, "color; price").rejected
    del dummies["color_red"]
    with pytest.raises(sepset.InputError, match="'color'"):
        sepset.check(dummies, "color; price")


def test_named_dummy_is_not_merged(make_table, dummies):
    table = make_table(dummies, types={"color_grey": "categorical"})
    assert list(table.set_aside) == ["color_green"]


@pytest.mark.parametrize("names", list(permutations(["bmi", "height", "weight"])))
@pytest.mark.parametrize("has_rounded_inputs", [False, True])
def test_rounding_error_identifies_the_derived_column(make_table, body, names, has_rounded_inputs):
    if has_rounded_inputs:
        body = {"height": body["height"].round(2), "weight": body["weight"].round(1)}
    body["bmi"] = (body["weight"] / body["height"] ** 2).round(1)
    table = make_table({name: body[name] for name in names})
    assert list_formulas(table) == ["bmi = weight / height**2"]


@pytest.mark.parametrize("names", list(permutations("abc")))
@pytest.mark.parametrize("derive", [np.subtract, np.multiply])
def test_independent_inputs_identify_the_derived_column(make_table, rng, names, derive):
    a, b = rng.lognormal(0, 0.3, (2, ROW_COUNT))
    columns = {"a": a, "b": b, "c": derive(a, b)}
    assert list(make_table({name: columns[name] for name in names}).set_aside) == ["c"]


@pytest.mark.parametrize("seed", [2, 3])
def test_ambiguous_relation_gives_no_arrow_without_knowledge(seed):
    rng = np.random.default_rng(seed)
    height = rng.normal(1.7, 0.1, 1000)
    weight = 80 * height - 66 + rng.normal(0, 10, 1000)
    # All columns are rounded after the computation, so no single rounding error is the residual.
    data = {
        "bmi": (weight / height**2).round(1),
        "height": height.round(2),
        "weight": weight.round(1),
    }
    result = sepset.discover(data)
    (evidence,) = result.evidence()
    assert (evidence.edge.kind, evidence.forward_probability) == ("--", 0.5)
    assert "exact relation" in evidence.direction
    result = sepset.discover(data, knowledge=sepset.Knowledge(required=[("height", "bmi")]))
    assert [(edge.source, edge.kind) for edge in result.graph.edges] == [("height", "->")]

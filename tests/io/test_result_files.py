import json
from pathlib import Path

import pytest

from sepset import Graph, InputError, discover, pc, read_graph, read_result, simulate
from sepset.io.json_documents import CURRENT_VERSIONS, RESULT_FORMAT
from sepset.io.results import encoder
from sepset.results.assumptions import Assumption
from tests.assertions import assert_equal_results

VERSION = CURRENT_VERSIONS[RESULT_FORMAT]
SAVED_DIRECTORY = Path(__file__).parent / "saved"
VERSION_1_FILES = sorted((SAVED_DIRECTORY / "version_1").glob("*.json"))


def save_and_reopen(result, directory):
    result.save(directory / "result.json")
    return read_result(directory / "result.json")


def collect_leaves(value):
    """Return the scalars of a JSON document, without its keys and its nulls."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [leaf for item in value for leaf in collect_leaves(item)]
    return [] if value is None else [value]


def test_oracle_result_round_trips(tmp_path):
    result = pc(None, test=Graph.parse("a -> b <- c"))
    assert_equal_results(save_and_reopen(result, tmp_path), result)


def test_wide_result_keeps_only_separating_sets(tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "MAX_VARIABLES_FOR_ALL_PAIRS", 2)
    reopened = save_and_reopen(pc(None, test=Graph.parse("a -> b -> c; d")), tmp_path)
    assert reopened.why("a", "c").separating_set == ("b",)
    assert reopened.why("a", "d").p_value is None


def test_seed_beyond_64_bits_round_trips(tmp_path):
    result = discover(simulate(variables=3, seed=0).data, seed=2**100)
    assert save_and_reopen(result, tmp_path).options["seed"] == 2**100


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_each_format_version_opens(version):
    path = SAVED_DIRECTORY / f"version_{version}" / "sprinkler.json"
    result = read_result(path)
    assert result.why("rain", "slip").separating_set == ("wet",)
    assert result.why("rain", "wet").support.adjacent == 1
    assert read_graph(path) == result.graph


@pytest.mark.parametrize("path", VERSION_1_FILES, ids=lambda path: path.stem)
def test_migration_keeps_every_value_of_version_1(path):
    original = json.loads(path.read_text())
    migrated = json.loads(encoder.encode_result(read_result(path)))
    for document in original, migrated:
        del document["version"]
    del migrated["assumptions"], migrated["max_lag"]
    assert collect_leaves(migrated) == collect_leaves(original)


@pytest.mark.parametrize(
    ("name", "assumption"),
    [("mixed_score", Assumption.ADDITIVITY), ("lingam", Assumption.LINEARITY)],
)
def test_migration_derives_assumptions(name, assumption):
    assert read_result(SAVED_DIRECTORY / f"version_1/{name}.json").assumptions == {assumption}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"version": VERSION + 1}, "Upgrade"),
        ({"evidence": 3}, "damaged"),
        ({"columns": [3]}, "damaged"),
        ({"alpha": float("nan")}, "damaged"),
        ({"format": ""}, "not a saved result|format"),
    ],
)
def test_invalid_file_raises(tmp_path, version, change, expected_message):
    document = json.loads((SAVED_DIRECTORY / f"version_{version}/sprinkler.json").read_text())
    (tmp_path / "result.json").write_text(json.dumps(document | change))
    with pytest.raises(InputError, match=expected_message):
        read_result(tmp_path / "result.json")


def test_accepted_dags_round_trip(tmp_path):
    result = discover(simulate("a -> b; c", noise="uniform", rows=300, seed=0).data, method="anm")
    accepted_dags = list(result.accepted())
    assert len(accepted_dags) > 1
    assert list(save_and_reopen(result, tmp_path).accepted()) == accepted_dags

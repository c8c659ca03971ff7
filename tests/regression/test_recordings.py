"""Graphs and evidence match the recordings, also after a save and load round trip."""

import pytest

import sepset
from tests.regression import cases

CASES = [(method, name) for method in cases.TABLES_BY_METHOD for name in cases.list_cases(method)]
# Single-precision kernels round differently on other processors.
TOLERANCE = {"rel": 1e-3, "abs": 1e-3}


@pytest.mark.parametrize(("method", "case_name"), CASES)
def test_result_equals_recording_before_and_after_saving(method, case_name, tmp_path):
    result = cases.run_case(method, case_name)
    result.save(tmp_path / "result.json")
    expected_records = cases.read_recording(method, case_name)
    for actual_result in result, sepset.read_result(tmp_path / "result.json"):
        records = cases.summarize_result(actual_result)
        for record, expected in zip(records, expected_records, strict=True):
            assert record == {
                key: pytest.approx(value, **TOLERANCE) if isinstance(value, float) else value
                for key, value in expected.items()
            }

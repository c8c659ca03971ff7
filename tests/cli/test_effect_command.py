import json

import numpy as np
import polars as pl
import pytest

from benchmarks.effect_scenarios import build_unequal_schools
from sepset import effect


@pytest.mark.parametrize(("flag_value", "unit"), [("school", "school"), ("", False)])
def test_effect_passes_unit_and_weights(run_command, tmp_path, flag_value, unit):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(build_unequal_schools(rng, 400).data | {"w": rng.uniform(1, 3, 400)})
    frame.write_csv(path := tmp_path / "trial.csv")
    flags = "--unit", flag_value, "--weights", "w", "--json"
    output = run_command("effect", str(path), "x -> y", "x", "y", *flags)
    expected = effect(frame, "x -> y", "x", "y", unit=unit, weights="w")
    assert json.loads(output.stdout)["interval"] == pytest.approx(expected.interval)

"""Subsamples of a constraint-based search reuse the configuration of the full table."""

import numpy as np
import pytest

from sepset import fci, pc, simulate
from sepset.independence import selection
from sepset.independence.work_budget import WorkBudget
from sepset.search.constraint.base import ConstraintSearch


@pytest.fixture
def recorded_contexts(monkeypatch):
    """The context of each run: the full table first, then the subsamples."""
    recorded_contexts = []
    create_context = ConstraintSearch.create_context

    def record_context(search, problem):
        context = create_context(search, problem)
        recorded_contexts.append(context)
        return context

    monkeypatch.setattr(ConstraintSearch, "create_context", record_context)
    return recorded_contexts


@pytest.mark.parametrize("search", [pc, fci])
def test_subsamples_reuse_default_alpha(search, recorded_contexts):
    result = search(simulate(variables=4, rows=1000, seed=0).data, bootstrap=2)
    assert [context.alpha for context in recorded_contexts] == [result.alpha] * 3


def test_subsamples_reuse_selected_test(recorded_contexts):
    # On a subsample of 38 rows, "auto" would select fisher_z.
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    pc(np.column_stack([x, x + noise, x > 0]), bootstrap=2)
    assert [context.test.name for context in recorded_contexts] == ["kernel"] * 3


def test_subsamples_reuse_depth_and_row_limits(recorded_contexts, monkeypatch):
    monkeypatch.setattr(selection, "WORK_BUDGET", WorkBudget(units_per_search=0))
    rng = np.random.default_rng(0)
    data = {f"x{index}": rng.normal(size=8000) for index in range(5)}
    data["label"] = rng.choice(["a", "b", "c"], 8000)
    pc(data, bootstrap=2)
    assert [context.max_depth for context in recorded_contexts] == [2] * 3
    assert [context.test.row_count for context in recorded_contexts] == [4000] * 3

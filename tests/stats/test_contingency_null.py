"""The conditional null distribution, compared with an enumeration of all tables."""

import math
from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from sepset.stats import contingency_null


def enumerate_tables(row_totals, column_totals):
    """Return G and the probability of each table with these margins."""
    *leading_totals, _ = row_totals
    possible_rows = [
        [
            (*counts, total - sum(counts))
            for counts in product(range(total + 1), repeat=len(column_totals) - 1)
            if sum(counts) <= total
        ]
        for total in leading_totals
    ]
    leading_rows = np.array(list(product(*possible_rows)))
    last_rows = np.array(column_totals) - leading_rows.sum(axis=1, keepdims=True)
    tables = np.concatenate([leading_rows, last_rows], axis=1)[(last_rows >= 0).all(axis=(1, 2))]
    expected = np.outer(row_totals, column_totals) / sum(row_totals)
    g_values = 2 * special.xlogy(tables, tables / expected).sum(axis=(1, 2))
    return g_values, stats.random_table(row_totals, column_totals).pmf(tables)


def create_scratch(row_totals, column_totals, stratum_count=1):
    margins = [len(row_totals), len(column_totals), *row_totals, *column_totals] * stratum_count
    scratch = contingency_null.allocate_null_scratch(len(margins), len(column_totals))
    scratch.margins[: len(margins)] = margins
    return scratch, len(margins), np.log(np.arange(sum(row_totals) + 1).clip(min=1))


def compute_p_value(g_value, row_totals, column_totals, stratum_count=1):
    scratch, margin_count, logs = create_scratch(row_totals, column_totals, stratum_count)
    return math.exp(
        contingency_null._compute_sparse_log_p(g_value, 0.0, margin_count, scratch, logs)
    )


@pytest.mark.parametrize(
    ("row_totals", "column_totals"),
    [
        ((10, 990), (12, 988)),
        ((4, 4, 4), (4, 4, 4)),
        ((1, 2, 3), (1, 1, 4)),
        ((3, 9, 388), (2, 30, 368)),
        ((25, 35), (3, 27, 30)),
        ((2, 3, 3, 4), (2, 2, 3, 5)),
    ],
)
def test_mean_and_variance_match_enumeration(row_totals, column_totals):
    g_values, probabilities = enumerate_tables(row_totals, column_totals)
    mean = probabilities @ g_values
    scratch, _, logs = create_scratch(row_totals, column_totals)
    cumulants, _, _ = contingency_null._add_stratum(scratch, 0, 0, logs)
    assert cumulants.mean == pytest.approx(mean, abs=0.01)
    assert cumulants.variance == pytest.approx(probabilities @ (g_values - mean) ** 2, rel=0.08)


@pytest.mark.parametrize("margins", [((10, 990), (12, 988)), ((9, 11), (10, 10))])
def test_tail_of_two_by_two_table_is_exact(margins):
    g_values, probabilities = enumerate_tables(*margins)
    tails = np.array([probabilities[g_values > g_value - 1e-9].sum() for g_value in g_values])
    is_in_tail = (tails < 0.1) & (tails > 1e-8)
    assert is_in_tail.sum() >= 4
    p_values = [compute_p_value(g_value, *margins) for g_value in g_values[is_in_tail]]
    assert p_values == pytest.approx(tails[is_in_tail], rel=1e-3)


@pytest.mark.parametrize("margins", [((5, 195), (4, 196)), ((3, 9, 388), (2, 30, 368))])
def test_tail_of_two_strata_is_within_factor_of_three(margins):
    g_values, probabilities = enumerate_tables(*margins)
    sums = np.add.outer(g_values, g_values).ravel()
    order = np.argsort(-sums)
    tails = np.outer(probabilities, probabilities).ravel()[order].cumsum()
    for level in (0.05, 1e-3, 1e-5):
        g_value = sums[order][tails.searchsorted(level)]
        expected = tails[np.count_nonzero(sums > g_value - 1e-9) - 1]
        assert expected / 3 < compute_p_value(g_value, *margins, stratum_count=2) < 3 * expected

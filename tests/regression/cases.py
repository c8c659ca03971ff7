"""Seeded inputs for every search, and the result fields that the recordings contain.

After an intended change of results, regenerate them with `python -m tests.regression.cases`.
"""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

import sepset

RECORDING_DIRECTORY = Path(__file__).parent / "recorded"
MAX_VARIABLES_FOR_ALL_PAIRS = 6
KNOWLEDGE = {"tiers": [["X1", "X2"], ["X3", "X4"]], "forbidden": [("X5", "X6")]}


def simulate_table(**options):
    defaults = {"variables": 6, "degree": 2.5, "rows": 600, "seed": 3}
    return sepset.simulate(**defaults | options).data


def add_missing_values(table):
    values = table.to_numpy().astype(float)
    values[np.random.default_rng(0).random(values.shape) < 0.04] = np.nan
    return values


def add_outlier_and_degenerate_columns(table):
    column_with_outlier = table["X2"].clone().scatter(5, 9999.001)
    return table.with_columns(column_with_outlier, constant=1, copy=2 * pl.col("X1"))


TABLES = {
    "gaussian": simulate_table,
    "uniform": lambda: simulate_table(noise="uniform"),
    "nonlinear": lambda: simulate_table(mechanism="nonlinear"),
    "four_columns": lambda: simulate_table(variables=4, degree=2, mechanism="nonlinear"),
    "discrete": lambda: simulate_table(mechanism="discrete"),
    "mixed": lambda: simulate_table(mechanism="mixed"),
    "latent": lambda: simulate_table(variables=10, hidden=2, rows=3000),
    "hubs": lambda: simulate_table(variables=70, degree=2, shape="hubs"),
    "missing": lambda: add_missing_values(simulate_table()),
    "outlier": lambda: add_outlier_and_degenerate_columns(simulate_table(noise="uniform")),
    "covariance": lambda: sepset.Covariance(np.cov(simulate_table().to_numpy().T), 600),
}
CONTINUOUS_TABLES = ["gaussian", "uniform", "nonlinear", "four_columns", "missing", "outlier"]
TABLES_BY_METHOD = {
    "auto": list(TABLES),
    "order_search": list(TABLES),
    "pc": list(TABLES),
    "fci": ["gaussian", "discrete", "mixed", "latent", "covariance"],
    "rfci": ["gaussian", "latent"],
    "sgs": ["gaussian", "discrete"],
    "anm": CONTINUOUS_TABLES,
    "lingam": CONTINUOUS_TABLES,
}


def list_cases(method):
    """Map each case name to its table name and its options."""
    cases = {table_name: (table_name, {}) for table_name in TABLES_BY_METHOD[method]}
    cases["knowledge"] = "uniform", {"knowledge": sepset.Knowledge(**KNOWLEDGE)}
    cases["bootstrap"] = "uniform", {"bootstrap": 4, "seed": 1}
    return cases


def run_case(method, case_name):
    table_name, options = list_cases(method)[case_name]
    return sepset.discover(TABLES[table_name](), method=method, **options)


def summarize_evidence(evidence):
    values = {
        "pair": [evidence.a, evidence.b],
        "edge": evidence.edge and str(evidence.edge),
        "ground": evidence.ground,
        "given": evidence.test and list(evidence.test.given),
        "log_p": evidence.test and evidence.test.log_p,
        "rows": evidence.rows,
        "score_difference": evidence.score_difference,
        "coefficient": evidence.coefficient,
        "residual_log_p": evidence.residual_test and evidence.residual_test.log_p,
        "support": evidence.support and list(evidence.support),
    }
    return {
        key: float(f"{value:.6g}") if isinstance(value, float) else value
        for key, value in values.items()
        if value is not None
    }


def summarize_result(result):
    """Return a header record and one record per pair, without message text."""
    graph = result.graph
    pairs = [edge[:2] for edge in graph.edges]
    if len(graph.nodes) <= MAX_VARIABLES_FOR_ALL_PAIRS:
        pairs = list(combinations(graph.nodes, 2))
    header = {name: getattr(result, name) for name in ("method", "test", "alpha", "score", "rows")}
    header |= {
        "kind": graph.kind,
        "set_aside": sorted(result.set_aside),
        "conflicts": sorted(sorted(conflict.pair) for conflict in result.conflicts),
        "note_count": len(result.notes),
    }
    return [header, *(summarize_evidence(result.why(a, b)) for a, b in pairs)]


def read_recording(method, case_name):
    lines = (RECORDING_DIRECTORY / f"{method}.jsonl").read_text().splitlines()
    return [record for name, record in map(json.loads, lines) if name == case_name]


def write_recordings():
    for method in TABLES_BY_METHOD:
        lines = [
            json.dumps([case_name, record]) + "\n"
            for case_name in list_cases(method)
            for record in summarize_result(run_case(method, case_name))
        ]
        (RECORDING_DIRECTORY / f"{method}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    write_recordings()

"""Cause or effect: the accuracy of the default direction score on ten public benchmarks."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from benchmarks.environments import PROJECT_ROOT, SEPSET, BenchmarkError
from benchmarks.fit_direction_score import assign_confidence_bins, format_calibration_table
from benchmarks.harness import BenchmarkSession
from benchmarks.report import format_table
from sepset.runtime.arrays import Floats
from sepset.search.pairwise.direction_score import compute_direction_score

PAIRS_DIRECTORY = PROJECT_ROOT.parent / "shared" / "data" / "pairs"
BENCHMARKS = ("Tuebingen", "SIM", "SIM-c", "SIM-ln", "SIM-G", "AN", "AN-s", "LS", "LS-s", "MN-U")
PUBLISHED_ACCURACIES = {
    "ANM with HSIC": (57, 77, 82, 87, 78, 100, 100, 61, 6, 2),
    "GRCI": (82, 77, 77, 77, 70, 100, 94, 98, 87, 88),
    "LOCI with HSIC": (63, 78, 82, 73, 78, 100, 100, 94, 89, 100),
    "ROCHE": (77, 78, 82, 77, 81, 100, 100, 100, 100, 100),
}
"""In %, in the order of BENCHMARKS."""


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    if not PAIRS_DIRECTORY.is_dir():
        raise BenchmarkError(f"The directory of the pairs does not exist: {PAIRS_DIRECTORY}.")
    names = session.select_workloads(BENCHMARKS)
    scores, weights = zip(*map(_score_benchmark, names), strict=True)
    yield "### Cause or effect"
    yield (
        "Accuracy in %, by the sign of the score on standardised pairs, with its standard error. "
        "Tuebingen is weighted. The figures of sepset are on half of each set (the odd-numbered "
        "pairs). The others are on whole sets, from the per-pair scores in the repositories "
        "AlexImmer/loci and quangdzuytran/ROCHE."
    )
    yield _format_accuracy_table(names, scores, weights)
    yield "The confidence on the same pairs, unweighted:"
    all_scores = np.concatenate(scores)
    yield format_calibration_table(assign_confidence_bins(all_scores), all_scores)
    yield format_calibration_table(np.repeat(names, list(map(len, scores))), all_scores)


def _score_benchmark(name: str) -> tuple[Floats, Floats]:
    """Return each pair's score for its true direction, and its weight."""
    truth = pl.read_csv(PAIRS_DIRECTORY / "truth.csv").filter(benchmark=name)
    pairs = pl.read_parquet(PAIRS_DIRECTORY / f"{name}.parquet")
    scores = []
    for pair_id, cause in truth.select("pair", "cause").rows():
        columns = pairs.filter(pair=pair_id).select("x", "y").to_numpy().astype(float)
        x, y = ((columns - columns.mean(axis=0)) / columns.std(axis=0)).T
        score = compute_direction_score(x, y).score
        scores.append(score if cause == "x" else -score)
    return np.array(scores), truth["weight"].to_numpy()


def _compute_accuracy(scores: Floats, weights: Floats) -> tuple[float, float]:
    """Return the weighted accuracy and its standard error, in %."""
    weights = weights / weights.sum()
    accuracy = np.average(scores > 0, weights=weights)
    return 100 * accuracy, 100 * np.sqrt(accuracy * (1 - accuracy) * (weights @ weights))


def _format_accuracy_table(
    names: Sequence[str], scores: Sequence[Floats], weights: Sequence[Floats]
) -> str:
    accuracies, standard_errors = np.transpose(list(map(_compute_accuracy, scores, weights)))
    table_rows = []
    for index, name in enumerate(names):
        row = {
            "Benchmark": name,
            "Pairs": len(scores[index]),
            SEPSET: f"{accuracies[index]:.0f} ± {standard_errors[index]:.0f}",
        }
        for peer, peer_accuracies in PUBLISHED_ACCURACIES.items():
            row[peer] = peer_accuracies[BENCHMARKS.index(name)]
        table_rows.append(row)
    mean_standard_error = np.linalg.norm(standard_errors) / len(names)
    mean_row = {"Benchmark": "Mean", SEPSET: f"{accuracies.mean():.1f} ± {mean_standard_error:.1f}"}
    for peer in PUBLISHED_ACCURACIES:
        mean_row[peer] = f"{np.mean([row[peer] for row in table_rows]):.1f}"
    return format_table([*table_rows, mean_row])

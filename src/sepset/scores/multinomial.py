"""The penalized multinomial likelihood of categorical variables, with all interactions."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sepset.data.dataset import Dataset
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import int64
from sepset.scores.base import INFEASIBLE_COST, MAX_TERMS, LocalScore
from sepset.stats.contingency import (
    ContingencyScratch,
    PackedCategories,
    allocate_scratch,
    compute_stratified_statistic,
    pack_categories,
)
from sepset.stats.multiplicity import compute_multiplicity_penalty
from sepset.stats.third_moments import find_interacting_triples

_CACHE_SIZE = 1 << 18


@dataclass(frozen=True)
class MultinomialConfig:
    """Penalties, in deviance, and the requirement on missing values."""

    bic_fraction: float = 0.5
    """Of log(row count) per parameter. The BIC counts the empty cells of a large table too."""
    min_penalty: float = 2.0
    """Per parameter and per edge: the penalty of the AIC."""
    null_pair_offset: float = 1.5
    """With it, about 5% of the tables of independent binary columns get an edge."""
    min_complete_fraction: float = 0.5
    """Of the rows. Below it, a regression on indicators uses the data better. Empirical."""


MULTINOMIAL_CONFIG = MultinomialConfig()


def supports_multinomial_score(dataset: Dataset) -> bool:
    """Return whether all variables are categorical, and vary in enough complete rows."""
    if not isinstance(dataset, Table) or not dataset.is_categorical.all():
        return False
    if not dataset.has_missing_values:
        return True
    is_complete = dataset.find_complete_rows(range(len(dataset.names)))
    if is_complete.mean() < MULTINOMIAL_CONFIG.min_complete_fraction:
        return False
    return bool(np.ptp(dataset.codes[:, is_complete], axis=1).all())


class MultinomialScore(LocalScore):
    """The deviance is minus the sum of the G statistics of each parent given the earlier ones."""

    has_many_local_optima = True

    def __init__(self, table: Table) -> None:
        self._codes, self._categories = (
            table.codes,
            pack_categories(table.codes, table.level_counts),
        )
        self._deviance_scale = 1.0
        self.row_count = table.row_count
        self.term_variables = np.arange(len(table.names), dtype=np.int32)
        self.seconds_per_cost = 1e-7 + 1e-10 * table.row_count
        binary = np.flatnonzero(table.level_counts == 2)
        indicators = table.codes[binary] - table.codes[binary].mean(axis=1, keepdims=True)
        indicators /= indicators.std(axis=1, keepdims=True)
        self.interacting_triples = binary[find_interacting_triples(indicators)]
        rng = np.random.default_rng(0)
        self._hashes = rng.integers(2**63, size=(2, self.variable_count), dtype=np.uint64)

    def hold_out_rows(self, rows: Ints, rng: np.random.Generator) -> Self:
        score, codes = copy.copy(self), np.ascontiguousarray(np.delete(self._codes, rows, axis=1))
        score._categories = pack_categories(codes, self._categories.level_counts)
        score._deviance_scale = self.row_count / codes.shape[1]
        return score

    def create_scorer(self, *, memoize: bool = False) -> "_MultinomialScorer":
        config, cache_size = MULTINOMIAL_CONFIG, _CACHE_SIZE if memoize else 1
        parameter_penalty = max(config.bic_fraction * math.log(self.row_count), config.min_penalty)
        pair_penalty = compute_multiplicity_penalty(
            self.variable_count, exponent=2, offset=config.null_pair_offset
        )
        return _MultinomialScorer(
            categories=self._categories,
            scratch=allocate_scratch(self._categories, MAX_TERMS),
            row_count=float(self.row_count),
            parameter_penalty=parameter_penalty,
            edge_penalty=max(pair_penalty - parameter_penalty, config.min_penalty),
            deviance_scale=self._deviance_scale,
            hashes=self._hashes,
            cache_keys=np.zeros(cache_size, np.uint64),
            cache_values=np.empty(cache_size),
        )


_AS_NODE, _AS_PARENT = 0, 1


class _MultinomialScorer(NamedTuple):
    """Caches G statistics in a direct-mapped table, under the Zobrist hash of node and parents."""

    categories: PackedCategories
    scratch: ContingencyScratch
    row_count: float
    parameter_penalty: float
    edge_penalty: float
    deviance_scale: float
    hashes: Ints
    cache_keys: Ints
    cache_values: Floats

    def compute_cost(self, node: int, terms: Ints) -> float:
        stratum_count, key = 1.0, self.hashes[_AS_NODE, node]
        for position in range(len(terms)):
            parent = int64(terms[position])
            if parent in terms[:position]:
                return math.inf
            stratum_count *= self.categories.level_counts[parent]
            key ^= self.hashes[_AS_PARENT, parent]
        parameter_count = (stratum_count - 1) * (self.categories.level_counts[node] - 1)
        if parameter_count > self.row_count:
            return INFEASIBLE_COST

        cache_size, prefix_length = np.uint64(len(self.cache_keys)), len(terms)
        while prefix_length and self.cache_keys[key % cache_size] != key:
            prefix_length -= 1
            key ^= self.hashes[_AS_PARENT, terms[prefix_length]]
        statistic = self.cache_values[key % cache_size] if prefix_length else 0.0
        for position in range(prefix_length, len(terms)):
            statistic += compute_stratified_statistic(
                self.categories, self.scratch, node, int64(terms[position]), terms[:position], True
            )[0]
            key ^= self.hashes[_AS_PARENT, terms[position]]
            self.cache_keys[key % cache_size], self.cache_values[key % cache_size] = key, statistic
        penalty = self.parameter_penalty * parameter_count + self.edge_penalty * len(terms)
        return float(penalty - self.deviance_scale * statistic)

"""The extended BIC of Gaussian regressions on blocks of features, from one Gram matrix."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import int64, subroutine
from sepset.scores.base import (
    HELD_OUT_FRACTION,
    INFEASIBLE_COST,
    MAX_TERMS,
    LocalScore,
)
from sepset.scores.edge_prior import EdgePrior
from sepset.scores.minimum_degree import compute_minimum_degree_order

MAX_FEATURES = 240  # the capacity of one node's model
MIN_ROWS_PER_FEATURE = 3  # below this, the residual variance is too noisy for the BIC
VARIANCE_TOLERANCE = 1e-12  # a residual variance of a standardized feature that is rounding error
NO_FEATURE = -1
MAX_EAGER_FEATURES = 3000  # beyond it, a search reads few enough entries to update them on demand
_MAX_SIMULATED_ROWS = 1000
TERM_TIE_BREAK = 0.01  # deviance per term, so that a larger term replaces a nested smaller one
_MIN_ROWS_PER_VARIABLE_FOR_INVERSE = 10  # for stable partial correlations given all variables


class FeatureLayout(NamedTuple):
    """Which rows of a Gram matrix belong to which variable."""

    terms: Ints
    """One row (variable, first feature, feature count) per term."""
    responses: Ints
    """One row (first feature, feature count) per variable: its features as a response."""
    entropies: Floats | None = None
    """Per variable, in nats; infinite unless it is categorical. A likelihood ratio cannot gain more
    than twice the entropy per row, whereas the Gaussian deviance of rare indicators can."""
    product_features: Ints | None = None
    """[a, b]: a feature that enters a model with both parents a and b, or NO_FEATURE."""

    @classmethod
    def from_variable_count(cls, variable_count: int) -> "FeatureLayout":
        """Return the layout with one feature and one term per variable."""
        indices = np.arange(variable_count)
        terms = np.column_stack([indices, indices, np.ones_like(indices)])
        return cls(terms, np.ascontiguousarray(terms[:, 1:]))


class GaussianScore(LocalScore):
    """Each variable is a block of features, and each of its terms is a prefix of that block."""

    def __init__(
        self,
        gram: Floats,
        row_count: int,
        layout: FeatureLayout | None = None,
        observed_fractions: Floats | None = None,
        prior: EdgePrior | None = None,
    ) -> None:
        """Without `layout`, `gram` is a correlation matrix.

        With missing values, `gram` holds less information than `row_count` implies, so the penalty
        of a model is divided by the `observed_fractions` of its node and of its least observed
        parent, whose error enters every coefficient.
        """
        self.gram, self.row_count = gram, row_count
        self.layout = layout or FeatureLayout.from_variable_count(len(gram))
        terms, responses, entropies, self._product_features = self.layout
        self.terms, self.responses = terms.astype(np.int32), responses.astype(np.int32)
        self.term_variables = np.ascontiguousarray(self.terms[:, 0])
        self.seconds_per_cost = 4e-8 * float(terms[:, 2].mean()) ** 2
        if observed_fractions is None:
            observed_fractions = np.ones(len(responses))
        self._penalty_weights = 1 / (observed_fractions * np.sqrt(observed_fractions.mean()))
        self._prior = prior or EdgePrior(self.variable_count)
        self._entropies = np.full(len(responses), np.inf) if entropies is None else entropies
        self._edge_penalty = self._prior.compute_initial_penalty()
        self._is_adapted = False
        self._held_out: Floats | None = None
        self._held_out_weight = 0.0

    def adapt_to_density(self, edge_count: int) -> Self:
        """A score is adapted only once, so that the costs of later searches are comparable.

        With fewer rows than variables it is not adapted, since many edges there are chance edges.
        """
        if self._is_adapted or self.row_count < self._prior.variable_count:
            return self
        score = copy.copy(self)
        score._is_adapted = True
        score._edge_penalty = self._prior.compute_adapted_penalty(edge_count)
        return score

    def hold_out_rows(self, rows: Ints, rng: np.random.Generator) -> Self:
        """Move the Gram matrix away from that of the held-out rows, as removing them does."""
        features = self._get_held_out_features(rows, rng)
        # This is f / (1 - f) for a fraction f of all rows, and gives equal variance for fewer.
        weight = math.sqrt(HELD_OUT_FRACTION * features.shape[1] / self.row_count)
        weight /= 1 - HELD_OUT_FRACTION
        score = copy.copy(self)
        if len(self.gram) <= MAX_EAGER_FEATURES:
            score.gram = self.gram + weight * (
                self.gram - features @ features.T / features.shape[1]
            )
        else:
            score._held_out = np.ascontiguousarray(features, np.float32)
            score._held_out_weight = weight
        return score

    def _get_held_out_features(self, rows: Ints, rng: np.random.Generator) -> Floats:
        """Without the rows behind the Gram matrix, simulate Gaussian rows that have it."""
        row_count = min(math.ceil(HELD_OUT_FRACTION * self.row_count), _MAX_SIMULATED_ROWS)
        return np.asarray(self._gram_root @ rng.standard_normal((len(self.gram), row_count)))

    @cached_property
    def _gram_root(self) -> Floats:
        eigenvalues, eigenvectors = np.linalg.eigh(self.gram)
        root: Floats = (eigenvectors * np.sqrt(eigenvalues.clip(min=0))) @ eigenvectors.T
        return root

    def compute_marginal_statistic(self, parent: int, node: int) -> float:
        """Return the chi-square per degree of freedom of `node` on the largest term of `parent`."""
        first_feature, feature_count = self.responses[node]
        predictors = self.get_features(self.get_terms(parent)[-1:])
        correlations = self.gram[predictors, first_feature : first_feature + feature_count]
        return float(self.row_count * (correlations**2).mean())

    def get_features(self, terms: Sequence[int]) -> list[int]:
        """Return the sorted features of `terms`."""
        spans = self.terms[list(terms), 1:].tolist()
        features = {index for start, length in spans for index in range(start, start + length)}
        if self._product_features is not None:
            parents = self.term_variables[list(terms)]
            features.update(self._product_features[np.ix_(parents, parents)].ravel().tolist())
        return sorted(features - {NO_FEATURE})

    def suggest_order(self, rng: np.random.Generator) -> Ints | None:
        variable_count = self.variable_count
        is_correlation_matrix = len(self.gram) == variable_count
        has_enough_rows = self.row_count > _MIN_ROWS_PER_VARIABLE_FOR_INVERSE * variable_count
        if is_correlation_matrix and has_enough_rows:
            return compute_minimum_degree_order(self.gram, self.row_count, rng)
        return None

    def create_scorer(self, *, memoize: bool = False) -> "_GaussianScorer":
        max_term_size, max_response_size = self.terms[:, 2].max(), int(self.responses[:, 1].max())
        if self._product_features is not None:
            max_term_size = MAX_FEATURES
        max_feature_count = int(
            min(MAX_FEATURES, MAX_TERMS * max_term_size, self.row_count / MIN_ROWS_PER_FEATURE)
        )
        capacity = max_feature_count + max_response_size
        return _GaussianScorer(
            gram=self.gram,
            terms=self.terms,
            responses=self.responses,
            row_count=float(self.row_count),
            feature_penalty=math.log(self.row_count),
            edge_penalty=self._edge_penalty,
            own_lags=self._prior.own_lags,
            entropies=self._entropies,
            product_features=self._product_features,
            held_out=self._held_out,
            held_out_weight=self._held_out_weight,
            max_feature_count=max_feature_count,
            penalty_weights=self._penalty_weights,
            prefix_summaries=np.empty((MAX_TERMS + 2, 2)),
            cholesky=np.empty((capacity, capacity)),
            row_features=np.empty(capacity, np.int32),
            cached=np.full((MAX_TERMS + 3, 2), _NONE, np.int32),
            response_loadings=np.empty((max_response_size, capacity)),
        )


_NONE = -1
_RESPONSE_SLOT = MAX_TERMS + 2


class _GaussianScorer(NamedTuple):
    """Caches the Cholesky factor of the last model, and reuses it for a common prefix of terms."""

    gram: Floats
    terms: Ints
    responses: Ints
    row_count: float
    feature_penalty: float
    edge_penalty: float
    own_lags: Ints | None
    entropies: Floats
    product_features: Ints | None
    """None, here and in `held_out`, compiles to code without that case, which is 25% faster."""
    held_out: Floats | None
    """The features of held-out rows, for a Gram matrix that is too large to update in advance."""
    held_out_weight: float
    max_feature_count: int
    penalty_weights: Floats
    prefix_summaries: Floats
    """Per cached term, the parent count and the largest penalty weight of the prefix it ends."""
    cholesky: Floats
    """The factor, with each diagonal entry inverted."""
    row_features: Ints
    """The feature of each row of the factor."""
    cached: Ints
    """Rows (term, rank of the prefix that it ends), terminated by _NONE. The row _RESPONSE_SLOT is
    (node, number of valid columns) of `response_loadings`."""
    response_loadings: Floats

    def compute_cost(self, node: int, terms: Ints) -> float:
        cached, rank, parent_count, max_weight = self.cached, 0, 0.0, 0.0
        valid_count = cached[_RESPONSE_SLOT, 1] if cached[_RESPONSE_SLOT, 0] == node else 0
        for position in range(len(terms)):
            term = terms[position]
            if cached[position, 0] != term:
                parent, start, length = (
                    self.terms[term, 0],
                    self.terms[term, 1],
                    self.terms[term, 2],
                )
                cached[position, 0] = cached[position + 1, 0] = cached[_RESPONSE_SLOT, 0] = _NONE
                product_count = _count_products(self.product_features, position)
                if rank + length + product_count > self.max_feature_count:
                    return INFEASIBLE_COST
                valid_count = min(valid_count, rank)
                for offset in range(length + product_count):
                    feature = int64(start + offset)
                    if product_count and offset >= length:
                        other_parent = self.terms[terms[offset - length], 0]
                        feature = _get_product_feature(self.product_features, parent, other_parent)
                        if feature == NO_FEATURE:
                            continue
                    variance = _append_feature(self, self.cholesky[rank], int64(0), rank, feature)
                    rank += variance > VARIANCE_TOLERANCE
                is_new_parent = True
                for earlier in range(position):
                    is_new_parent &= self.terms[terms[earlier], 0] != parent
                cached[position, 0], cached[position, 1] = term, rank
                self.prefix_summaries[position, 0] = parent_count + is_new_parent
                self.prefix_summaries[position, 1] = max(max_weight, self.penalty_weights[parent])
            rank = cached[position, 1]
            parent_count = self.prefix_summaries[position, 0]
            max_weight = self.prefix_summaries[position, 1]
        cached[len(terms), 0] = _NONE
        cached[_RESPONSE_SLOT, 0], cached[_RESPONSE_SLOT, 1] = node, rank

        start, length = self.responses[node, 0], self.responses[node, 1]
        log_determinant, row = 0.0, rank
        for offset in range(length):
            loadings = self.response_loadings[offset]
            variance = _append_feature(self, loadings, min(valid_count, rank), row, start + offset)
            log_determinant += math.log(max(variance, VARIANCE_TOLERANCE))
            if offset + 1 < length and variance > VARIANCE_TOLERANCE:
                for column in range(row):
                    self.cholesky[row, column] = loadings[column]
                row += 1
        parent_count -= _has_own_lag(self, self.own_lags, node, terms)
        penalty = self.feature_penalty * length * rank + self.edge_penalty * parent_count
        return float(
            self.row_count * max(log_determinant, -2 * self.entropies[node])
            + self.penalty_weights[node] * max_weight * penalty
            + TERM_TIE_BREAK * len(terms)
        )


@subroutine
def _has_own_lag(scorer: _GaussianScorer, own_lags: Ints | None, node: int, terms: Ints) -> bool:
    if own_lags is not None:
        for term in terms:
            if scorer.terms[term, 0] == own_lags[node]:
                return True
    return False


@subroutine
def _count_products(product_features: Ints | None, earlier_parent_count: int) -> int:
    return 0 if product_features is None else earlier_parent_count


@subroutine
def _get_product_feature(product_features: Ints | None, a: int, b: int) -> int:
    if product_features is None:
        return NO_FEATURE
    return int64(product_features[a, b])


@subroutine
def _get_gram_entry(gram: Floats, held_out: Floats | None, weight: float, i: int, j: int) -> float:
    if held_out is None:
        return float(gram[i, j])
    product = np.float32(0)
    for row in range(held_out.shape[1]):
        product += held_out[i, row] * held_out[j, row]
    return float(gram[i, j] + weight * (gram[i, j] - product / held_out.shape[1]))


@subroutine
def _append_feature(
    scorer: _GaussianScorer, loadings: Floats, valid_count: int, row: int, feature: int
) -> float:
    """Compute `loadings[valid_count:row]` of `feature`, and return its residual variance."""
    gram, held_out, weight = scorer.gram, scorer.held_out, scorer.held_out_weight
    cholesky, variance = scorer.cholesky, _get_gram_entry(gram, held_out, weight, feature, feature)
    for i in range(row):
        if i >= valid_count:
            loading = _get_gram_entry(
                gram, held_out, weight, int64(scorer.row_features[i]), feature
            )
            for j in range(i):
                loading -= loadings[j] * cholesky[i, j]
            loadings[i] = loading * cholesky[i, i]
        variance -= loadings[i] * loadings[i]
    cholesky[row, row] = 1 / math.sqrt(max(variance, VARIANCE_TOLERANCE))
    scorer.row_features[row] = feature
    return float(variance)

"""A linear score in which each pair of parents also contributes its product."""

from itertools import combinations

import numpy as np

from sepset.data.dataset import Dataset
from sepset.data.table import Table
from sepset.runtime.executor import Executor
from sepset.scores.edge_prior import build_edge_prior
from sepset.scores.gaussian import NO_FEATURE
from sepset.scores.regression import LINEAR_BASIS_SIZES, RegressionScore, build_regression_score
from sepset.stats.gram import compute_gram_matrix
from sepset.stats.third_moments import find_interacting_triples

MAX_VARIABLE_COUNT = 40  # which gives 820 features


def supports_interaction_score(dataset: Dataset) -> bool:
    """Return whether `dataset` is a complete table of at most MAX_VARIABLE_COUNT columns."""
    is_complete = isinstance(dataset, Table) and not dataset.has_missing_values
    return is_complete and len(dataset.names) <= MAX_VARIABLE_COUNT


def build_interaction_score(table: Table, executor: Executor) -> RegressionScore:
    """Add the product of each pair of variables that have one feature each to the linear score."""
    linear_score = build_regression_score(table, LINEAR_BASIS_SIZES, executor)
    variables = np.flatnonzero(linear_score.responses[:, 1] == 1)
    columns = linear_score.design[linear_score.responses[variables, 0]]
    product_features = np.full((len(table.names), len(table.names)), NO_FEATURE, np.int32)
    features = list(linear_score.design)
    for (a, first), (b, second) in combinations(zip(variables, columns, strict=True), 2):
        product = first * second
        if (scale := product.std()) > 0:
            product_features[a, b] = product_features[b, a] = len(features)
            features.append((product - product.mean()) / scale)
    design = np.array(features)
    gram = compute_gram_matrix(lambda rows: design[:, rows], design.shape, executor)
    layout = linear_score.layout._replace(product_features=product_features)
    if layout.entropies is not None:
        # In an XOR, each of the three variables is an equally good child. Halving the largest gain
        # of a categorical one selects a numeric child, whose residuals can be tested.
        layout = layout._replace(entropies=layout.entropies / 2)
    score = RegressionScore(design, gram, table.row_count, layout, prior=build_edge_prior(table))
    score.interacting_triples = variables[find_interacting_triples(columns)]
    return score

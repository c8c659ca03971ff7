"""DirectLiNGAM as a pipeline search: find a causal order, prune it, and orient the edges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.table import Table
from sepset.data.transforms import Transform, remove_outlier_rows, select_complete_rows
from sepset.data.validation.rounding import EXACT_FIT_VARIANCE_FRACTION
from sepset.independence.fisher_z import FisherZ
from sepset.independence.selection import find_text_columns
from sepset.results.assumptions import Assumption
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import Message
from sepset.search.base import Explanation, Search
from sepset.search.diagnostics import AlphaChosen
from sepset.search.functional.lingam.evidence import (
    LingamEvidenceProvider,
    find_knowledge_conflicts,
)
from sepset.search.functional.lingam.order import find_causal_order
from sepset.search.functional.lingam.orientation import OrientedModel, orient_model
from sepset.search.functional.lingam.pruning import LinearModel, fit_linear_model
from sepset.search.functional.lingam.sparsity import find_sparsity_conflicts, minimize_edges
from sepset.search.problem import Problem

MAX_VARIABLE_COUNT = 1000
DEFAULT_FAMILY_ALPHA = 0.05
"""The default alpha is the Bonferroni correction of this level over all pairs."""

_MIN_NULL_SPACE_LOADING = 1e-5  # selects the columns that the collinearity error lists


class CategoriesTreatedAsNumeric(Message):
    template = (
        "Treated the categories of {names:names} as numeric. A linear model is valid for such a "
        "column as a cause, but not as an effect. If it is an effect, its arrows are unreliable."
    )
    names: tuple[str, ...]


class EdgesNotOriented(Message):
    template = (
        "Could not orient {undirected_count:count edge} of {edge_count:,}: the noise is too close "
        "to Gaussian, or both directions have a similar likelihood. Use `discover`, which does not "
        "require non-Gaussian noise."
    )
    undirected_count: int
    edge_count: int


@dataclass(frozen=True)
class LingamSearch(Search[LinearModel, OrientedModel]):
    """DirectLiNGAM. `alpha` is the level of the Fisher z test that retains an edge."""

    alpha: float | None = None

    @property
    def name(self) -> str:
        return "lingam"

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        if _count_complete_rows(problem.table) < _get_min_row_count(problem.table):
            return ()  # `learn` raises InputError
        return select_complete_rows, remove_outlier_rows

    def configure(self, problem: Problem) -> tuple[Self, Sequence[Message]]:
        diagnostics: list[Message] = []
        alpha = self.alpha
        if alpha is None:
            pair_count = max(math.comb(len(problem.table.names), 2), 1)
            alpha = float(f"{DEFAULT_FAMILY_ALPHA / pair_count:.2g}")
            diagnostics.append(AlphaChosen(alpha))
        categorical_names = sorted(
            problem.table.names[index] for index in problem.table.is_discrete.nonzero()[0]
        )
        if categorical_names:
            diagnostics.append(CategoriesTreatedAsNumeric(tuple(categorical_names)))
        return replace(self, alpha=alpha), diagnostics

    def learn(self, problem: Problem) -> LinearModel:
        assert self.alpha is not None
        table, constraints = problem.table, problem.constraints
        _check_table(table)
        precedence = constraints.build_precedence_matrix() if constraints else None
        order = find_causal_order(table, problem.executor, precedence)
        test = FisherZ(table.names, table.correlation, table.row_count)
        return fit_linear_model(test, order, self.alpha, constraints)

    def orient(self, structure: LinearModel, problem: Problem) -> OrientedModel:
        assert self.alpha is not None
        oriented = orient_model(problem.table, structure, problem.constraints, problem.executor)
        return minimize_edges(oriented, problem, self.alpha)

    def explain(self, oriented: OrientedModel, problem: Problem) -> Explanation:
        assert self.alpha is not None
        table = problem.table
        edge_count = len(oriented.directions)
        oriented_count = sum(direction.is_oriented for direction in oriented.directions.values())
        diagnostics = []
        if oriented_count < edge_count:
            diagnostics.append(EdgesNotOriented(edge_count - oriented_count, edge_count))
        conflicts = find_knowledge_conflicts(oriented, self.alpha)
        conflicts = conflicts or find_sparsity_conflicts(oriented, problem)
        standard_deviations = table.profile.scale[table.positions]
        return Explanation(
            evidence_provider=LingamEvidenceProvider(oriented, standard_deviations),
            row_count=table.row_count,
            test=oriented.model.test.name,
            alpha=self.alpha,
            assumptions=frozenset({Assumption.LINEARITY}),
            conflicts=conflicts,
            diagnostics=diagnostics,
            has_extra_orientations=oriented_count > 0,
        )


def _count_complete_rows(table: Table) -> int:
    return int(table.find_complete_rows(range(len(table.names))).sum())


def _get_min_row_count(table: Table) -> int:
    """Return the minimum row count for Fisher's z given all other columns."""
    return max(len(table.names) + 2, MIN_ROW_COUNT)


def _check_table(table: Table) -> None:
    """Raise InputError unless each column of `table` can be regressed on all the others."""
    variable_count, min_row_count = len(table.names), _get_min_row_count(table)
    if table.has_missing_values:
        raise InputError(
            f"method='lingam' requires at least {min_row_count:,} complete rows, got "
            f"{_count_complete_rows(table):,}. Pass the columns with the most missing values in "
            "`exclude`, or use method='auto'."
        )
    if text_names := find_text_columns(table):
        raise InputError(
            "method='lingam' requires numeric columns, got text with more than two categories in "
            f"{format_names(text_names)}. Pass those columns in `exclude`, or use method='auto'."
        )
    if variable_count > MAX_VARIABLE_COUNT:
        raise InputError(
            f"method='lingam' takes cubic time and supports at most {MAX_VARIABLE_COUNT:,} "
            "columns, "
            f"got {variable_count:,}. Select a subset with `columns`, or use method='auto'."
        )
    if table.row_count < min_row_count:
        raise InputError(
            f"method='lingam' requires at least {min_row_count:,} rows for {variable_count:,} "
            f"columns, got {table.row_count:,}. Select a subset with `columns`, or use method='pc'."
        )
    if collinear_names := _find_collinear_columns(table):
        raise InputError(
            f"method='lingam' requires noise in every column, but {format_names(collinear_names)} "
            "are linearly dependent. Pass one of them in `exclude`."
        )


def _find_collinear_columns(table: Table) -> list[str]:
    """Return the names of the columns that load on the null space of the correlation matrix."""
    eigenvalues, eigenvectors = np.linalg.eigh(table.correlation)
    null_space = eigenvectors[:, eigenvalues < EXACT_FIT_VARIANCE_FRACTION]
    is_collinear = np.linalg.norm(null_space, axis=1) > _MIN_NULL_SPACE_LOADING
    return sorted(table.names[index] for index in np.flatnonzero(is_collinear))

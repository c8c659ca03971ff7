"""Prior knowledge about series, as constraints on the nodes of a window graph."""

from collections.abc import Sequence

import numpy as np

from sepset.graph.lagged import list_series_names, parse_lagged_name
from sepset.knowledge.constraints import Constraints
from sepset.knowledge.prior import Knowledge
from sepset.runtime.arrays import Bools, Ints
from sepset.runtime.errors import InputError

PRESENT_SUFFIX = "[t]"


class WindowConstraints(Constraints):
    """Lagged nodes are context. Tiers, roots and forbidden edges of variables hold at every lag.

    They never forbid an edge from a variable's own past. A name such as "x[t-1]" or "x[t]" refers
    to one lag only, and so does the cause of a required edge.
    """

    def __init__(self, knowledge: Knowledge, nodes: Sequence[str]) -> None:
        series_names = list_series_names(nodes)
        series_indices = {name: index for index, name in enumerate(series_names)}
        indices = {node: index for index, node in enumerate(nodes)}
        indices |= {
            name + PRESENT_SUFFIX: indices[name] for name in series_names if name in indices
        }
        for cause, effect in (*knowledge.forbidden, *knowledge.required):
            if parse_lagged_name(effect)[1]:
                raise InputError(
                    f"The knowledge has the edge {cause} -> {effect}. Lag the cause only."
                )
        forbidden, required = (
            [(indices[a], indices[b]) for a, b in pairs if a in indices and b in indices]
            for pairs in (knowledge.forbidden, knowledge.required)
        )
        super().__init__(len(nodes), forbidden=forbidden, required=required)
        names, lags = zip(*map(parse_lagged_name, nodes), strict=True)
        self.is_context, self._has_constraints = np.array(lags) > 0, True
        self.series = np.array([series_indices[name] for name in names])
        all_lags = Knowledge(**knowledge.to_dict() | {"required": ()})
        self._series_constraints = all_lags.to_constraints(series_names)
        self._tiers = self._series_constraints._tiers[self.series]  # for `sample_order`

    def allows_edges(self, causes: Ints, effects: Ints) -> Bools:
        cause_series, effect_series = self.series[causes], self.series[effects]
        is_allowed = self._series_constraints.allows_edges(cause_series, effect_series)
        is_allowed |= cause_series == effect_series
        return is_allowed & ~self.is_context[effects] & super().allows_edges(causes, effects)

    def build_precedence_matrix(self) -> Bools:
        is_present = ~self.is_context
        of_series = self._series_constraints.build_precedence_matrix()
        must_precede: Bools = of_series[np.ix_(self.series, self.series)] & is_present[:, None]
        must_precede[*self.required_pairs.T] = True
        return (must_precede | self.is_context[:, None]) & is_present

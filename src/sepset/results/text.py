"""The row of an edge in the printed table and in the report."""

from sepset.results.evidence import Evidence
from sepset.runtime.formatting import format_p_value


def format_evidence_cells(evidence: Evidence) -> dict[str, str]:
    """Map each column heading to its text, which is empty if `evidence` has no such value."""
    test, residual_test, support = evidence.test, evidence.residual_test, evidence.support
    return {
        "edge": str(evidence.edge),
        "P(edge)": _format_optional(evidence.adjacency_probability, ".2f"),
        "P(->)": _format_optional(evidence.forward_probability, ".2f"),
        "strength": _format_optional(evidence.strength, "+.2f"),
        "weakest p": format_p_value(test.log_p) if test else "",
        "coefficient": _format_number(evidence.coefficient),
        "score gain": _format_number(evidence.score_difference),
        "noise p": format_p_value(residual_test.log_p) if residual_test else "",
        "arrow from": evidence.ground or "",
        "support": f"{support.adjacent:.0%}" if support else "",
        "as ->": f"{support.forward:.0%}" if support else "",
        "as <-": f"{support.backward:.0%}" if support else "",
        "caution": "conflict" if evidence.conflicts else "",
    }


def _format_optional(value: float | None, spec: str) -> str:
    return "" if value is None else format(value, spec)


def _format_number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"

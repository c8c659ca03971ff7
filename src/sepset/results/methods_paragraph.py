"""The methods paragraph of a result: the algorithm, its settings, assumptions and references."""

from collections.abc import Iterable, Iterator

from sepset.knowledge.prior import Knowledge
from sepset.results.search_result import SearchResult
from sepset.runtime.formatting import format_count, format_names
from sepset.runtime.version import __version__

_REFERENCES = {
    "Andrews et al. (2023)": "Fast scalable and accurate discovery of DAGs using the best order "
    "score search and grow-shrink trees.",
    "Chickering (2002)": "Optimal structure identification with greedy search.",
    "Colombo and Maathuis (2014)": "Order-independent constraint-based causal structure learning.",
    "Colombo et al. (2012)": "Learning high-dimensional directed acyclic graphs with latent and "
    "selection variables.",
    "Hoyer et al. (2008)": "Nonlinear causal discovery with additive noise models.",
    "Meek (1995)": "Causal inference and causal explanation with background knowledge.",
    "Nazaret and Blei (2024)": "Extremely greedy equivalence search.",
    "Ramsey (2016)": "Improving accuracy and scalability of the PC algorithm by maximizing "
    "p-value.",
    "Runge (2020)": "Discovering contemporaneous and lagged causal relations in autocorrelated "
    "nonlinear time series datasets.",
    "Shah and Peters (2020)": "The hardness of conditional independence testing and the "
    "generalised covariance measure.",
    "Shimizu et al. (2011)": "DirectLiNGAM: A direct method for learning a linear non-Gaussian "
    "structural equation model.",
    "Spirtes et al. (2000)": "Causation, Prediction, and Search.",
    "Zhang (2008)": "On the completeness of orientation rules for causal discovery in the presence "
    "of latent confounders and selection bias.",
}
"""The title of each citation. A paragraph lists those that occur in its text."""

_ORDER_SEARCH = "a permutation search in the style of Andrews et al. (2023), with an extended BIC"
_ALGORITHMS = {
    "discover": f"{_ORDER_SEARCH}, averaged over scores and subsamples",
    "order_search": _ORDER_SEARCH,
    "ges": "the greedy equivalence search of Chickering (2002), with edge reversals, the operator "
    "order of Nazaret and Blei (2024) and an extended BIC",
    "pc": "the PC-stable algorithm of Colombo and Maathuis (2014), with the collider rule of "
    "Ramsey (2016) and the orientation rules of Meek (1995)",
    "sgs": "the SGS algorithm of Spirtes et al. (2000), with the orientation rules of Meek (1995)",
    "fci": "the FCI algorithm of Spirtes et al. (2000), with the orientation rules of Zhang (2008)",
    "rfci": "the RFCI algorithm of Colombo et al. (2012)",
    "pcmci_plus": "the PCMCI+ algorithm of Runge (2020)",
    "anm": "the additive noise model of Hoyer et al. (2008)",
    "lingam": "the DirectLiNGAM algorithm of Shimizu et al. (2011)",
}
_TESTS = {
    "fisher_z": "Fisher's z test of partial correlation",
    "chi_square": "Pearson's chi-square test",
    "g_test": "the G test",
    **dict.fromkeys(
        ["mixed", "kernel"], "a test of residual covariance after Shah and Peters (2020)"
    ),
    "oracle": "d-separation in a given graph",
}
_METHOD_ASSUMPTIONS = {"anm": ["additive noise"], "lingam": ["linearity", "non-Gaussian noise"]}
_DESCRIBED_OPTIONS = frozenset(
    {"file", "knowledge", "test", "alpha", "score", "bootstrap", "min_probability", "encoding"}
)
"""The options that have a sentence, or that do not concern the analysis."""


def format_methods(result: SearchResult, default_min_probability: float) -> str:
    """Return the paragraph, and below it the references."""
    paragraph = " ".join(_iter_sentences(result, default_min_probability))
    references = [f"{key}. {title}" for key, title in _REFERENCES.items() if key in paragraph]
    return "\n".join([paragraph, "", "References", *references]) if references else paragraph


def _iter_sentences(result: SearchResult, default_min_probability: float) -> Iterator[str]:
    graph, options = result.graph, result.options
    sample = f" from {format_count(result.rows, 'observation')}" if result.rows else ""
    algorithm = _ALGORITHMS.get(result.method, f"the method {result.method!r}")
    yield f"A causal graph was learned{sample} with sepset {__version__}, using {algorithm}."
    if result.score:
        yield f"The {'main ' * (result.method == 'discover')}score was {result.score!r}."
    if result.test:
        test = _TESTS.get(result.test, f"the test {result.test!r}")
        yield f"Independence was assessed by {test}."
    if result.alpha and result.rows:
        yield f"Each test had the significance level {result.alpha:.3g}."
    if result.method == "discover":
        yield (
            "An edge was oriented if its direction had a calibrated probability of at least "
            f"{options.get('min_probability', default_min_probability):g}."
        )
    if result.edge_counts:
        yield (
            f"The stability of the edges was estimated on {result.edge_counts.replicate_count:,} "
            "subsamples, drawn without replacement."
        )
    if result.knowledge and (constraints := _join(_iter_constraints(result.knowledge))):
        yield f"Prior knowledge was imposed as hard constraints: {constraints}."
    if result.set_aside:
        reasons = (f"{name} ({reason})" for name, reason in result.set_aside.items())
        yield f"Excluded columns: {_join(reasons)}."
    settings = [f"{key}={options[key]!r}" for key in options if key not in _DESCRIBED_OPTIONS]
    if settings:
        yield f"Further settings were {_join(settings)}."
    directed_count = sum(edge.kind == "->" for edge in graph.edges)
    yield (
        f"The reported graph has {format_count(len(graph.nodes), 'node')} and "
        f"{format_count(len(graph.edges), 'edge')}, of which {directed_count:,} "
        f"{'is' if directed_count == 1 else 'are'} directed."
    )
    yield f"Its causal interpretation assumes {_join(dict.fromkeys(_iter_assumptions(result)))}."


def _iter_constraints(knowledge: Knowledge) -> Iterator[str]:
    if knowledge.tiers:
        yield format_count(len(knowledge.tiers), "temporal tier")
    if knowledge.closed_tiers:
        yield f"no edges within {format_count(len(knowledge.closed_tiers), 'tier')}"
    if knowledge.roots:
        yield f"no causes of {format_names(knowledge.roots)}"
    if knowledge.forbidden:
        yield format_count(len(knowledge.forbidden), "forbidden edge")
    if knowledge.required:
        yield format_count(len(knowledge.required), "required edge")


def _iter_assumptions(result: SearchResult) -> Iterator[str]:
    is_series = "max_lag" in result.options
    yield "the causal Markov condition"
    yield "faithfulness"
    yield "no instantaneous cycles" if is_series else "acyclicity"
    if is_series:
        yield "stationarity"
    if not result.method.endswith("fci"):
        yield "causal sufficiency (no unmeasured common causes)"
    if not result.options.get("selection_bias"):
        yield "no selection bias"
    yield from (assumption.value for assumption in sorted(result.assumptions))
    yield from _METHOD_ASSUMPTIONS.get(result.method, ())
    if any(evidence.ground == "noise" for evidence in result.evidence()):
        yield "additive noise"


def _join(phrases: Iterable[str]) -> str:
    *leading, last = list(phrases) or [""]
    return f"{', '.join(leading)} and {last}" if leading else last

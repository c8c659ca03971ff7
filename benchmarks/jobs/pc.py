"""PC in each library. `test` is one of sepset's test names: "fisher_z" or "chi_square"."""

from typing import Any

from benchmarks.jobs import Job
from benchmarks.jobs.conversion import (
    IndexedEdges,
    build_pandas_frame,
    decode_andrey_result,
    decode_causal_learn_graph,
    decode_sepset_result,
    decode_tetrad_result,
)

_PEER_TEST_NAMES = {"fisher_z": "fisherz", "chi_square": "chisq"}


def prepare_sepset(data: Any, **options: Any) -> Job:
    from sepset import pc

    return Job(lambda: pc(data, **options), decode_sepset_result)


def prepare_andrey(data: Any, alpha: float, test: str) -> Job:
    from andrey import pc

    return Job(
        lambda: pc(data, alpha=alpha, indep_test=_PEER_TEST_NAMES[test]), decode_andrey_result
    )


def prepare_tetrad_port(data: Any, alpha: float, test: str) -> Job | None:
    if test != "fisher_z":
        return None
    from tetrad_port import TetradPort

    frame, tetrad = build_pandas_frame(data), TetradPort()
    return Job(lambda: tetrad.run_pc(frame, alpha=alpha, depth=-1), decode_tetrad_result)


def prepare_pybnesian(data: Any, alpha: float, test: str) -> Job:
    import pyarrow as pa
    from pybnesian import PC, ChiSquare, LinearCorrelation

    frame = build_pandas_frame(data)
    # pybnesian has no Fisher z. LinearCorrelation is a t test of the same partial correlation.
    test_class = LinearCorrelation if test == "fisher_z" else ChiSquare
    batch = pa.RecordBatch.from_pandas(frame)
    if test == "chi_square":  # pybnesian does not support the large_string type of pandas 3.
        category_type = pa.dictionary(pa.int8(), pa.string())
        batch = batch.cast(pa.schema([(name, category_type) for name in frame]))

    def decode_graph(graph: Any) -> IndexedEdges:
        directed_edges = [(int(a), int(b), "->") for a, b in graph.arcs()]
        return directed_edges + [(int(a), int(b), "--") for a, b in graph.edges()]

    return Job(
        lambda: PC().estimate(
            test_class(batch), alpha=alpha, use_sepsets=True, allow_bidirected=False
        ),
        decode_graph,
    )


def prepare_causal_learn(data: Any, alpha: float, test: str) -> Job:
    from causallearn.search.ConstraintBased.PC import pc

    return Job(
        lambda: pc(data, alpha, _PEER_TEST_NAMES[test], show_progress=False),
        lambda result: decode_causal_learn_graph(result.G),
    )

"""FCI in each library, with Fisher z and unlimited depth."""

from typing import Any

from benchmarks.jobs import Job
from benchmarks.jobs.conversion import (
    build_pandas_frame,
    decode_andrey_result,
    decode_causal_learn_graph,
    decode_sepset_result,
    decode_tetrad_result,
)


def prepare_sepset(data: Any, alpha: float) -> Job:
    from sepset import fci

    return Job(lambda: fci(data, alpha=alpha, test="fisher_z"), decode_sepset_result)


def prepare_andrey(data: Any, alpha: float) -> Job:
    from andrey import fci

    return Job(lambda: fci(data, alpha=alpha, indep_test="fisherz"), decode_andrey_result)


def prepare_tetrad_port(data: Any, alpha: float) -> Job:
    from tetrad_port import TetradPort

    frame, tetrad = build_pandas_frame(data), TetradPort()
    return Job(lambda: tetrad.run_fci(frame, alpha=alpha, depth=-1), decode_tetrad_result)


def prepare_causal_learn(data: Any, alpha: float) -> Job:
    from causallearn.search.ConstraintBased.FCI import fci

    return Job(
        lambda: fci(data, "fisherz", alpha, show_progress=False),
        lambda result: decode_causal_learn_graph(result[0]),
    )

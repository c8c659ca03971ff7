"""Structure learning in each library, with the settings that its documentation recommends."""

from typing import Any

import numpy as np

from benchmarks.jobs import Job
from benchmarks.jobs.conversion import (
    IndexedEdges,
    build_pandas_frame,
    decode_andrey_result,
    decode_sepset_result,
    is_discrete,
)


def prepare_sepset(data: Any, method: str, **options: Any) -> Job:
    from sepset import discover

    return Job(lambda: discover(data, method=method, **options), decode_sepset_result)


def prepare_andrey(data: Any, method: str) -> Job | None:
    import andrey

    options = {}
    if method == "pc":
        options = {"alpha": 0.01, "indep_test": "chisq" if is_discrete(data) else "fisherz"}
    elif is_discrete(data):
        return None
    return Job(lambda: getattr(andrey, method)(data, **options), decode_andrey_result)


def prepare_flopsearch(data: Any, restarts: int) -> Job | None:
    if is_discrete(data):
        return None
    from flopsearch import flop

    def decode_matrix(matrix: Any) -> IndexedEdges:
        pairs = np.argwhere(matrix).tolist()
        return [(a, b, "->" if matrix[a, b] == 1 else "--") for a, b in pairs]

    return Job(lambda: flop(data, 2.0, restarts=restarts), decode_matrix)


def prepare_pyagrum(data: Any, method: str) -> Job | None:
    if not is_discrete(data):
        return None
    import pyagrum as gum

    frame = build_pandas_frame(data)

    def learn_dag() -> Any:
        learner = gum.BNLearner(frame)
        if method == "miic":
            learner.useMIIC()
        else:
            learner.useLocalSearchWithTabuList()
        return learner.learnDAG()

    return Job(learn_dag, lambda dag: [(a, b, "->") for a, b in dag.arcs()])

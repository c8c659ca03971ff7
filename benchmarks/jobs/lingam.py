"""DirectLiNGAM in each library. The output of a job has the causal order and the edges."""

from collections.abc import Iterable
from typing import Any

from benchmarks.jobs import Job
from benchmarks.jobs.conversion import (
    IndexedEdges,
    decode_andrey_result,
    decode_lingam_estimator,
    decode_sepset_result,
)


def prepare_sepset(data: Any) -> Job:
    from sepset import lingam

    def decode_result(result: Any) -> dict[str, Any]:
        # The order indexes the columns that the search used, which omit any excluded column.
        model = result.evidence_provider.oriented.model
        order = [int(model.test.names[index][1:]) - 1 for index in model.order]
        return _build_output(order, decode_sepset_result(result))

    return Job(lambda: lingam(data), decode_result)


def prepare_andrey(data: Any) -> Job:
    from andrey import direct_lingam

    return Job(
        lambda: direct_lingam(data),
        lambda result: _build_output(result.ordering, decode_andrey_result(result)),
    )


def prepare_lingam(data: Any) -> Job:
    from lingam import DirectLiNGAM

    return Job(lambda: DirectLiNGAM().fit(data), _decode_estimator)


def prepare_otlingam(data: Any) -> Job:
    from otlingam import GreedyOTLiNGAM

    return Job(lambda: GreedyOTLiNGAM().fit(data), _decode_estimator)


def _decode_estimator(estimator: Any) -> dict[str, Any]:
    return _build_output(estimator.causal_order_, decode_lingam_estimator(estimator))


def _build_output(order: Iterable[int], edges: IndexedEdges) -> dict[str, Any]:
    return {"order": [int(index) for index in order], "edges": edges}

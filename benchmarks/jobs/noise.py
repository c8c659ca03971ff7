"""Additive noise tasks: "graph" (a nonlinear DAG), "hsic", or a pairwise method such as "anm"."""

from typing import Any

from benchmarks.jobs import Job
from benchmarks.jobs.conversion import decode_lingam_estimator, decode_sepset_result


def prepare_sepset(data: Any, task: str) -> Job:
    from sepset import anm, direction, independence_test

    if task == "graph":
        return Job(lambda: anm(data), decode_sepset_result)
    if task == "hsic":
        return Job(lambda: independence_test(data, "X1", "X2", test="kernel"), lambda _: None)
    return Job(lambda: direction(data, method=task), lambda result: result.verdict)


def prepare_andrey(data: Any, task: str) -> Job | None:
    from andrey import anm
    from andrey.core.independence import hsic_test

    calls = {"anm": lambda: anm(data), "hsic": lambda: hsic_test(data[:, 0], data[:, 1])}
    return Job(calls[task], lambda _: None) if task in calls else None


def prepare_lingam(data: Any, task: str) -> Job | None:
    if task != "graph":
        return None
    from lingam import RESIT
    from sklearn.ensemble import RandomForestRegressor

    # The RESIT tutorial uses this regressor.
    return Job(
        lambda: RESIT(RandomForestRegressor(max_depth=4, random_state=0)).fit(data),
        decode_lingam_estimator,
    )

"""Kernel tests of the first two columns given all other columns.

The input has the shape (dataset_count, row_count, variable_count).
"""

from typing import Any

from benchmarks.jobs import Job


def prepare_sepset(datasets: Any) -> Job:
    from sepset import independence_test

    given = [f"X{index + 1}" for index in range(2, datasets.shape[2])]
    return Job(
        lambda: [independence_test(data, "X1", "X2", given, test="kernel") for data in datasets],
        lambda outcomes: [outcome.p_value for outcome in outcomes],
    )


def prepare_andrey(datasets: Any) -> Job:
    from andrey.core.ci_kernel import RCoT

    given = range(2, datasets.shape[2])
    return Job(lambda: [float(RCoT(data)(0, 1, given)) for data in datasets], list)

import logging

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from sepset.runtime import progress
from sepset.runtime.executor import Executor
from sepset.stats.gram import compute_gram_matrix


@pytest.mark.parametrize("shape", [(3, 10), (100, 40_000), (1100, 30)])
def test_parallel_gram_matrix_is_correct_and_independent_of_thread_count(shape):
    columns = np.random.default_rng(0).normal(size=shape)

    def get_block(row_range):
        return columns[:, row_range]

    gram_matrix = compute_gram_matrix(get_block, shape, Executor(2))
    assert np.allclose(gram_matrix, columns @ columns.T / shape[1])
    assert np.array_equal(gram_matrix, compute_gram_matrix(get_block, shape, Executor(1)))


def test_task_exception_propagates_and_sets_cancellation_flag():
    executor = Executor(2)
    with pytest.raises(ZeroDivisionError):
        executor.map(lambda divisor: 1 / divisor, range(-5, 5), "")
    assert executor.cancellation_flag[0]


def test_map_logs_progress(monkeypatch, caplog):
    monkeypatch.setattr(progress, "LOG_INTERVAL_SECONDS", 0)
    with caplog.at_level(logging.INFO, "sepset"):
        assert Executor(2).map(abs, [-1, -2], "Working") == [1, 2]
    assert "Working: 100%" in caplog.text


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_thread_count_is_restored_when_outermost_executor_exits():
    with threadpool_limits(2, user_api="blas"):
        original_counts = get_blas_thread_counts()
        with Executor():
            limited_counts = get_blas_thread_counts()
            with Executor():
                pass
            assert get_blas_thread_counts() == limited_counts
            assert 1 in limited_counts
        assert get_blas_thread_counts() == original_counts

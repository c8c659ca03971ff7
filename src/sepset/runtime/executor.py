"""Parallel map on threads or on a Dask cluster, with progress reporting and cancellation."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, Self, TypeVar

import numpy as np

from sepset.runtime.blas import limit_blas_threads
from sepset.runtime.cluster import map_on_cluster, open_client
from sepset.runtime.progress import Progress
from sepset.runtime.validation import check_count

Item = TypeVar("Item")
Output = TypeVar("Output")

MIN_PARALLEL_SECONDS = 1e-3
"""A job with a shorter estimated duration runs serially, to avoid the thread dispatch overhead."""
MAX_CHUNK_COUNT = 1024
MAX_THREADS_PER_CORE = 4
_POLL_INTERVAL_SECONDS = 0.2


class Executor:
    """The threads and the optional Dask client of one public call.

    As a context manager, it connects to the cluster and limits BLAS to one thread. The partition of
    a job into chunks is independent of the thread count, so results are too.
    """

    def __init__(self, threads: int | None = None, client: Any = None) -> None:
        if threads is not None:
            check_count("threads", threads, minimum=1)
        core_count = _get_core_count()
        self.thread_count = min(threads or core_count, MAX_THREADS_PER_CORE * core_count)
        self.cancellation_flag = np.zeros(1, np.bool_)
        """The cancellation flag. It is an array so that long-running kernels can poll it."""
        self._is_nested = False
        self._client = client
        self._exit_stack = ExitStack()

    def __enter__(self) -> Self:
        if self._client is not None:
            self._client = self._exit_stack.enter_context(open_client(self._client))
        self._exit_stack.enter_context(limit_blas_threads())
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()
        self._client = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickle as a serial executor, because a cluster worker must not start more threads."""
        return _create_serial_executor, ()

    def create_nested(self) -> "Executor":
        """Return a serial executor for use inside a task. It shares the cancellation flag."""
        nested_executor = _create_serial_executor()
        nested_executor.cancellation_flag = self.cancellation_flag
        return nested_executor

    def map(
        self,
        task: Callable[[Item], Output],
        items: Sequence[Item],
        label: str,
        *,
        inline: bool = False,
        remote: bool = False,
    ) -> list[Output]:
        """Apply `task` to each of `items`, and return the outputs in input order.

        Args:
            task: The function to apply.
            items: Its arguments.
            label: The prefix of progress messages.
            inline: Run on the calling thread rather than on the thread pool.
            remote: Run on the cluster, if there is one. `task` must have no side effects.
        """
        if remote and self._client is not None:
            return map_on_cluster(self._client, task, items, label)
        progress = Progress(label, len(items))
        if inline or self._is_nested:
            return self._map_serially(task, items, progress)
        return self._map_on_threads(task, items, progress)

    def map_range(
        self,
        task: Callable[[slice], Output],
        item_count: int,
        estimated_seconds: float,
        label: str,
        *,
        inline: bool = False,
        remote: bool = False,
    ) -> list[Output]:
        """Apply `task` to slices that partition `range(item_count)`.

        The chunk count grows with the square root of `estimated_seconds`, the total serial time,
        which trades dispatch overhead against load imbalance. See `map` for the other parameters.
        """
        if estimated_seconds < MIN_PARALLEL_SECONDS or item_count == 0:
            return [task(slice(0, item_count))]
        relative_duration = estimated_seconds / MIN_PARALLEL_SECONDS
        chunk_count = int(min(4 * relative_duration**0.5, MAX_CHUNK_COUNT))
        chunk_size = math.ceil(item_count / chunk_count)
        chunks = [
            slice(start, min(start + chunk_size, item_count))
            for start in range(0, item_count, chunk_size)
        ]
        return self.map(task, chunks, label, inline=inline, remote=remote)

    def _map_serially(
        self, task: Callable[[Item], Output], items: Sequence[Item], progress: Progress
    ) -> list[Output]:
        outputs = []
        for item in items:
            if self.cancellation_flag[0]:
                raise CancelledError
            outputs.append(task(item))
            if not self._is_nested:
                progress.update(len(outputs))
        return outputs

    def _map_on_threads(
        self, task: Callable[[Item], Output], items: Sequence[Item], progress: Progress
    ) -> list[Output]:
        outputs: dict[int, Output] = {}
        pending_indices = iter(range(len(items)))

        def process_pending_items() -> None:
            for index in pending_indices:
                if self.cancellation_flag[0]:
                    return
                outputs[index] = task(items[index])

        # Only the main thread receives SIGINT, so the calling thread runs no task itself, even with
        # a single worker.
        pool = _get_thread_pool(os.getpid())
        worker_count = min(self.thread_count, len(items))
        try:
            running = {pool.submit(process_pending_items) for _ in range(worker_count)}
            while running:
                finished, running = wait(
                    running, timeout=_POLL_INTERVAL_SECONDS, return_when="FIRST_EXCEPTION"
                )
                for future in finished:
                    future.result()
                progress.update(len(outputs))
        except BaseException:
            self.cancellation_flag[0] = True
            raise
        return [outputs[index] for index in range(len(items))]


def _create_serial_executor() -> Executor:
    executor = Executor(1)
    executor._is_nested = True
    return executor


@functools.cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """Return the pool of a process. The cache key is needed because a fork inherits no threads."""
    return ThreadPoolExecutor(MAX_THREADS_PER_CORE * _get_core_count(), thread_name_prefix="sepset")


@functools.cache
def _get_core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

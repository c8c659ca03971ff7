"""A process-wide limit on BLAS threads, which prevents oversubscription by nested thread pools."""

import functools
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


def limit_blas_threads() -> AbstractContextManager[None]:
    """Return a context manager that limits BLAS to one thread. It is reentrant and thread-safe."""
    return _get_limiter().acquire()


class _BlasThreadLimiter:
    """A reference-counted limit: the last caller to exit restores the original thread counts."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._reference_count = 0
        self._active_limit: Any = None

    @contextmanager
    def acquire(self) -> Iterator[None]:
        with self._lock:
            if self._reference_count == 0:
                self._active_limit = self._controller.limit(limits=1)
            self._reference_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._reference_count -= 1
                if self._reference_count == 0:
                    self._active_limit.restore_original_limits()


@functools.cache
def _get_limiter() -> _BlasThreadLimiter:
    return _BlasThreadLimiter()

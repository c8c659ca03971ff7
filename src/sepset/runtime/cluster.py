"""Parallel map on a Dask cluster."""

import contextlib
import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from sepset.runtime.blas import limit_blas_threads
from sepset.runtime.errors import InputError
from sepset.runtime.progress import Progress

CONNECT_TIMEOUT_SECONDS = 3
NO_WORKER_TIMEOUT_SECONDS = 30
_FUTURE_POLL_INTERVAL_SECONDS = 0.01
_WORKER_POLL_INTERVAL_SECONDS = 1


@contextlib.contextmanager
def open_client(client: Any) -> Iterator[Any]:
    """Yield a Dask Client for `client`, which is a Client or a scheduler address.

    A Client that the caller passed stays open. One created from an address is closed on exit.
    """
    try:
        from distributed import Client
    except ImportError:
        raise InputError("client requires Dask. Install sepset with the extra `dask`.") from None
    if isinstance(client, Client):
        if client.status != "running":
            raise InputError("The Dask client is closed.")
        yield client
        return
    if not isinstance(client, str) or not client:
        raise InputError(f"client must be a Dask Client or a scheduler address, not {client!r}.")
    try:
        _check_address(client)
        temporary_client = Client(client, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot connect to a Dask scheduler at {client}: {error}") from None
    with temporary_client:
        yield temporary_client


def map_on_cluster(
    client: Any, task: Callable[[Any], Any], items: Sequence[Any], label: str
) -> list[Any]:
    """Apply `task` to each of `items` on the workers, and return the results in input order.

    `task` is serialized once and submitted as a Dask task rather than as scattered data, so the
    scheduler can recompute it if a worker terminates.
    """
    import cloudpickle

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        task_future = client.submit(pickle.loads, cloudpickle.dumps(task), pure=False)
        futures = [
            client.submit(_run_on_worker, task_future, pickle.dumps(item), pure=False)
            for item in items
        ]
    try:
        _wait_for_futures(client, futures, Progress(label, len(items)))
        return list(client.gather(futures))
    except (OSError, CancelledError) as error:
        raise InputError(f"Lost the connection to the Dask scheduler: {error}") from None
    finally:
        for future in [task_future, *futures]:
            future.release()


def _check_address(address: str) -> None:
    """Raise ValueError if `address` is malformed, or needs TLS and TLS is not configured.

    A Client constructor that fails on such an address leaves global state that breaks the next
    Client, so the address is validated first.
    """
    from distributed import Security
    from distributed.comm import parse_address, parse_host_port

    scheme, location = parse_address(address)
    if scheme != "inproc":
        parse_host_port(location)
    if scheme in ("tls", "wss") and not Security().tls_ca_file:
        raise ValueError("configure TLS in Dask, or pass a Client.")


def _wait_for_futures(client: Any, futures: Sequence[Any], progress: Progress) -> None:
    """Block until all `futures` are done. Raise on the first failure, or if no worker remains."""
    last_worker_seen_time = time.monotonic()
    last_worker_poll_time = 0.0
    while (completed_count := sum(future.done() for future in futures)) < len(futures):
        for future in futures:
            if future.status == "error":
                future.result()  # re-raises the worker's exception
        progress.update(completed_count)
        time.sleep(_FUTURE_POLL_INTERVAL_SECONDS)
        now = time.monotonic()
        if now - last_worker_poll_time > _WORKER_POLL_INTERVAL_SECONDS:
            last_worker_poll_time = now
            if client.nthreads():
                last_worker_seen_time = now
        if now - last_worker_seen_time > NO_WORKER_TIMEOUT_SECONDS:
            raise InputError(
                f"The Dask cluster has had no worker for {NO_WORKER_TIMEOUT_SECONDS} s."
            )


def _run_on_worker(task: Callable[[Any], Any], pickled_item: bytes) -> Any:
    with limit_blas_threads():
        return task(pickle.loads(pickled_item))

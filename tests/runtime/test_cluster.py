"""Searches on a local Dask cluster, with a scheduler and worker processes on loopback."""

import os
import socket

import pytest
from distributed import Client, LocalCluster

from sepset import InputError, discover, pc, simulate


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def data():
    return simulate(variables=8, rows=400, mechanism="nonlinear", seed=0).data


def get_task_count(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize("options", [{"method": "pc", "test": "kernel"}, {"bootstrap": 6}])
def test_cluster_result_equals_local_result(client, data, options):
    initial_task_count = get_task_count(client)
    assert discover(data, client=client.scheduler.address, **options) == discover(data, **options)
    assert get_task_count(client) > initial_task_count


def test_search_recovers_from_worker_crash(client, data, tmp_path):
    main_process_id = os.getpid()
    crash_marker = tmp_path / "crashed"

    def compute_p_value(x, y, given):
        """Terminate the first worker that runs a conditional test."""
        if os.getpid() != main_process_id and given.size and not crash_marker.exists():
            crash_marker.touch()
            os._exit(1)
        return float(abs(x @ y) < 40 + 60 * given.shape[1])

    assert pc(data, test=compute_p_value, client=client) == pc(data, test=compute_p_value)
    assert crash_marker.exists()


def test_unreachable_scheduler_raises_input_error(data):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        _, port = non_listening_socket.getsockname()
        with pytest.raises(InputError, match="Cannot connect to a Dask scheduler"):
            pc(data, client=f"tcp://127.0.0.1:{port}")


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:abc", "127.0.0.1", "tls://127.0.0.1:1"])
def test_invalid_address_raises_before_client_is_constructed(data, address, monkeypatch):
    monkeypatch.setattr(Client, "__init__", lambda *_, **__: pytest.fail("Client was constructed"))
    with pytest.raises(InputError, match="Cannot connect to a Dask scheduler"):
        pc(data, client=address)

"""The settings of a benchmark run, and the timing of jobs in subprocesses."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from benchmarks.environments import PROJECT_ROOT, SEPSET, BenchmarkError, get_interpreter

DEFAULT_TIMEOUT_SECONDS = 600.0
"""The timeout for all that `--cap` does not limit: sepset's calls, imports, JIT and warm-up."""

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    """The outcome of a job or a process."""

    status: Literal["completed", "timed_out", "failed", "unsupported"]
    seconds: float = float("nan")
    """The minimum time of a warm call, or the timeout if `status` is "timed_out"."""
    output: Any = None
    """The decoded result, or the last line of the log if `status` is "failed"."""
    peak_megabytes: float = float("nan")
    """The peak resident memory of the process, up to the end of the first timed call."""

    @property
    def is_completed(self) -> bool:
        return self.status == "completed"


@dataclass
class BenchmarkSession:
    """One run of one suite. A `requested_*` value of None selects everything."""

    temporary_directory: Path
    seed: int = 0
    peer_timeout: float = 30.0
    requested_workloads: Sequence[str] | None = None
    requested_peers: Sequence[str] | None = None
    executed_libraries: set[str] = field(default_factory=set)

    def select_workloads(self, available: Collection[str]) -> list[str]:
        return _select_names("workload", self.requested_workloads, available)

    def select_peers(self, available: Collection[str]) -> list[str]:
        return _select_names("peer", self.requested_peers, available)

    def save_input(self, name: str, value: Any) -> Path:
        """Write an array or a JSON-serializable `value` as a job input, and return its path."""
        if isinstance(value, np.ndarray):
            path = self.temporary_directory / f"{name}.npy"
            np.save(path, value)
        else:
            path = self.temporary_directory / f"{name}.json"
            path.write_text(json.dumps(value))
        return path

    def time_job(
        self,
        library: str,
        job_module: str,
        input_path: Path,
        options: Mapping[str, Any] | None = None,
        *,
        timeout: float | None = None,
        warm_up_path: Path | None = None,
        repeat: bool = True,
    ) -> Timing:
        """Time the job of `prepare_<library>` in `jobs/<job_module>.py`, in a new process.

        An untimed call on the small input at `warm_up_path` precedes the timed calls, so the
        measurement is warm even with `repeat=False`.
        """
        if timeout is None:
            timeout = DEFAULT_TIMEOUT_SECONDS if library == SEPSET else self.peer_timeout
        request = {
            "job_module": job_module,
            "function_name": f"prepare_{library.replace('-', '_')}",
            "input_path": str(input_path),
            "options": dict(options or {}),
            "warm_up_path": str(warm_up_path) if warm_up_path else None,
            "timeout": timeout,
            "repeat": repeat,
        }
        response_path = self.temporary_directory / "response"
        interpreter = get_interpreter(library)
        command = [interpreter, "-m", "benchmarks.worker", json.dumps(request), response_path]
        self.executed_libraries.add(library)
        timing = _run_process(command, timeout + DEFAULT_TIMEOUT_SECONDS, call_timeout=timeout)
        if timing.is_completed:
            timing = Timing(**json.loads(response_path.read_text()))
        _log_timing(f"{input_path.stem} {library}", timing)
        return timing

    def time_process(self, library: str, command: Command) -> Timing:
        """Time `command` from start to exit."""
        self.executed_libraries.add(library)
        timing = _run_process(command, DEFAULT_TIMEOUT_SECONDS)
        _log_timing(f"process {library}", timing)
        return timing

    def time_warm_process(self, library: str, command: Command) -> Timing:
        """Run `command` once to populate its caches, and time a second run."""
        first_timing = self.time_process(library, command)
        return self.time_process(library, command) if first_timing.is_completed else first_timing


def _select_names(
    category: str, requested: Sequence[str] | None, available: Collection[str]
) -> list[str]:
    if requested is None:
        return list(available)
    for name in requested:
        if name not in available:
            raise BenchmarkError(
                f"Unknown {category} {name!r}. Expected one of: {', '.join(available)}."
            )
    return [name for name in available if name in requested]


def _log_timing(label: str, timing: Timing) -> None:
    details_by_status = {"failed": timing.output, "unsupported": ""}
    detail = details_by_status.get(timing.status, f"{timing.seconds:.3g} s")
    print(f"{label}: {timing.status} {detail}", file=sys.stderr)


def _run_process(command: Command, timeout: float, call_timeout: float | None = None) -> Timing:
    """Run `command`, and kill it after `timeout` seconds.

    `call_timeout` is the SIGALRM timer that a worker process sets for its timed call.
    """
    # andrey defaults to one core. Without cached bytecode, every start would be a cold start.
    environment_variables = os.environ | {"ANDREY_NUM_WORKERS": "-1", "PYTHONDONTWRITEBYTECODE": ""}
    # Popen.wait(timeout) polls at up to 50 ms, which is too coarse to time a short process.
    poll_interval = 0.002 if call_timeout is None else 0.05
    with tempfile.TemporaryFile("w+", errors="replace") as log_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=PROJECT_ROOT,
            env=environment_variables,
            stdout=log_file,
            stderr=log_file,
            start_new_session=True,
        )
        try:
            while process.poll() is None and time.perf_counter() - start_time < timeout:
                time.sleep(poll_interval)
            seconds, exit_code = time.perf_counter() - start_time, process.returncode
        finally:
            # Kill the process group, which includes any orphaned pool workers.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if exit_code == 0:
            return Timing("completed", seconds)
        if exit_code == -signal.SIGALRM or (exit_code is None and call_timeout is None):
            return Timing("timed_out", call_timeout or timeout)
        log_file.seek(0)
        last_log_line = log_file.read().strip().rpartition("\n")[2]
        return Timing("failed", output=last_log_line or f"exit status {exit_code}")

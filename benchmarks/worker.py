"""Time one job in its library's environment.

Usage: `python -m benchmarks.worker REQUEST_JSON RESPONSE_PATH`.
"""

import json
import resource
import signal
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.jobs import Job

# A job repeats until it has both MIN_CALL_COUNT calls and MIN_TOTAL_SECONDS of total time, or
# until the total time exceeds MAX_TOTAL_SECONDS.
MIN_CALL_COUNT = 3
MIN_TOTAL_SECONDS = 0.5
MAX_TOTAL_SECONDS = 3.0


def load_input(path: str) -> Any:
    """Return the content of a `.npy` or `.json` file, or `path` itself for any other file."""
    if path.endswith(".npy"):
        return np.load(path)
    return json.loads(Path(path).read_text()) if path.endswith(".json") else path


def read_peak_megabytes() -> float:
    """Return the peak resident memory of this process."""
    status_path = Path("/proc/self/status")
    if status_path.exists():  # On Linux, getrusage includes the peak of the parent process.
        return int(status_path.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def time_call(job: Job) -> tuple[float, Any]:
    start_time = time.perf_counter()
    result = job.call()
    return time.perf_counter() - start_time, result


def needs_more_calls(call_count: int, total_seconds: float) -> bool:
    if call_count < MIN_CALL_COUNT:
        return total_seconds < MAX_TOTAL_SECONDS
    return total_seconds < MIN_TOTAL_SECONDS


def measure_job(job: Job, timeout: float, repeat: bool) -> dict[str, Any]:
    """Return the fields of a `Timing`, with the minimum time over the calls."""
    # The default action of SIGALRM terminates the process, even in native code.
    signal.setitimer(signal.ITIMER_REAL, timeout)
    seconds, result = time_call(job)
    signal.setitimer(signal.ITIMER_REAL, 0)
    peak_megabytes, output = read_peak_megabytes(), job.decode(result)
    min_seconds, total_seconds, call_count = seconds, seconds, 1
    while repeat and needs_more_calls(call_count, total_seconds):
        seconds, _ = time_call(job)
        min_seconds = min(min_seconds, seconds)
        total_seconds += seconds
        call_count += 1
    return {
        "status": "completed",
        "seconds": min_seconds,
        "output": output,
        "peak_megabytes": peak_megabytes,
    }


def handle_request(request: dict[str, Any]) -> dict[str, Any]:
    job_module = import_module(f"benchmarks.jobs.{request['job_module']}")
    prepare_job = getattr(job_module, request["function_name"])
    job = prepare_job(load_input(request["input_path"]), **request["options"])
    if job is None:
        return {"status": "unsupported"}
    if request["warm_up_path"]:
        prepare_job(load_input(request["warm_up_path"]), **request["options"]).call()
    return measure_job(job, request["timeout"], request["repeat"])


if __name__ == "__main__":
    request_json, response_path = sys.argv[1:]
    Path(response_path).write_text(json.dumps(handle_request(json.loads(request_json))))

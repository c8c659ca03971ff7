"""Behaviour that requires a subprocess: imports, the compile cache, exit statuses and signals."""

import os
import signal
import subprocess
import sys

import pytest

from sepset import simulate

COMMAND = [sys.executable, "-m", "sepset"]


def run_subprocess(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


@pytest.mark.parametrize("arguments", [["-c", "import sepset"], ["-m", "sepset", "--help"]])
def test_startup_does_not_import_numerical_libraries(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "sepset" in import_log
    for library in ("numba", "polars", "numpy"):
        assert library not in import_log


def test_second_run_uses_compile_cache(tmp_path):
    data_path = tmp_path / "data.csv"
    simulate(seed=0).data.write_csv(data_path)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first_run = run_subprocess("discover", data_path, "--method", "pc", env=environment)
    second_run = run_subprocess("discover", data_path, "--method", "pc", env=environment)
    assert "Compiling" in first_run.stderr
    assert "Compiling" not in second_run.stderr
    assert first_run.stdout != ""
    assert second_run.stdout == first_run.stdout


def test_invalid_input_prints_one_message_and_exits_with_2(tmp_path):
    process = run_subprocess("discover", "absent.csv", "-o", "output.csv", cwd=tmp_path)
    assert process.returncode == 2
    assert process.stdout == ""
    assert process.stderr == "Error: Cannot read absent.csv: no such file or directory.\n"
    assert not list(tmp_path.iterdir())


def test_long_search_logs_progress_and_exits_on_sigint(tmp_path):
    data_path = tmp_path / "data.csv"
    simulate(variables=200, rows=300, seed=0).data.write_csv(data_path)
    # At this alpha almost no edge is removed, so the number of tests is exponential.
    slow_options = ["--method", "pc", "--alpha", "0.999999", "--max-depth", "99"]
    with subprocess.Popen(
        [*COMMAND, "discover", data_path, *slow_options],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert any("%" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=20) == 128 + signal.SIGINT
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()

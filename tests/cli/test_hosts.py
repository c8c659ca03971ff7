"""Hosts with a read-only file system, a legacy console encoding, or forked workers."""

import os
import subprocess
import sys

import pytest

FORK_SCRIPT = """
import os, signal, sys, polars, sepset
from sepset.io.tables.loader import ColumnSelection, Executor, read_columns

def read_in_child():
    if not os.fork():
        signal.alarm(60)
        try:
            print(read_columns(sys.argv[1], ColumnSelection(), Executor(1)).names, flush=True)
        except sepset.InputError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()

read_in_child()
read_columns(sys.argv[1], ColumnSelection(), Executor(1))
read_in_child()
"""


def run_python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment, check=True)


def test_command_runs_without_a_cache_directory_on_a_legacy_console(tmp_path):
    (tmp_path / "file").touch()
    unusable_directory = str(tmp_path / "file" / "directory")  # root cannot create it either
    process = run_python(
        *("-m", "sepset", "dsep", "digraph { Δp -> b }", "Δp", "b", "-o", tmp_path / "paths.png"),
        **dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], unusable_directory),
        PYTHONIOENCODING="cp1252",
    )
    assert process.stdout.startswith(b"\\u0394p and b are d-connected")
    (message,) = process.stderr.splitlines()
    assert b"NUMBA_CACHE_DIR" in message


def test_converted_graph_is_utf8_on_a_legacy_console():
    process = run_python("-m", "sepset", "convert", "Δp -> b", PYTHONIOENCODING="cp1252")
    assert '"Δp" -> b' in process.stdout.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="fork is the default only on Linux")
def test_forked_child_reads_a_file_or_raises_with_spawn_hint(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n" + "1,2\n" * 20)
    first_line, second_line = run_python(
        "-c", FORK_SCRIPT, tmp_path / "table.csv"
    ).stdout.splitlines()
    assert first_line == b"['a', 'b']"
    assert b"'spawn'" in second_line

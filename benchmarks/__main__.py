"""Benchmark sepset against peer libraries. Prints Markdown to stdout and progress to stderr."""

import argparse
import pkgutil
import shlex
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import suites
from benchmarks.environments import BenchmarkError
from benchmarks.harness import BenchmarkSession
from benchmarks.report import describe_environment

TIMEOUT_LIMIT_SECONDS = 1e6


def parse_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    suite_names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser.add_argument("suite", choices=suite_names)
    parser.add_argument(
        "--only", type=parse_names, metavar="NAMES", help="workloads to run, such as G1,D1"
    )
    peer_options = parser.add_mutually_exclusive_group()
    peer_options.add_argument(
        "--peers", type=parse_names, metavar="NAMES", help="peers to run, such as andrey,pybnesian"
    )
    peer_options.add_argument(
        "--no-peers", dest="peers", action="store_const", const=[], help="run only sepset"
    )
    parser.add_argument("--seed", type=int, default=BenchmarkSession.seed, metavar="N")
    parser.add_argument(
        "--cap",
        dest="peer_timeout",
        type=float,
        default=BenchmarkSession.peer_timeout,
        metavar="SECONDS",
        help="timeout for one call of a peer",
    )
    return parser


def main() -> None:
    parser = build_parser()
    arguments = parser.parse_args()
    if not 0 < arguments.peer_timeout < TIMEOUT_LIMIT_SECONDS:
        parser.error(
            f"--cap must be between 0 and {TIMEOUT_LIMIT_SECONDS:,.0f} seconds, "
            f"got {arguments.peer_timeout:g}"
        )
    if arguments.seed < 0:
        parser.error(f"--seed must be nonnegative, got {arguments.seed}")

    suite = import_module(f"benchmarks.suites.{arguments.suite}")
    with tempfile.TemporaryDirectory() as temporary_directory:
        session = BenchmarkSession(
            Path(temporary_directory),
            seed=arguments.seed,
            peer_timeout=arguments.peer_timeout,
            requested_workloads=arguments.only,
            requested_peers=arguments.peers,
        )
        try:
            for block in suite.run_suite(session):
                print(block, end="\n\n", flush=True)
        except BenchmarkError as error:
            parser.exit(2, f"{error}\n")
    command = f"{parser.prog} {shlex.join(sys.argv[1:])}"
    print(f"Command: `{command}`. {describe_environment(session.executed_libraries)}")


if __name__ == "__main__":
    main()

"""The entry point of the `sepset` command: subcommand registration and exit handling."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

import sepset
from sepset.cli import analysis, discovery, graph_queries, graphs
from sepset.cli.output import print_message, print_text
from sepset.runtime.errors import InputError
from sepset.runtime.progress import logger

INVALID_INPUT_EXIT_STATUS = 2

_COMMANDS: dict[str, Callable[..., None]] = {
    "discover": discovery.run_discover,
    "direction": discovery.run_direction,
    "why": analysis.run_why,
    "check": analysis.run_check,
    "effect": analysis.run_effect,
    "dsep": graph_queries.run_dsep,
    "adjust": graph_queries.run_adjust,
    "convert": graphs.run_convert,
    "compare": graphs.run_compare,
    "simulate": graphs.run_simulate,
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command_name, command_function in _COMMANDS.items():
    app.command(command_name)(command_function)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_text(f"sepset {sepset.__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Causal discovery: from a table to a causal graph, with the evidence for each edge."""


def main() -> NoReturn:
    """Run the command line. On invalid input, print one message and exit with status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    gc.set_threshold(200_000, 20, 20)  # importing Numba allocates many long-lived objects
    exit_status = 0
    try:
        app()
    except SystemExit as system_exit:
        exit_status = system_exit.code if isinstance(system_exit.code, int) else 1
    except InputError as error:
        print_message(f"Error: {error}")
        exit_status = INVALID_INPUT_EXIT_STATUS
    except MemoryError:
        print_message("Error: there is not enough memory for this input.")
        exit_status = INVALID_INPUT_EXIT_STATUS
    # Standard output is flushed on every write. `os._exit` skips the slow interpreter shutdown,
    # which after SIGINT would also join any thread that is still compiling.
    sys.stderr.flush()
    os._exit(exit_status)

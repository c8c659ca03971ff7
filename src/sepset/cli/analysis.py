"""The commands `why`, `check` and `effect`, which analyze a graph or a saved result."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import sepset
from sepset.cli import options
from sepset.cli.output import print_json, print_result, print_text
from sepset.cli.parsing import (
    drop_unset_options,
    load_graph,
    parse_missing_values,
    parse_types,
    split_names,
)

_HEADER_LENGTH = 200  # the format name is the first entry of a saved result


def run_why(
    result: Annotated[Path, Argument(help="A result from `discover -o result.json`.")],
    a: str,
    b: str,
    lag: Annotated[int, Option(help="The time steps by which A precedes B.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Print the saved evidence for or against an edge between A and B."""
    evidence = sepset.read_result(result).why(a, b, lag=lag)
    if as_json:
        print_json(evidence.to_dict())
    else:
        print_text(evidence)


def run_check(
    file: options.TableFile,
    graph: options.GraphArgument,
    test: options.Test = None,
    family_level: Annotated[
        float | None, Option(help="The family-wise error rate. Default: 0.05.")
    ] = None,
    time: options.Time = None,
    unit: options.Unit = None,
    categorical: options.Categorical = None,
    continuous: options.Continuous = None,
    ordinal: options.Ordinal = None,
    count: options.Count = None,
    missing_values: options.MissingValues = None,
    encoding: options.Encoding = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Test a graph against a table. The exit status is 1 if the graph is rejected."""
    result = sepset.check(
        file,
        load_graph_or_result(graph),
        types=parse_types(
            categorical=categorical, continuous=continuous, ordinal=ordinal, count=count
        ),
        missing_values=parse_missing_values(missing_values),
        encoding=encoding,
        **drop_unset_options(
            time=time, unit=unit, test=test, family_level=family_level, threads=threads
        ),
    )
    print_result(result, as_json=as_json)
    raise typer.Exit(1 if result.rejected else 0)


def run_effect(
    file: options.TableFile,
    graph: options.GraphArgument,
    cause: str,
    outcome: str,
    lag: Annotated[int, Option(help="The time steps from CAUSE to OUTCOME.")] = 0,
    time: options.Time = None,
    contrast: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Change the cause from A to B. Default: by one unit, or from the first category.",
        ),
    ] = None,
    confidence: Annotated[
        float | None, Option(help="The confidence level of the interval. Default: 0.95.")
    ] = None,
    unit: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The column that groups dependent rows, or '' for none. Default: a repeated id.",
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="NAME", help="The column with the sampling weights.")
    ] = None,
    categorical: options.Categorical = None,
    continuous: options.Continuous = None,
    ordinal: options.Ordinal = None,
    count: options.Count = None,
    missing_values: options.MissingValues = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Estimate the total effect of CAUSE on OUTCOME."""
    result = sepset.effect(
        file,
        load_graph_or_result(graph),
        cause,
        outcome,
        lag=lag,
        time=time,
        contrast=split_names([contrast]) if contrast else None,
        unit=False if unit == "" else unit,
        weights=weights,
        types=parse_types(
            categorical=categorical, continuous=continuous, ordinal=ordinal, count=count
        ),
        missing_values=parse_missing_values(missing_values),
        encoding=encoding,
        **drop_unset_options(confidence=confidence),
    )
    print_result(result, as_json=as_json)


def load_graph_or_result(source: str) -> "sepset.Graph | sepset.Result":
    """Open a saved result whole, because a learned graph is not taken as true."""
    from sepset.io.files import read_text
    from sepset.io.json_documents import RESULT_FORMAT

    if os.path.isfile(source) and f'"{RESULT_FORMAT}"' in read_text(source)[:_HEADER_LENGTH]:  # noqa: PTH113
        return sepset.read_result(source)
    return load_graph(source)

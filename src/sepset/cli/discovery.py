"""The commands `discover` and `direction`, which learn causal structure from a table."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sepset
from sepset.cli import options
from sepset.cli.options import make_names_option
from sepset.cli.output import print_message, print_result
from sepset.cli.parsing import (
    build_knowledge,
    check_distinct_paths,
    drop_unset_options,
    parse_missing_values,
    parse_types,
    split_names,
)
from sepset.graph.syntax import quote_name

_PRINTED_QUESTION_COUNT = 3


def run_discover(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="Table files with the same columns, or a glob pattern."),
    ],
    method: Annotated[
        str, Option(help="auto, pc, sgs, fci, rfci, pcmci_plus, order_search, ges, anm, lingam.")
    ] = "auto",
    test: options.Test = None,
    alpha: options.Alpha = None,
    max_depth: Annotated[int | None, Option(help="The maximum conditioning set size.")] = None,
    target: Annotated[
        str | None, Option(help="Learn only the causes, effects and Markov blanket of this column.")
    ] = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    continuous: options.Continuous = None,
    ordinal: options.Ordinal = None,
    count: options.Count = None,
    missing_values: options.MissingValues = None,
    encoding: options.Encoding = None,
    max_lag: Annotated[
        str | None, Option(metavar="STEPS", help="Search for lagged edges up to this lag, or auto.")
    ] = None,
    time: options.Time = None,
    unit: options.Unit = None,
    knowledge: Annotated[Path | None, Option(help="A TOML, Tetrad or CSV knowledge file.")] = None,
    tier: Annotated[
        list[str] | None, make_names_option("A temporal tier. Repeatable, earliest first.")
    ] = None,
    closed_tier: Annotated[list[int] | None, Option(help="Forbid edges within this tier.")] = None,
    roots: Annotated[list[str] | None, make_names_option("Variables with no parents.")] = None,
    forbid: Annotated[
        list[str] | None,
        Option(metavar="EDGE", help="A forbidden edge, such as 'a -> b', or a CSV file."),
    ] = None,
    require: Annotated[
        list[str] | None,
        Option(metavar="EDGE", help="A required edge, such as 'a -> b', or a CSV file."),
    ] = None,
    selection_bias: Annotated[
        bool, Option("--selection-bias", help="Allow for selection bias in fci and rfci.")
    ] = False,
    score: Annotated[
        str | None,
        Option(help="auto, linear, spline, categorical, mixed, interaction, copula or rank."),
    ] = None,
    min_probability: Annotated[
        float | None, Option(help="Draw an arrow from this probability on. The default is 0.8.")
    ] = None,
    bootstrap: Annotated[
        int | None, Option(help="The number of subsamples for estimating edge support.")
    ] = None,
    seed: options.Seed = None,
    threads: options.Threads = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    output_paths: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="Also write the result (.json), a report (.html), the edges (.csv), an image or "
            "a graph file. Repeatable.",
        ),
    ] = None,
    steps: Annotated[bool, Option("--steps", help="Also print the steps of pc or sgs.")] = False,
    as_json: options.Json = False,
) -> None:
    """Learn a causal graph from a table."""
    if output_paths:
        _check_output_paths(output_paths, files, knowledge)
    result = sepset.discover(
        files,
        method="pc" if steps and method == "auto" else method,
        knowledge=build_knowledge(
            knowledge,
            tiers=tier,
            closed_tiers=closed_tier,
            roots=roots,
            forbidden=forbid,
            required=require,
        ),
        columns=split_names(columns) or None,
        exclude=split_names(exclude),
        types=parse_types(
            categorical=categorical, continuous=continuous, ordinal=ordinal, count=count
        ),
        missing_values=parse_missing_values(missing_values),
        encoding=encoding,
        **drop_unset_options(
            test=test,
            alpha=alpha,
            max_depth=max_depth,
            max_lag=int(max_lag) if max_lag and max_lag.isdecimal() else max_lag,
            time=time,
            unit=unit,
            target=target,
            threads=threads,
            seed=seed,
            client=scheduler,
            score=score,
            min_probability=min_probability,
            bootstrap=bootstrap,
            selection_bias=selection_bias or None,
        ),
    )
    if steps:
        print_message(result.describe_steps())
    for path in output_paths or ():
        result.save(path)
    print_result(result, as_json=as_json)
    _print_questions(result)


def _print_questions(result: "sepset.Result") -> None:
    """Print the most informative questions to an expert, with the flags that answer them."""
    for question in result.suggest_knowledge(_PRINTED_QUESTION_COUNT):
        a, b = quote_name(question.a), quote_name(question.b)
        yes_flag, reverse_flag = (
            shlex.join(["--forbid", edge]) for edge in (f"{b} -> {a}", f"{a} -> {b}")
        )
        print_message(
            f"Question: {question} If yes, add {yes_flag}. If {question.b} is fixed before "
            f"{question.a}, add {reverse_flag}. Otherwise skip this question."
        )


def run_direction(
    file: options.TableFile,
    x: Annotated[str | None, Argument(help="Omit X and Y to test every pair.")] = None,
    y: Annotated[str | None, Argument()] = None,
    method: Annotated[
        str | None, Option(help="auto (default), anm (default for all pairs), lingam, igci.")
    ] = None,
    alpha: options.Alpha = None,
    columns: options.Columns = None,
    exclude: options.Exclude = None,
    continuous: options.Continuous = None,
    ordinal: options.Ordinal = None,
    count: options.Count = None,
    missing_values: options.MissingValues = None,
    encoding: options.Encoding = None,
    output_path: Annotated[
        Path | None, Option("--output", "-o", help="Plot both fits as SVG, PNG or PDF.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Infer the causal direction between X and Y."""
    shared_options = drop_unset_options(
        method=method,
        alpha=alpha,
        types=parse_types(continuous=continuous, ordinal=ordinal, count=count),
        missing_values=parse_missing_values(missing_values),
        encoding=encoding,
    )
    if x is None and output_path is None:
        directions = sepset.pairwise_directions(
            file,
            columns=split_names(columns) or None,
            exclude=split_names(exclude),
            **shared_options,
        )
        # A single pair gets the detailed output below, unless the input cannot be read again.
        if len(directions) > 1 or file == "-":
            print_result(directions, as_json=as_json)
            return
        x, y = directions.pairs[0].x, directions.pairs[0].y
    direction = sepset.direction(file, x, y, **shared_options)
    if output_path:
        direction.save(output_path)
    print_result(direction, as_json=as_json)


def _check_output_paths(
    output_paths: list[Path], table_files: list[str], knowledge_path: Path | None
) -> None:
    """Raise InputError before the search starts if an output path is invalid or is an input."""
    from sepset.io.results.files import resolve_result_format
    from sepset.io.tables.file_readers import expand_paths

    input_paths = [*map(Path, expand_paths(table_files)), knowledge_path]
    for path in output_paths:
        check_distinct_paths(path, input_paths)
        resolve_result_format(path)

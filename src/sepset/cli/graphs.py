"""The commands `convert`, `simulate` and `compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sepset
from sepset.cli import options
from sepset.cli.output import print_file_content, print_json, print_message, print_text
from sepset.cli.parsing import check_distinct_paths, drop_unset_options, load_graph, split_names
from sepset.io.files import write_atomically
from sepset.runtime.validation import check_choice


def run_convert(
    graph: options.GraphArgument,
    output: Annotated[
        Path | None, Argument(help="Its extension selects the format. Default: standard output.")
    ] = None,
    input_format: Annotated[
        str | None, Option("--from", help="The input format or matrix convention.")
    ] = None,
    output_format: Annotated[
        str | None,
        Option(
            "--to",
            help="csv, json, dagitty, dot, gml, graphml, dowhy, tetrad, bnlearn; or a matrix: "
            "causal-learn, pcalg-cpdag, pcalg-pag, lingam, gcastle, gadjid.",
        ),
    ] = None,
    around: Annotated[
        list[str] | None, options.make_names_option("Keep only the neighborhood of these nodes.")
    ] = None,
    radius: Annotated[int, Option(help="The size of that neighborhood, in edges.")] = 1,
    encoding: options.Encoding = None,
) -> None:
    """Convert a graph to another format, or render it as SVG, PNG or PDF."""
    if output:
        check_distinct_paths(output, [graph])
    if input_format or encoding:
        causal_graph = sepset.read_graph(graph, format=input_format, encoding=encoding)
    else:
        causal_graph = load_graph(graph)
    if around:
        causal_graph = causal_graph.neighborhood(split_names(around), radius=radius)
    if output:
        causal_graph.save(output, format=output_format)
    else:
        print_file_content(causal_graph.to_text(output_format or "dagitty"))


def run_simulate(
    graph: Annotated[
        str | None, Argument(help="A graph file, or text such as 'a -> b'. Default: a random DAG.")
    ] = None,
    variables: Annotated[
        int | None, Option(help="The number of observed variables of a random DAG. Default: 10.")
    ] = None,
    rows: Annotated[int | None, Option(help="The number of rows. Default: 1000.")] = None,
    degree: Annotated[float | None, Option(help="The mean node degree. Default: 2.")] = None,
    shape: Annotated[str | None, Option(help="random or hubs.")] = None,
    mechanism: Annotated[str | None, Option(help="linear, nonlinear, discrete or mixed.")] = None,
    noise: Annotated[
        str | None, Option(help="gaussian, uniform, laplace, exponential or student_t.")
    ] = None,
    hidden: Annotated[int | None, Option(help="The number of latent variables.")] = None,
    max_lag: Annotated[int | None, Option(help="Simulate time series up to this lag.")] = None,
    seed: options.Seed = None,
    output_path: Annotated[
        Path | None, Option("--output", "-o", help="The CSV to write. Default: standard output.")
    ] = None,
    truth_path: Annotated[
        Path | None, Option("--truth", help="Write the true graph to this file.")
    ] = None,
) -> None:
    """Sample a table from a random structural causal model."""
    from sepset.io.graphs.registry import resolve_output_format
    from sepset.io.tables.writer import format_table_csv

    if output_path:
        check_choice("table file extension", output_path.suffix.lower(), [".csv"])
        check_distinct_paths(output_path, [graph, truth_path])
    if truth_path:
        check_distinct_paths(truth_path, [graph])
        resolve_output_format(truth_path)  # raises on an unknown extension, before any sampling
    simulation = sepset.simulate(
        load_graph(graph) if graph else None,
        **drop_unset_options(
            variables=variables,
            rows=rows,
            degree=degree,
            shape=shape,
            mechanism=mechanism,
            noise=noise,
            hidden=hidden,
            max_lag=max_lag,
            seed=seed,
        ),
    )
    csv_text = format_table_csv(simulation.data)
    if output_path:
        write_atomically(output_path, csv_text)
    else:
        print_file_content(csv_text)
    if truth_path:
        simulation.graph.save(truth_path)
    print_message(repr(simulation).strip("<>"))


def run_compare(
    estimated_graph: Annotated[str, Argument(metavar="FOUND", help="The estimated graph.")],
    true_graph: Annotated[str, Argument(metavar="TRUTH", help="The true graph.")],
    against: Annotated[str | None, Option(help="auto, class or dag.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare an estimated graph with the true graph."""
    comparison = sepset.compare(
        load_graph(estimated_graph), load_graph(true_graph), **drop_unset_options(against=against)
    )
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_text(comparison)

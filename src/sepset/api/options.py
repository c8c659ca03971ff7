"""The options that every search takes, and the shared entry point of the search functions."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from sepset.api.datasets import MaxLag, check_max_lag, load_search_dataset
from sepset.api.keywords import check_option_names
from sepset.api.result import Result
from sepset.api.targets import TargetSearch
from sepset.data.raw_columns import Data
from sepset.data.selection import ColumnSelection, MissingValues, Types
from sepset.data.table import Table
from sepset.io.files import PathLike
from sepset.io.knowledge import read_knowledge
from sepset.knowledge.prior import Knowledge
from sepset.knowledge.window import PRESENT_SUFFIX
from sepset.results.data_summaries import TableSummaries
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.validation import Names, check_count
from sepset.search.base import Search
from sepset.search.pipeline import run_search
from sepset.search.problem import Problem
from sepset.uncertainty.edge_counts import MAX_REPLICATES, count_subsample_edges


class SearchOptions(TypedDict, total=False):
    """The options that every search takes. `discover` documents them."""

    knowledge: Knowledge | PathLike | None
    bootstrap: int | None
    seed: int | None
    threads: int | None
    client: Any
    columns: Names | None
    exclude: Names
    types: Types | None
    missing_values: MissingValues | None
    encoding: str | None
    target: str | None
    max_lag: MaxLag | None
    time: str | None
    unit: str | None


def execute_search(
    search: Search[Any, Any], data: Data, options: SearchOptions, **method_options: object
) -> Result:
    """Validate `options`, load `data` and run `search`. The result records `method_options`."""
    option_names = [*method_options, *SearchOptions.__annotations__]
    check_option_names(f"The method {search.name!r}", options, option_names)
    seed = _read_count("seed", options.get("seed"))
    replicate_count = _read_count("bootstrap", options.get("bootstrap"))
    if replicate_count > MAX_REPLICATES:
        raise InputError(f"bootstrap may be at most {MAX_REPLICATES:,}, not {replicate_count:,}.")
    check_max_lag(max_lag := options.get("max_lag"))
    if max_lag is not None and not search.supports_lags:
        raise InputError(
            f"The method {search.name!r} has no option 'max_lag'. Use 'auto', 'order_search', "
            "'ges', 'pc', 'fci' or 'pcmci_plus'."
        )
    knowledge = _load_knowledge(options.get("knowledge"))
    selection = ColumnSelection(
        options.get("columns"),
        options.get("exclude", ()),
        options.get("types"),
        options.get("missing_values"),
        encoding=options.get("encoding"),
        time=options.get("time"),
        unit=options.get("unit"),
        is_series=max_lag is not None,
    )
    selection.referenced_names.update(knowledge.names if knowledge else ())
    if max_lag is not None and options.get("target") is not None:
        raise InputError(
            "target cannot be combined with max_lag. Use summary_graph.neighborhood on the result."
        )
    target_search = TargetSearch(options, selection)
    with Executor(options.get("threads"), options.get("client")) as executor:
        source, source_selection = target_search.screen_columns(data, knowledge, executor)
        dataset = load_search_dataset(
            source,
            source_selection,
            executor,
            max_lag=max_lag,
            window_length_factor=search.window_length_factor,
            seed=seed,
        )
        if replicate_count and not isinstance(dataset, Table):
            raise InputError(f"bootstrap={replicate_count} requires the rows of the table.")
        if knowledge:
            valid_names = [*dataset.names, *dataset.set_aside, *selection.available_names]
            if max_lag is not None:
                valid_names += [name + PRESENT_SUFFIX for name in valid_names]
            knowledge.check_names(dict.fromkeys(valid_names))
        problem = Problem(dataset, knowledge or _EMPTY_KNOWLEDGE, seed, executor)
        result, configured_search = run_search(search, problem)
        if replicate_count:
            edge_counts, diagnostics = count_subsample_edges(
                configured_search, problem, replicate_count
            )
            result = replace(
                result, edge_counts=edge_counts, diagnostics=(*result.diagnostics, *diagnostics)
            )
    recorded_options = {
        "file": _get_file_name(data),
        "knowledge": _get_file_name(options.get("knowledge")),
        **method_options,
        "columns": selection.columns,
        "exclude": selection.exclude,
        "types": selection.types,
        "missing_values": selection.missing_values,
        "encoding": selection.encoding,
        "target": target_search.target,
        "max_lag": result.max_lag or None,
        "time": selection.time,
        "unit": selection.unit,
        "bootstrap": replicate_count or None,
        "seed": seed or None,
    }
    public_result = replace(
        Result.from_record(result),
        knowledge=knowledge,
        options=_serialize_options(recorded_options),
        data_summaries=TableSummaries(dataset) if isinstance(dataset, Table) else None,
    )
    return target_search.reduce_result(public_result).set_default_backend(data)


_EMPTY_KNOWLEDGE = Knowledge()


def _read_count(option: str, value: int | None) -> int:
    if value is None:
        return 0
    check_count(option, value, minimum=0)
    return int(value)


def _load_knowledge(option: object) -> Knowledge | None:
    if isinstance(option, str | os.PathLike):
        return read_knowledge(option)
    if option is None or isinstance(option, Knowledge):
        return option
    raise InputError(
        f"knowledge must be a Knowledge or a path, not {type(option).__name__}. For a list or a "
        "data frame of edges, pass Knowledge(forbidden=edges) or Knowledge(required=edges)."
    )


def _get_file_name(value: object) -> str | None:
    """Return the name of a path without its directory, since a result may be shared."""
    if isinstance(value, list | tuple) and value and (first_name := _get_file_name(value[0])):
        return f"{first_name} and {len(value) - 1:,} more" if len(value) > 1 else first_name
    return Path(value).name if isinstance(value, str | os.PathLike) else None


def _serialize_options(options: Mapping[str, object]) -> dict[str, object]:
    """Convert the options that differ from their defaults to JSON-compatible values."""
    return {
        name: _serialize_value(value)
        for name, value in options.items()
        if value is not None and value is not False and value not in ("auto", [], {})
    }


def _serialize_value(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | list | dict):
        return value
    return getattr(value, "__name__", type(value).__name__)

"""The public function for a single conditional independence test."""

from dataclasses import replace

from sepset.api.keywords import normalize_keywords
from sepset.data.dataset import Dataset, VariableList
from sepset.data.raw_columns import Data
from sepset.data.selection import ColumnSelection, MissingValues, Types, check_column_names
from sepset.data.summary import describe_dataset
from sepset.data.table import Table
from sepset.data.transforms import remove_outlier_rows
from sepset.graph.causal_graph import CausalGraph
from sepset.independence.registry import TestOption, check_test_option, create_test
from sepset.io.tables.independent_rows import load_independent_rows
from sepset.results.outcome import Outcome
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import render_messages
from sepset.runtime.validation import Names, to_name_list


@normalize_keywords
def independence_test(
    data: Data,
    x: str,
    y: str,
    given: Names = (),
    *,
    test: TestOption = "auto",
    types: Types | None = None,
    missing_values: MissingValues | None = None,
    encoding: str | None = None,
) -> Outcome:
    """Test whether the columns `x` and `y` are conditionally independent given `given`.

    Args:
        data: A path, a data frame, an array or a Covariance. It may be None with an oracle.
        x: The name of the first column.
        y: The name of the second column.
        given: The names of the conditioning columns.
        test: "auto", "fisher_z", "chi_square", "g_test", "ordinal", "mixed" or "kernel"; a Graph,
            as a d-separation oracle; or a function `(x, y, given) -> p-value` on arrays.
        types: Maps column names to "continuous", "categorical", "ordinal" or "count".
        missing_values: The numbers or labels that encode a missing value. By default, a
            conventional code such as -999 is missing if it is far outside its column's range.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        The p-value and the number of rows used. `note` reports an automatic choice of test.

    Raises:
        InputError: A column is unknown, repeated or excluded, or `test` does not support the data.

    Example:
        >>> import sepset
        >>> data = sepset.simulate("a -> b -> c", seed=0).data
        >>> independence_test(data, "a", "c").p_value < 0.001
        True
        >>> independence_test(data, "a", "c", given="b").p_value < 0.001
        False

    Reference:
        For "mixed" and "kernel": Shah and Peters (2020), The hardness of conditional independence
        testing and the generalised covariance measure.
    """
    names = [str(x), str(y), *dict.fromkeys(to_name_list(given))]
    if len(set(names)) < len(names):
        raise InputError(f"x, y and given must be distinct columns, got {format_names(names)}.")
    check_test_option(test)
    selection = ColumnSelection(
        names,
        types=types,
        missing_values=missing_values,
        encoding=encoding,
        keeps_derived_columns=True,
    )
    with Executor() as executor:
        dataset: Dataset
        if data is None and isinstance(test, CausalGraph):
            dataset = VariableList(tuple(selection.filter_names(test.observed_nodes)))
        else:
            dataset = load_independent_rows(data, selection, executor)
        diagnostics = describe_dataset(dataset)
        if isinstance(dataset, Table):
            dataset, outlier_diagnostics = remove_outlier_rows(dataset)
            diagnostics += outlier_diagnostics
        bound_test, test_diagnostics = create_test(dataset, test, for_search=False)
        check_column_names(names, dataset.header, dataset.set_aside)
        x_index, y_index, *given_indices = map(bound_test.names.index, names)
        outcome = bound_test.run(x_index, y_index, given_indices)
        notes = render_messages([*diagnostics, *test_diagnostics])
    return replace(outcome, note=" ".join(notes))

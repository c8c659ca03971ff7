"""Export of a result's rows as a data frame of any library."""

import importlib.util
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_choice

Backend: TypeAlias = Literal["pandas", "polars", "pyarrow"]

_BACKENDS = ("pandas", "polars", "pyarrow")


class FrameRows(NamedTuple):
    """A table whose column types are known even if it has no row."""

    types: Mapping[str, type]
    """For each column: str, int, float, bool, or list for a list of names."""
    rows: Sequence[Mapping[str, Any]]


class FrameExport:
    """Adds `to_frame` to a class that implements `build_frame_rows`."""

    _default_backend: Backend = "polars"

    def build_frame_rows(self) -> FrameRows:
        """Return the content of `to_frame`."""
        raise NotImplementedError

    def set_default_backend(self, source: object) -> Self:
        """Default to pandas if `source` is a pandas data frame or a result of one. Return self."""
        if hasattr(source, "iloc") or getattr(source, "_default_backend", None) == "pandas":
            vars(self)["_default_backend"] = "pandas"  # a result is frozen
        return self

    def to_frame(self, *, backend: Backend | None = None) -> Any:
        """Return a table with one row for each edge, pair, violation or effect.

        Args:
            backend: "pandas", "polars" or "pyarrow". The default is "pandas" if the data was a
                pandas data frame, and otherwise "polars".

        Returns:
            The data frame. A statistic that does not apply is missing.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b").to_frame(backend="polars").rows()
            [('a', 'b', '->')]
        """
        import pyarrow as pa

        name = self._default_backend if backend is None else backend
        check_choice("backend", name, _BACKENDS)
        if importlib.util.find_spec(name) is None:
            raise InputError(f"backend={name!r} requires the package {name}. Install it.")
        types, rows = self.build_frame_rows()
        arrow_types = {
            str: pa.string(),
            int: pa.int64(),
            float: pa.float64(),
            bool: pa.bool_(),
            list: pa.list_(pa.string()),
        }
        schema = pa.schema({column: arrow_types[types[column]] for column in types})
        table = pa.Table.from_pylist(list(rows), schema)
        if name == "polars":
            import polars as pl

            return pl.DataFrame(table)
        return table.to_pandas() if name == "pandas" else table

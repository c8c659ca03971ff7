"""Queries on Parquet files."""

import polars as pl

from sepset.io.tables.file_formats import FileFormat, make_corrupt_file_error


def scan_file(path: str) -> pl.LazyFrame:
    """Return a lazy query on the file at `path`, which is not interpreted as a pattern."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def run_query(query: pl.LazyFrame, path: object) -> pl.DataFrame:
    """Run `query`. Raise an InputError that names `path` if the file is corrupt."""
    try:
        return query.collect()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise make_corrupt_file_error(path, FileFormat.PARQUET, error) from None


def read_enum_casts(source: str | bytes) -> list[pl.Expr]:
    """Return the casts that restore the ordered categories of a valid file, or of its content."""
    if (
        pl.Categorical
        not in pl.scan_parquet(source, glob=False, hive_partitioning=False)
        .collect_schema()
        .dtypes()
    ):
        return []
    import pyarrow as pa
    import pyarrow.parquet

    from sepset.io.tables.arrow import build_enum_casts, get_ordered_levels

    file = pa.parquet.ParquetFile(source if isinstance(source, str) else pa.BufferReader(source))
    names = [field.name for field in file.schema_arrow if getattr(field.type, "ordered", False)]
    try:
        return build_enum_casts(get_ordered_levels(file.read(names)))
    except (pa.ArrowException, OSError) as error:
        raise make_corrupt_file_error("the categories", FileFormat.PARQUET, error) from None


def count_rows(query: pl.LazyFrame, path: object) -> int:
    """Return the row count of `query`, from the file's metadata."""
    return int(run_query(query.select(pl.len()), path).item())


def read_column_names(query: pl.LazyFrame, path: object) -> list[str]:
    """Return the column names of `query`, without reading a row."""
    return run_query(query.head(0), path).columns

"""Declarations of the arguments and options that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option


def make_names_option(help_text: str) -> Any:
    """Declare a repeatable option whose value is a comma-separated list of names."""
    return Option(metavar="NAMES", help=help_text)


TableFile = Annotated[str, Argument(metavar="FILE", help="The table, one row per observation.")]
GraphArgument = Annotated[str, Argument(help="A graph file, or text such as 'a -> b; b -> c'.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of text.")]
Test = Annotated[
    str | None, Option(help="auto, fisher_z, chi_square, g_test, ordinal, mixed or kernel.")
]
Alpha = Annotated[float | None, Option(help="The significance level of each test.")]
Seed = Annotated[int | None, Option(help="The random seed.")]
Threads = Annotated[int | None, Option(help="The number of threads. Default: all cores.")]
Time = Annotated[str | None, Option(help="The column with the date or time of each row.")]
Unit = Annotated[str | None, Option(help="The column with the subject or run of each row.")]
Columns = Annotated[list[str] | None, make_names_option("Use only these columns: a,b,c.")]
Exclude = Annotated[list[str] | None, make_names_option("Exclude these columns.")]
Categorical = Annotated[list[str] | None, make_names_option("Treat these columns as categorical.")]
Continuous = Annotated[list[str] | None, make_names_option("Treat these columns as continuous.")]
Ordinal = Annotated[list[str] | None, make_names_option("Treat these columns as ordinal.")]
Count = Annotated[list[str] | None, make_names_option("Treat these columns as counts.")]
Encoding = Annotated[
    str | None, Option(help="The code page, such as cp1251. Default: Unicode or Windows-1252.")
]
MissingValues = Annotated[
    list[str] | None,
    Option(metavar="VALUES", help="The codes for a missing value: -99,refused. Default: detected."),
]

"""The public functions and result classes for cause-effect inference on pairs of columns."""

from dataclasses import fields
from typing import Self

from sepset.api.keywords import normalize_keywords
from sepset.data.raw_columns import Data
from sepset.data.selection import ColumnSelection, MissingValues, Types
from sepset.io.files import PathLike
from sepset.io.tables.loader import load_table
from sepset.mechanisms.additive_noise import Regressor
from sepset.results.direction import PairDirection, PairDirections
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.formatting import format_names
from sepset.runtime.frames import FrameExport, FrameRows
from sepset.runtime.validation import Names, check_choice, check_level
from sepset.search.pairwise.algorithm import DirectionOptions, infer_all_directions, infer_direction
from sepset.stats.multiplicity import CORRECTIONS, Correction


class Direction(PairDirection):
    """The inferred causal direction between two columns. "forward" is x -> y."""

    @classmethod
    def from_record(cls, record: PairDirection) -> Self:
        """Convert the internal `record` to the public class."""
        return cls(**{field.name: getattr(record, field.name) for field in fields(record)})

    def save(self, path: PathLike) -> None:
        """Plot the regression and the residuals of both directions, as SVG, PNG or PDF."""
        from sepset.io.render.plots import write_direction_plot

        write_direction_plot(self, path)

    def _repr_png_(self) -> bytes | None:
        from sepset.io.render.plots import render_direction_plot

        return render_direction_plot(self, "png") if self.fit_points else None


class Directions(PairDirections[Direction], FrameExport):
    """A Direction for every pair. Iterate over it, or index it as `directions["a", "b"]`."""

    def build_frame_rows(self) -> FrameRows:
        """Return one row per pair."""
        types = {
            **dict.fromkeys(["x", "y", "verdict"], str),
            **dict.fromkeys(["score", "confidence", "p_forward", "p_backward"], float),
            "rows": int,
        }
        return FrameRows(types, [pair.to_dict() for pair in self.pairs])


@normalize_keywords
def direction(
    data: Data,
    x: str | None = None,
    y: str | None = None,
    *,
    method: str = "auto",
    alpha: float = 0.02,
    regressor: Regressor = None,
    types: Types | None = None,
    missing_values: MissingValues | None = None,
    encoding: str | None = None,
) -> Direction:
    """Infer whether `x` causes `y` or `y` causes `x`.

    Every method assumes that one column causes the other, with no strong confounder, no feedback
    and no selection bias.

    Args:
        data: A path, a data frame or an array. Rows in which `x` or `y` is missing are removed.
        x: The name of the first column. Omit `x` and `y` if `data` has two columns.
        y: The name of the second column.
        method: "auto" for a location-scale noise model, "anm" for an additive noise model,
            "lingam" for a linear model with non-Gaussian noise, or "igci" for a monotone, almost
            noiseless relation.
        alpha: The level of each independence test.
        regressor: Replaces the Gaussian process of "anm". Either an object with `fit` and
            `predict`, or a function `(inputs, y) -> fitted`.
        types: Maps column names to "continuous", "categorical", "ordinal" or "count".
        missing_values: The numbers or labels that encode a missing value. By default, a
            conventional code such as -999 is missing if it is far outside its column's range.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        A Direction with the verdict, the score and the p-value of each model.

    Raises:
        InputError: If a column has more than two categories, or fewer than 10 rows are complete.

    Example:
        >>> from sepset import simulate
        >>> direction(simulate("a -> b", noise="uniform", seed=0).data, "b", "a").verdict
        'backward'

    Reference:
        Hoyer et al. (2008) for "anm", Hyvärinen and Smith (2013) for "lingam", Daniušis et al.
        (2010) for "igci", and Immer et al. (2023) for the model class of "auto".
    """
    options = DirectionOptions(method, alpha, regressor)
    names = [str(name) for name in (x, y) if name is not None]
    if len(set(names)) == 1:
        raise InputError(
            f"x and y must be two different columns, or both None, got x={x!r} and y={y!r}."
        )
    selection = ColumnSelection(
        names or None, types=types, missing_values=missing_values, encoding=encoding
    )
    with Executor() as executor:
        table = load_table(data, selection, executor)
        if len(table.names) > 2:
            raise InputError(f"Pass two of the columns {format_names(table.header)} as x and y.")
        x_name, y_name = names or table.header
        return Direction.from_record(infer_direction(table, x_name, y_name, options))


@normalize_keywords
def pairwise_directions(
    data: Data,
    *,
    method: str = "anm",
    alpha: float = 0.02,
    correction: Correction = "holm",
    family_level: float = 0.05,
    regressor: Regressor = None,
    threads: int | None = None,
    columns: Names | None = None,
    exclude: Names = (),
    types: Types | None = None,
    missing_values: MissingValues | None = None,
    encoding: str | None = None,
) -> Directions:
    """Run `direction` on every pair of columns, with a correction for multiple testing.

    A direction requires two rejections after the correction: of independence, and of the reverse
    model. Its model must also be accepted at the uncorrected `alpha`. A direction does not imply a
    direct edge.

    Args:
        data: A path, a data frame or an array, with at most 500 columns.
        method: As for `direction`.
        alpha: The uncorrected level of each independence test.
        correction: "holm" controls the family-wise error rate, and "fdr" the false discovery rate.
        family_level: The level of `correction`.
        regressor: As for `direction`. It is called from one thread.
        threads: The number of threads. It does not affect the result.
        columns: The columns to use. The default is all.
        exclude: The columns to ignore.
        types: Maps column names to "continuous", "categorical", "ordinal" or "count".
        missing_values: The numbers or labels that encode a missing value. By default, a
            conventional code such as -999 is missing if it is far outside its column's range.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        A Directions with one Direction per pair.

    Example:
        >>> from sepset import simulate
        >>> directions = pairwise_directions(simulate("a -> b", noise="uniform", seed=0).data)
        >>> directions["a", "b"].verdict
        'forward'

    Reference:
        Holm (1979) for "holm", and Benjamini and Hochberg (1995) for "fdr".
    """
    options = DirectionOptions(method, alpha, regressor)
    check_choice("correction", correction, CORRECTIONS)
    check_level("family_level", family_level)
    selection = ColumnSelection(columns, exclude, types, missing_values, encoding=encoding)
    with Executor(threads) as executor:
        table = load_table(data, selection, executor)
        record = infer_all_directions(table, options, correction, family_level, executor)
    directions = Directions(tuple(map(Direction.from_record, record.pairs)), record.notes)
    return directions.set_default_backend(data)

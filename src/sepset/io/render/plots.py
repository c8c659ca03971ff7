"""Regression diagnostic plots, rendered with Matplotlib."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sepset.io.files import PathLike, write_atomically
from sepset.io.render.graphviz import BLUE, FOREGROUND_COLOR, IMAGE_FORMATS, ORANGE
from sepset.results.direction import FitPoints, PairDirection
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_p_value
from sepset.runtime.validation import check_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_POINT_COUNT = 3000

# Column names are not parsed as TeX, and remain text elements in SVG.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_SCATTER_STYLE: dict[str, Any] = {"s": 7, "alpha": 0.45, "color": BLUE, "linewidths": 0}


def write_direction_plot(result: PairDirection, path: PathLike) -> None:
    """Write the plot of `result` atomically, in the format that the extension of `path` selects."""
    write_atomically(path, render_direction_plot(result, Path(path).suffix.lower().lstrip(".")))


def render_direction_plot(result: PairDirection, image_format: str) -> bytes:
    """Return an image of the regression of each direction, above its residuals."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    check_choice("image format", image_format, IMAGE_FORMATS)
    if result.fit_points is None or result.log_p_forward is None or result.log_p_backward is None:
        raise InputError(
            "This result has no regressions to plot. Call `direction` with a method other than "
            "'igci'."
        )
    forward, backward = result.fit_points
    with rc_context(STYLE):
        figure = Figure(figsize=(8, 6), layout="constrained")
        figure.suptitle(result.format_verdict(), fontweight="bold")
        fit_axes, residual_axes = figure.subplots(2, 2, sharex="col")
        _plot_fit(fit_axes[0], residual_axes[0], forward, result.x, result.y, result.log_p_forward)
        _plot_fit(
            fit_axes[1], residual_axes[1], backward, result.y, result.x, result.log_p_backward
        )
        buffer = io.BytesIO()
        figure.savefig(buffer, format=image_format, dpi=130)
    return buffer.getvalue()


def _plot_fit(
    fit_axes: "Axes",
    residual_axes: "Axes",
    points: FitPoints,
    cause: str,
    effect: str,
    log_p: float,
) -> None:
    """Plot up to MAX_POINT_COUNT of `points`, equally spaced in the rank of the cause."""
    row_count = len(points.cause)
    ranks = np.linspace(0, row_count - 1, min(row_count, MAX_POINT_COUNT)).astype(int)
    rows = points.cause.argsort()[ranks]
    x, y, fitted, residuals = (values[rows] for values in points)

    fit_axes.scatter(x, y, **_SCATTER_STYLE)
    fit_axes.plot(x, fitted, color=ORANGE)
    fit_axes.set(title=f"{cause} -> {effect}", ylabel=effect)
    fit_axes.set(xlim=_compute_axis_limits(x), ylim=_compute_axis_limits(y))

    residual_axes.scatter(x, residuals, **_SCATTER_STYLE)
    residual_axes.axhline(0, color=FOREGROUND_COLOR, linewidth=0.6)
    residual_axes.set(
        title=f"Independent of {cause}? p = {format_p_value(log_p)}",
        xlabel=cause,
        ylabel=f"residuals of {effect}",
        ylim=_compute_axis_limits(residuals),
    )


def _compute_axis_limits(values: Floats) -> tuple[float, float]:
    """Return the padded range of `values`, excluding extreme outliers."""
    lower, upper = np.quantile(values, [0.02, 0.98])
    inliers = values[abs(values - values.clip(lower, upper)) <= 2 * (upper - lower)]
    margin = 0.05 * np.ptp(inliers) or 1.0
    return inliers.min() - margin, inliers.max() + margin

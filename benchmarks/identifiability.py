"""Plot the identifiability of an additive noise model: `python -m benchmarks.identifiability`.

The model is y = x + b·x³ + n, with x and n of the form sign(g)·|g|^q for Gaussian g.
"""

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.environments import PROJECT_ROOT
from benchmarks.report import format_table
from sepset import direction
from sepset.io.render.graphviz import BLUE, ORANGE
from sepset.io.render.plots import STYLE

ROW_COUNT = 300
REPLICATE_COUNT = 100
ALPHA = 0.02
OUTPUT_PATH = PROJECT_ROOT / "docs/images/identifiability.svg"


def measure_acceptance_rates(b: float, q: float, rng: np.random.Generator) -> np.ndarray:
    """Return the acceptance rates of the true and the backward model, in percent."""
    is_accepted = []
    for gaussian in rng.normal(size=(REPLICATE_COUNT, 2, ROW_COUNT)):
        x, noise = np.sign(gaussian) * abs(gaussian) ** q
        result = direction(np.column_stack([x, x + b * x**3 + noise]), method="anm")
        is_accepted.append([result.p_forward > ALPHA, result.p_backward > ALPHA])
    return 100 * np.mean(is_accepted, axis=0)


def format_rate_table(label: str, parameter_values: np.ndarray, rates: np.ndarray) -> str:
    return format_table(
        {label: f"{value:.3g}", "true": true_rate, "backward": backward_rate}
        for value, (true_rate, backward_rate) in zip(parameter_values, rates.round(), strict=True)
    )


def main() -> None:
    rng = np.random.default_rng(0)
    q_values, b_values = np.linspace(0.5, 2, 13), np.linspace(-1, 1, 11)
    q_rates = np.array([measure_acceptance_rates(0, q, rng) for q in q_values])
    b_rates = np.array([measure_acceptance_rates(b, 1, rng) for b in b_values])
    panels = [("q, at b = 0", q_values, q_rates), ("b, at q = 1", b_values, b_rates)]
    with rc_context(STYLE | {"svg.hashsalt": "sepset"}):
        figure = Figure(figsize=(7, 2.6), layout="constrained")
        subplots = figure.subplots(1, 2, sharey=True)
        for axes, (label, values, rates) in zip(subplots, panels, strict=True):
            axes.plot(values, rates[:, 0], "o-", color=BLUE, markersize=3, label="true model")
            axes.plot(values, rates[:, 1], "s--", color=ORANGE, markersize=3, label="backward")
            axes.set_xlabel(label)
            print(format_rate_table(label, values, rates))
        subplots[0].set_ylabel("accepted, in %")
        subplots[0].legend(frameon=False)
        figure.savefig(OUTPUT_PATH, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()

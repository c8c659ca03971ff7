"""The thresholds from which dependence among rows is corrected."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DependenceConfig:
    """`python -m benchmarks series` measures the false edges that these values leave."""

    min_row_count: int = 32
    max_inflation: float = 1.5
    """The tolerated factor on the variance of a null correlation. At this factor, the default
    search gives an edge in about 6% of the tables of 6 unrelated columns and 800 rows."""
    max_overall_inflation: float = 3.0
    """Up to this factor, the residuals given the other columns must exceed `max_inflation` too.
    Tables that were collected in batches are often in that range, with nearly i.i.d. residuals."""
    target_inflation: float = 1.15
    """The factor that thinning aims at. It is lower, because its estimate is biased downwards."""
    screening_z: float = 3.5
    """An i.i.d. column exceeds it with probability 5e-4. A false positive costs only time."""
    max_column_count: int = 12
    """The most dependent columns, from which the inflation is estimated."""
    min_rows_per_column: int = 20
    """In that estimate. More columns would have autocorrelated combinations by chance."""
    max_row_count: int = 20_000
    """For each estimate."""
    max_lag: int = 16
    """Rows. Slower variation is treated as a shift or as the effect of a sort key."""
    min_shift_fraction: float = 0.05
    """Of a column's variance. Two such shifts give a spurious correlation of 0.05."""
    strides_per_block: int = 8
    """The length of a block of a cluster-robust interval, in units of the thinning stride. The
    correlation across its two ends then biases the variance by under 10%."""
    min_block_count: int = 4
    max_block_count: int = 50
    """More blocks narrow a t interval by under 3%."""
    min_unit_count_for_thinning: int = 30
    """With fewer units, unit-level columns are treated as fixed by design."""
    max_within_unit_correlation: float = 0.9
    """A column with a higher intraclass correlation is a unit-level column."""


DEPENDENCE_CONFIG = DependenceConfig()

"""Lagged searches in each library. A job's output is a list of (source, target, lag).

An undirected edge is listed in both directions.
"""

from typing import Any

from benchmarks.jobs import Job

ALPHA = 0.01
PENALTY_DISCOUNT = 2


def prepare_sepset(data: Any, max_lag: int, method: str) -> Job:
    from sepset import discover

    options = {"test": "fisher_z", "alpha": ALPHA} if method == "pcmci_plus" else {}

    def decode(result: Any) -> list[tuple[int, int, int]]:
        indices = {f"X{index + 1}": index for index in range(data.shape[1])}
        edges = [(indices[a], indices[b], lag, kind) for a, b, lag, kind in result.lagged_edges]
        return [edge[:3] for edge in edges] + [(b, a, 0) for a, b, _, kind in edges if kind == "--"]

    return Job(lambda: discover(data, method=method, max_lag=max_lag, **options), decode)


def prepare_andrey(data: Any, max_lag: int, method: str) -> Job:
    """Only the time is compared, since the algorithm is that of tigramite."""
    from andrey import pcmciplus

    return Job(lambda: pcmciplus(data, tau_max=max_lag, pc_alpha=ALPHA), lambda _: None)


def prepare_tigramite(data: Any, max_lag: int, method: str) -> Job:
    """`method` is "pcmci_plus" for partial correlation, and otherwise the nonlinear GPDC."""
    import numpy as np
    from tigramite.data_processing import DataFrame
    from tigramite.pcmci import PCMCI

    if method == "pcmci_plus":
        from tigramite.independence_tests.parcorr import ParCorr as Test
    else:
        from tigramite.independence_tests.gpdc import GPDC as Test

    return Job(
        lambda: PCMCI(DataFrame(data), Test()).run_pcmciplus(tau_max=max_lag, pc_alpha=ALPHA),
        lambda result: np.argwhere(~np.isin(result["graph"], ["", "<--"])).tolist(),
    )


def prepare_tetrad_port(data: Any, max_lag: int, method: str) -> Job:
    """BOSS on lagged columns, with the past as a closed earlier tier."""
    from pandas import DataFrame
    from tetrad_port import Knowledge, TetradPort

    row_count, series_count = data.shape
    nodes = {
        f"v{index}_{lag}": (index, lag)
        for lag in range(max_lag + 1)
        for index in range(series_count)
    }
    frame = DataFrame(
        {name: data[max_lag - lag : row_count - lag, index] for name, (index, lag) in nodes.items()}
    )
    knowledge = Knowledge()
    for name, (_, lag) in nodes.items():
        knowledge.add_to_tier(int(lag == 0), name)
    knowledge.set_tier_forbidden_within(0, True)

    def decode(result: Any) -> list[tuple[int, int, int]]:
        undirected = result[1]["undirected_edges"]
        arcs = [*result[1]["directed_edges"], *undirected, *(arc[::-1] for arc in undirected)]
        return [(nodes[a][0], nodes[b][0], nodes[a][1]) for a, b in arcs if not nodes[b][1]]

    tetrad = TetradPort()
    return Job(
        lambda: tetrad.run_boss(frame, penalty_discount=PENALTY_DISCOUNT, knowledge=knowledge),
        decode,
    )

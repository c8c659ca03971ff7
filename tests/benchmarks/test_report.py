from benchmarks.harness import Timing
from benchmarks.report import format_duration, format_speedup

SEPSET_TIMING = Timing("completed", 0.5)
TIMED_OUT = Timing("timed_out", 30)


def test_duration_of_timeout_is_lower_bound():
    assert format_duration(TIMED_OUT) == "> 30 s"


def test_speedup_over_timed_out_peer_is_lower_bound():
    assert format_speedup(SEPSET_TIMING, [TIMED_OUT, Timing("failed")]) == "> 60x"


def test_speedup_uses_fastest_peer():
    assert format_speedup(SEPSET_TIMING, [TIMED_OUT, Timing("completed", 10)]) == "20x"


def test_speedup_is_empty_without_comparable_peer():
    assert format_speedup(SEPSET_TIMING, [Timing("unsupported")]) == ""

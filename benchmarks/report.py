"""Markdown formatting of benchmark results."""

import os
import platform
from collections.abc import Collection, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path

from benchmarks.environments import SEPSET, read_pinned_version
from benchmarks.harness import Timing

TableRow = dict[str, object]
"""Maps each column heading to its cell."""


def format_table(rows: Iterable[Mapping[str, object]]) -> str:
    """Return a Markdown table with the keys of `rows` as headings.

    All columns except the first are right-aligned. A missing key gives an empty cell.
    """
    rows = list(rows)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    alignments = ["---"] + ["---:"] * (len(headings) - 1)
    body = [[str(row.get(heading, "")) for heading in headings] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, alignments, *body])


def format_number(value: float) -> str:
    """Round `value` to three significant digits, or to an integer if it is at least 100."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_duration(timing: Timing) -> str:
    """Return the time in s, ms or µs. The prefix `>` marks a timeout."""
    if timing.status == "failed":
        return "failed"
    if timing.status == "unsupported":
        return "n/a"
    if timing.seconds >= 1:
        unit, scale = "s", 1.0
    elif timing.seconds >= 1e-3:
        unit, scale = "ms", 1e3
    else:
        unit, scale = "µs", 1e6
    prefix = "" if timing.is_completed else "> "
    return f"{prefix}{format_number(timing.seconds * scale)} {unit}"


def format_peak_memory(timing: Timing) -> str:
    return f"{timing.peak_megabytes:,.0f} MB" if timing.is_completed else timing.status


def format_speedup(sepset_timing: Timing, peer_timings: Iterable[Timing]) -> str:
    """Return the fastest peer's time divided by sepset's: a lower bound if that peer timed out."""
    comparable = [timing for timing in peer_timings if timing.status in ("completed", "timed_out")]
    if not sepset_timing.is_completed or not comparable:
        return ""
    fastest = min(comparable, key=lambda timing: timing.seconds)
    prefix = "" if fastest.is_completed else "> "
    return f"{prefix}{format_number(fastest.seconds / sepset_timing.seconds)}x"


def build_timing_cells(
    timings: Mapping[str, Timing], speedup_heading: str = "Fastest peer / sepset"
) -> TableRow:
    """Return a duration cell for each library in `timings`, and a cell for sepset's speedup."""
    cells: TableRow = {library: format_duration(timing) for library, timing in timings.items()}
    peer_timings = [timing for library, timing in timings.items() if library != SEPSET]
    if peer_timings:
        cells[speedup_heading] = format_speedup(timings[SEPSET], peer_timings)
    return cells


def describe_environment(libraries: Collection[str]) -> str:
    """Return the hardware, and the versions of Python, sepset and `libraries`."""
    core_count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    )
    memory_gib = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = [f"{name} {version(name)}" for name in (SEPSET, "numpy", "numba")]
    versions += [
        f"{name} {read_pinned_version(name)}" for name in sorted(libraries) if name != SEPSET
    ]
    return (
        f"Hardware: {_read_processor_name()}, {core_count} cores, {memory_gib:.0f} GiB, "
        f"{platform.system()}. Versions: Python {platform.python_version()}, {', '.join(versions)}."
    )


def _read_processor_name() -> str:
    cpuinfo_path = Path("/proc/cpuinfo")
    lines = cpuinfo_path.read_text().splitlines() if cpuinfo_path.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())

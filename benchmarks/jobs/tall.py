"""`discover` on a file path, so that the timed call includes the I/O."""

from typing import Any

from benchmarks.jobs import Job
from benchmarks.jobs.conversion import decode_sepset_result


def prepare_sepset(path: str, **options: Any) -> Job:
    from sepset import discover

    return Job(lambda: discover(path, **options), decode_sepset_result)

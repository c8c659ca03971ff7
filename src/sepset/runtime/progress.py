"""Progress reporting through the logger "sepset", which the command line prints."""

import logging
import time

logger = logging.getLogger("sepset")

LOG_INTERVAL_SECONDS = 2.0


class Progress:
    """Logs the completed percentage of a stage, at most once per `LOG_INTERVAL_SECONDS`.

    A stage that finishes within the first interval logs nothing.
    """

    def __init__(self, label: str, total_count: int) -> None:
        self._label = label
        self._total_count = total_count
        self._next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS

    def update(self, completed_count: int) -> None:
        """Report that `completed_count` of the `total_count` work items are complete."""
        now = time.monotonic()
        if now >= self._next_log_time:
            logger.info("%s: %d%%", self._label, 100 * completed_count // self._total_count)
            self._next_log_time = now + LOG_INTERVAL_SECONDS

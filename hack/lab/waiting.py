"""Waiting on a condition."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# A deadline only decides how soon a failure is reported, so it is long enough for a heavily loaded machine.
PATIENCE = float(os.environ.get("LAB_TIMEOUT", "180"))


def wait_for(look: Callable[[], T | None], what: str, timeout: float | None = None) -> T:
    """Returns the first true value that `look` gives."""
    limit = timeout or PATIENCE
    deadline = time.monotonic() + limit
    pause = 0.03
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {limit:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.4)
    return found

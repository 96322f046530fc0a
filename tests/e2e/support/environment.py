"""Where the checkout and the build are, and how long a test waits."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("CSIDH_BUILD", ROOT / "build")).resolve()
SANITIZED = "CSIDH_PLAIN_BUILD" in os.environ
# Stock programs have no sanitizer's runtime, so they always load the provider from an ordinary build.
PLAIN_BUILD = Path(os.environ.get("CSIDH_PLAIN_BUILD", BUILD)).resolve()

# Seconds that we wait for what must happen. Only a failing test waits that long.
PATIENCE = 120.0

T = TypeVar("T")


def program(name: str) -> str:
    return str(BUILD / "bin" / name)


def wait_until(condition: Callable[[], T | None], what: str = "a condition", patience: float = PATIENCE) -> T:
    """Gives the first true value of `condition`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value

"""The measurements that several benchmarks take."""

import json
from pathlib import Path
from typing import Any

from support.command_line import output_of


def cpu_seconds(*processes: int) -> float:
    threads = (thread for process in processes for thread in Path(f"/proc/{process}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def engine_derives(suite: str, seconds: float) -> Any:
    """csidh-bench's figures for `single` and, if there is that path, `batched`, with the `backend`."""
    flags = ["--suite", suite, "--only", "derive", "--seconds", seconds, "--json"]
    results = json.loads(output_of("csidh-bench", *flags))
    return {**results["suites"][0], "backend": results["backend"]}


def faster_path_rate(derives: Any) -> float:
    return max(float(derives[path]["derives_per_second"]) for path in ("batched", "single") if path in derives)

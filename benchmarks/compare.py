"""Measures whole exchanges beside highctidh's, alternating the two on one core, and prints the ratios."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import highctidh

BENCH = Path(os.environ.get("CSIDH_BUILD", Path(__file__).resolve().parent.parent / "build")) / "bin" / "csidh-bench"

# The size of highctidh that each suite is measured against. H is one exchange at 512.
YARDSTICKS = {
    "csidh-512": 512,
    "csidh-512-df": 512,
    "csidh-512-ref": 512,
    "ctidh-511": 511,
    "ctidh-512": 512,
    "ctidh-1024": 1024,
    "ctidh-2048": 2048,
    "ctidh-4096": 512,
}


class Yardstick:
    """highctidh's `dh`: a validation and an action."""

    def __init__(self, size: int) -> None:
        self.library = highctidh.ctidh(size)
        self.peer = self.library.derive_public_key(self.library.generate_secret_key())

    def milliseconds(self, seconds: float) -> float:
        times: list[float] = []
        while sum(times) < seconds:
            key = self.library.generate_secret_key()
            start = time.perf_counter()
            self.library.dh(key, self.peer)
            times.append(time.perf_counter() - start)
        return 1000 * statistics.mean(times)


def bench(suite: str, backend: str, seconds: float) -> Any:
    command = [str(BENCH), "--suite", suite, "--backend", backend, "--only", "derive", "--seconds", str(seconds)]
    finished = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=False)
    if finished.returncode != 0:
        raise SystemExit(finished.returncode)
    return json.loads(finished.stdout)


def compare(suite: str, backend: str, pairs: int, seconds: float) -> None:
    yardstick = Yardstick(YARDSTICKS[suite])
    runs = [(yardstick.milliseconds(seconds), bench(suite, backend, seconds)["suites"][0]) for _ in range(pairs)]
    for path in ("batched", "single"):
        times = [(theirs, ours[path]["ms_per_derive"]) for theirs, ours in runs if path in ours]
        if not times:
            continue
        ratios = [ours / theirs for theirs, ours in times]
        theirs_ms, ours_ms = (statistics.median(side) for side in zip(*times, strict=True))
        ratio = statistics.median(ratios)
        print(
            f"{suite:14} {path:8} {ours_ms:8.2f} {theirs_ms:8.2f} (ctidh-{YARDSTICKS[suite]:<4})"
            f" {ratio:6.3f} ({min(ratios):.3f} to {max(ratios):.3f}) {1 / ratio:6.2f}x",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("--suite", action="append", choices=YARDSTICKS, help="only this suite; may be repeated")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--pairs", type=int, default=9, help="how often to alternate (default 9)")
    parser.add_argument("--seconds", type=float, default=0.4, help="the least time for each side's turn")
    arguments = parser.parse_args()
    if arguments.pairs < 1 or arguments.seconds <= 0:
        parser.error("--pairs and --seconds must be positive")

    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"Backend {bench('ctidh-511', arguments.backend, 0.001)['backend']}; medians of {arguments.pairs} pairs.")
    print("Against ctidh-512, the time ratio is the cost in H.\n")
    print(f"{'suite':14} {'path':8} {'our ms':>8} {'highctidh ms':>21} {'time ratio (range)':>23} {'speed':>7}")
    for suite in arguments.suite or YARDSTICKS:
        compare(suite, arguments.backend, arguments.pairs, arguments.seconds)


if __name__ == "__main__":
    main()

"""Measures the daemon's batching, overload behaviour and memory, and prints each figure beside its target."""

import argparse
import os
import statistics
import time
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

from figures import show
from measures import cpu_seconds
from support.command_line import load, load_in_background, results_of
from support.daemon import Daemon
from support.environment import wait_until
from support.vectors import LARGE_SUITE, SUITES, derive_request, vectors

IN_FLIGHT = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 24, 32)
REPEATS = 7
TIMEOUT_MS = 500
LIGHT_RATE = 3


def flags_for(daemon: Daemon, suite: str, seconds: float) -> list[object]:
    return ["--connect", daemon.address, "--protocol", "grpc", "--suite", suite, "--duration", seconds]


def closed_loops(daemon: Daemon, suite: str, seconds: float) -> float:
    """Gives the highest of the medians."""
    print(f"Closed loops of {suite} over gRPC, one worker; the median of {REPEATS} interleaved runs")
    stages: dict[int, list[Any]] = {in_flight: [] for in_flight in IN_FLIGHT}
    for in_flight in IN_FLIGHT * REPEATS:
        stages[in_flight] += load(*flags_for(daemon, suite, seconds / 4), "--concurrency", in_flight)["stages"]

    rates: list[float] = []
    for in_flight, runs in stages.items():
        median = sorted(runs, key=lambda run: float(run["completed"] / run["seconds"]))[len(runs) // 2]
        rates.append(median["completed"] / median["seconds"])
        counts = median["daemon"]
        jobs = (counts["batched_actions"] + counts["single_actions"]) / (counts["batches"] + counts["single_actions"])
        show(f"{in_flight} in flight", f"{rates[-1]:.1f} a second, {jobs:.1f} in a run")
    dip = deepest_dip(rates)
    show("lowest rate, of the highest before it", f"{dip:.0%}", "at least 90%", dip >= 0.9)
    return max(rates)


def deepest_dip(rates: list[float]) -> float:
    return min(rate / best for rate, best in zip(rates, accumulate(rates, max), strict=True))


def light_client(daemon: Daemon, suite: str, seconds: float) -> float:
    """Gives its median latency."""
    results = load(*flags_for(daemon, suite, seconds), "--rate", LIGHT_RATE, "--poisson", "--timeout-ms", TIMEOUT_MS)
    share = results["completed"] / (results["completed"] + results["failed"])
    figure = f"{share:.0%} served, p50 {results['latency_ms']['p50']:.0f} ms"
    show(f"a light client of {suite}", figure, "at least 90%", share >= 0.9)
    return float(results["latency_ms"]["p50"])


def overload(daemon: Daemon, suite: str, seconds: float, capacity: float) -> None:
    print(f"Ten times capacity, with deadlines of {TIMEOUT_MS} ms; the median of {REPEATS} runs beside a closed loop")
    too_much = ["--rate", round(10 * capacity), "--timeout-ms", TIMEOUT_MS]
    short = flags_for(daemon, suite, seconds / 8)
    share = statistics.median(
        load(*short, *too_much)["per_second"] / load(*short, "--concurrency", 32)["per_second"] for _ in range(REPEATS)
    )
    show("useful answers, of capacity", f"{share:.0%}", "above 90%", share > 0.9)
    flood = [*flags_for(daemon, suite, seconds), *too_much]
    with load_in_background(*flood) as heavy:
        light_client(daemon, suite, seconds)
        results_of(heavy)


def start_up_seconds(suites: list[str]) -> float:
    begun = time.monotonic()
    with Daemon("--suites", ",".join(suites)):
        return time.monotonic() - begun


def long_jobs(suite: str, seconds: float) -> None:
    growth = statistics.median(start_up_seconds([*SUITES, LARGE_SUITE]) - start_up_seconds(SUITES) for _ in range(3))
    show(f"what {LARGE_SUITE} adds to the start", f"{growth:.2f} s", "under 1 s", growth < 1)
    with Daemon("--workers", "1", "--queue-limit", "1024") as daemon:
        print("On an idle worker")
        usual, idle_mib = light_client(daemon, suite, seconds), daemon.resident_mib()
        for large in (SUITES[-1], LARGE_SUITE):
            print(f"Beside a full queue of {large}")
            with daemon.native() as heavy:
                heavy.send("DeriveBatch", requests=[derive_request(large)] * 1024)
                ratio = light_client(daemon, suite, seconds) / usual
            show("its median, of the usual one", f"{ratio:.2f}×", "under 2×", ratio < 2)
        growth = daemon.resident_mib(peak=True) - idle_mib
        show("memory for that batch and its queue", f"{growth:.1f} MiB", "under 16 MiB", growth < 16)


def memory_and_idleness(suite: str, seconds: float) -> None:
    print(f"The default settings, on {len(os.sched_getaffinity(0))} cores")
    with Daemon(metrics=True) as daemon:
        client = daemon.native()
        load(*flags_for(daemon, suite, seconds), "--concurrency", 256)
        peak = daemon.resident_mib(peak=True)
        show(f"resident under {suite} load", f"{peak:.1f} MiB", "under 32 MiB", peak < 32)

        wait_until(lambda: client.call("GetStatus").queue_depth == 0, "the queue to empty")
        time.sleep(1)
        before = cpu_seconds(daemon.process.pid)
        time.sleep(seconds)
        used = (cpu_seconds(daemon.process.pid) - before) / seconds
        show("CPU when idle", f"{used:.3%}", "none", used < 0.0001)

        with ExitStack() as clients:
            for each in SUITES:
                busy = clients.enter_context(daemon.native())
                busy.send("Encapsulate", suite=each, public_key=vectors(each).exchanges[0].public_key)
                busy.send("DeriveBatch", requests=[derive_request(each)] * 1024)
            wait_until(lambda: all(daemon.metric("csidhd_actions_total", suite=each) for each in SUITES), "each suite")
            time.sleep(seconds)
        peak = daemon.resident_mib(peak=True)
        show("resident with a full queue of all suites", f"{peak:.1f} MiB", "under 48 MiB", peak < 48)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="scales the length of every run (default 4)")
    parser.add_argument("--suite", choices=SUITES[:5], default="ctidh-512")
    parser.add_argument("--only-long-jobs", action="store_true", help="measure only what large suites affect")
    options = parser.parse_args()
    long_jobs(options.suite, 4 * options.seconds)
    if options.only_long_jobs:
        return
    with Daemon("--workers", "1") as daemon:
        print(f"Backend: {daemon.native().call('GetStatus').backend}")
        capacity = closed_loops(daemon, options.suite, options.seconds)
        overload(daemon, options.suite, 4 * options.seconds, capacity)
    memory_and_idleness(options.suite, options.seconds)


if __name__ == "__main__":
    main()

"""Checks "cores needed": sweeps one worker, and then offers two workers the rate that they are said to carry."""

import argparse

from figures import show
from support.command_line import load
from support.daemon import Daemon

SUITE = "ctidh-1024"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="the length of each stage (default 10)")
    parser.add_argument("--p99-ms", type=float, default=250, help="the bound on latency (default 250)")
    parser.add_argument("--rate", type=float, default=10, help="where the sweep starts (default 10)")
    options = parser.parse_args()
    flags = ["--suite", SUITE, "--poisson"]

    with Daemon("--suites", SUITE, "--workers", "1") as daemon:
        sweep = ["--sweep", "--p99-ms", options.p99_ms, "--rate", options.rate, "--duration", options.seconds]
        sizing = load("--connect", daemon.address, *flags, *sweep)["sizing"]
    if sizing["cores"] is None:
        raise RuntimeError(sizing["note"])
    per_core = min(sizing["per_core_second"] * sizing["utilisation"], sizing["held_per_worker"])
    show("One worker held", f"{sizing['held_per_worker']:.1f} a second")
    show("Two are said to carry", f"{2 * per_core:.1f} a second")

    with Daemon("--suites", SUITE, "--workers", "2") as daemon:
        results = load("--connect", daemon.address, *flags, "--rate", 2 * per_core, "--duration", 3 * options.seconds)
    p99, failed = results["latency_ms"]["p99"], results["failed"]
    met = p99 <= options.p99_ms and failed == 0
    show("Two workers at that rate", f"p99 {p99:.0f} ms, {failed} failed", f"{options.p99_ms:g} ms", met)


if __name__ == "__main__":
    main()

"""Shows that csidh-load's memory does not grow with the number of requests."""

import argparse
import time

from figures import show
from support.command_line import load_in_background, results_of
from support.daemon import Daemon
from support.processes import memory_kib


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="how long each protocol is loaded (default 20)")
    seconds = parser.parse_args().seconds
    print("Peak resident memory after a quarter of the run, and at its end")
    # A short queue refuses most of the calls, which makes for a great many of them.
    with Daemon("--workers", "1", "--queue-limit", "64") as daemon:
        for protocol in ("native", "grpc"):
            flags = ["--protocol", protocol, "--op", "validate", "--concurrency", 256, "--duration", 2 * seconds + 10]
            with load_in_background("--connect", daemon.address, *flags) as running:
                time.sleep(1 + seconds / 4)
                early = memory_kib(running.pid, "VmHWM") / 1024
                time.sleep(3 * seconds / 4)
                late = memory_kib(running.pid, "VmHWM") / 1024
                running.terminate()
                results = results_of(running)
            name = f"{protocol}, {results['completed'] + results['failed']:,} requests"
            show(name, f"{early:.1f} MiB, {late:.1f} MiB", "within 1 MiB", late - early < 1)


if __name__ == "__main__":
    main()

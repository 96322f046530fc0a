"""Loads one daemon with ghz and with csidh-load in turn, and compares the throughput that they report."""

import argparse
import base64
import json
import os
import statistics
import subprocess
from pathlib import Path

from figures import show
from support.command_line import load
from support.daemon import Daemon
from support.environment import BUILD
from support.vectors import vectors

# It builds with the Go of Debian 12.
GHZ = "github.com/bojand/ghz/cmd/ghz@v0.117.0"
SUITE = "ctidh-512"
CONCURRENCY = 32
ROUNDS = 5


def install_ghz() -> Path:
    folder = BUILD / "ghz"
    subprocess.run(["go", "install", GHZ], env={**os.environ, "GOBIN": str(folder)}, check=True)
    return folder / "ghz"


def rate_by_ghz(ghz: Path, address: str, seconds: float) -> float:
    exchange = vectors(SUITE).exchanges[0]
    keys = {name: base64.b64encode(getattr(exchange, name)).decode() for name in ("private_key", "peer_public_key")}
    command = [str(ghz), "--insecure", "--call=csidh.v1.KeyExchange.Derive"]
    command += ["--data", json.dumps({"suite": SUITE, **keys})]
    # Like csidh-load, it then waits for the calls in flight.
    command += [f"--concurrency={CONCURRENCY}", f"--duration={seconds}s", "--duration-stop=wait", "--format=json"]
    report = json.loads(subprocess.check_output([*command, address]))
    if list(report["statusCodeDistribution"]) != ["OK"]:
        raise RuntimeError(f"ghz saw failures: {report['statusCodeDistribution']}")
    return float(report["rps"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="how long each of the ten runs lasts (default 8)")
    seconds = parser.parse_args().seconds
    ghz = install_ghz()
    print(f"Derive on {SUITE} over gRPC, {CONCURRENCY} in flight, one worker: the median of {ROUNDS} rounds")
    theirs, ours = [], []
    with Daemon("--workers", "1", tcp=True) as daemon:
        flags = ["--connect", daemon.tcp_address, "--suite", SUITE, "--concurrency", CONCURRENCY, "--duration", seconds]
        for _ in range(ROUNDS):
            theirs.append(rate_by_ghz(ghz, daemon.tcp_address, seconds))
            ours.append(load(*flags)["per_second"])
    ratio = statistics.median(one / other for one, other in zip(ours, theirs, strict=True))
    show("ghz", f"{statistics.median(theirs):.1f} a second")
    show("csidh-load", f"{statistics.median(ours):.1f} a second")
    show("csidh-load over ghz", f"{ratio:.3f}", "0.9 to 1.1", abs(ratio - 1) <= 0.1)


if __name__ == "__main__":
    main()

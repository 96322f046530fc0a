"""Times sike-bench beside CIRCL's SIKE, or beside itself, and prints the medians of paired ratios.

It needs Go, and the programs that scripts/build makes. SIKE is broken.
"""

import argparse
import json
import os
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CSIDH_BUILD", HERE.parents[1] / "build")).resolve()
CIRCL = BUILD / "go/sike_circl"
OPERATIONS = ("generate", "encapsulate", "decapsulate")
SIZES = ("p434", "p503", "p610", "p751")

# Gives each operation's nanoseconds.
Timer = Callable[[], dict[str, float]]


def ours(options: argparse.Namespace, size: str, *flags: str) -> dict[str, float]:
    command = [str(BUILD / "bin/sike-bench"), "--json", "--size", size, "--backend", options.backend, *flags]
    report = json.loads(subprocess.check_output([*command, "--seconds", str(options.seconds)]))
    return dict(report["results"][0]["measured"])


def circl(options: argparse.Namespace, size: str) -> dict[str, float]:
    return dict(json.loads(subprocess.check_output([str(CIRCL), size, str(options.seconds)])))


def timers(options: argparse.Namespace, size: str) -> dict[str, Timer]:
    """The first is what the others are set against."""
    single = partial(ours, options, size, "--path", "single")
    if options.case == "threads":
        return {"one thread": single, "two threads": partial(single, "--threads", "2")}
    if options.case == "two-isogenies":
        return {way: partial(single, "--two-isogenies", way) for way in ("in-turn", "lanes")}
    peer: dict[str, Timer] = {} if size == "p610" else {"CIRCL": partial(circl, options, size)}
    return peer | {"single": single, "batched": partial(ours, options, size, "--path", "batched")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["circl", "threads", "two-isogenies"])
    parser.add_argument("--size", choices=SIZES, action="append", help="only this size; may be repeated")
    parser.add_argument("--backend", choices=["auto", "ifma", "avx512f", "avx2", "neon"], default="auto")
    parser.add_argument("--pairs", type=int, choices=range(1, 100), default=9, metavar="N")
    parser.add_argument("--seconds", type=float, default=0.25, help="of each run")
    options = parser.parse_args()
    if options.case == "circl":
        subprocess.run(["go", "build", "-buildvcs=false", "-o", CIRCL], cwd=HERE / "circl", check=True)
    if options.case != "threads":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| Size | Run | Key generation | Encapsulation | Decapsulation |\n|---|---|--:|--:|--:|")
    for size in options.size or SIZES:
        sides = timers(options, size)
        rounds = [[timer() for timer in sides.values()] for _ in range(options.pairs)]
        for place, name in enumerate(sides):
            cells = []
            for operation in OPERATIONS:
                milliseconds = statistics.median(each[place][operation] for each in rounds) / 1e6
                ratio = statistics.median(each[0][operation] / each[place][operation] for each in rounds)
                cells.append(f"{milliseconds:.2f} ms" + (f", {ratio:.2f}×" if place > 0 else ""))
            print(f"| {size} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Estimates the neon backend beside the scalar code on ARM cores, without an ARM machine."""

import argparse

import aarch64
from arm_model import CORES, cycles, trace
from figures import show

FIELDS = ("p512", "p1024", "p2048", "p4096")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark neon", description=__doc__)
    parser.add_argument("--field", action="append", choices=FIELDS, help="only this field; may be repeated")
    options = parser.parse_args()
    program = aarch64.build("chains") / "tests/bin/chains"

    for field in options.field or FIELDS[:3]:
        print(f"{field}: three triplings of a point, in estimated cycles for each job")
        scalar = trace(aarch64.QEMU, program, "portable", field, "1")
        vectors = {lanes: trace(aarch64.QEMU, program, "neon", field, str(lanes)) for lanes in (1, 8)}
        for core in CORES:
            base = cycles(scalar, core)
            show(f"{core}, portable", f"{base:,}")
            for lanes, instructions in vectors.items():
                each = cycles(instructions, core) / lanes
                target = "1.5x" if lanes > 1 and core == CORES[0] else ""
                name = f"{core}, neon {'batched' if lanes > 1 else 'alone'}"
                show(name, f"{each:,.0f}: {base / each:.2f}x", target, base / each >= 1.5)


if __name__ == "__main__":
    main()

"""Estimates the cycles of the two AArch64 multipliers in karatsuba.h, with llvm-mca. It takes no arguments.

It needs g++-aarch64-linux-gnu and llvm-19.
"""

import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# LLVM has one model for Cortex-A57 and Cortex-A72.
PROCESSORS = ["cortex-a72", "neoverse-n1", "neoverse-v1"]
REPEATS = 100


def multipliers() -> dict[tuple[str, str], list[str]]:
    """The instructions of each long multiplication, by its size and units. They have no branch."""
    flags = (
        "-std=c++20 -O2 -fno-stack-protector -fno-tree-vectorize -fno-builtin -I. -include research/sike/karatsuba.h"
    )
    with tempfile.NamedTemporaryFile(suffix=".o") as built:
        source = ["-DCSIDH_PRIMES=csidh::sike::KaratsubaPrimes", "-c", "lib/fp/armv8_words.cpp", "-o", built.name]
        subprocess.run(["aarch64-linux-gnu-g++", *flags.split(), *source], cwd=ROOT, check=True)
        dump = ["aarch64-linux-gnu-objdump", "--disassemble", "--demangle", "--no-addresses", "--no-show-raw-insn"]
        listing = subprocess.check_output([*dump, built.name], text=True)
    found = {}
    heading = r"Karatsuba<csidh::sike::P(\d+), \(csidh::sike::Units\)(\d)> >::multiply_wide.*:\n"
    for bits, units, body in re.findall(rf"(?m)^<.*{heading}((?:\t.*\n)*?)\tret$", listing):
        if re.search(r"\t(bl?|b\.\w+|[ct]bn?z)\t", body):
            raise ValueError(f"the multiplier for p{bits} has a branch, which llvm-mca would not follow")
        found[f"p{bits}", ["mixed", "a64"][int(units)]] = body.splitlines()
    return found


def cycles(instructions: list[str], processor: str) -> float:
    """For each of many that run back to back."""
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={processor}", f"-iterations={REPEATS}"]
    report = subprocess.check_output(command, input="\n".join(instructions), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / REPEATS


def main() -> None:
    found = multipliers()
    print("| Model | Size | A64 | Mixed | Change |\n|---|---|--:|--:|--:|")
    for processor in PROCESSORS:
        for size in ("p503", "p751", "p964"):
            a64, mixed = (cycles(found[size, units], processor) for units in ("a64", "mixed"))
            print(f"| {processor} | {size} | {a64:.0f} | {mixed:.0f} | {100 * (mixed / a64 - 1):+.0f} % |")


if __name__ == "__main__":
    main()

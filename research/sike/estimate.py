"""Estimates with llvm-mca what cannot be timed without the processor: the AArch64 multipliers, and IFMA's 4×2.

It takes no arguments, and needs an x86-64 machine with g++-aarch64-linux-gnu and llvm-19.
"""

import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIELD_FLAGS = ["-std=c++20", "-O2", "-fno-stack-protector", "-fno-tree-vectorize", "-fno-builtin", "-Wno-psabi", "-I."]
ARM_CORES = ["cortex-a72", "neoverse-n1", "neoverse-v1"]  # The model of the first is also Cortex-A57's.
IFMA_CORES = ["icelake-server", "znver4"]

# The instructions of each piece of straight code, by its size and kind.
Pieces = dict[tuple[str, str], list[str]]


def disassembly(machine: str, source: str, header: str, primes: str, *flags: str) -> str:
    """Of a source file of lib/fp, compiled for a list of primes."""
    with tempfile.NamedTemporaryFile(suffix=".o") as built:
        files = [
            "-include",
            f"research/sike/{header}",
            f"-DCSIDH_PRIMES=csidh::sike::{primes}",
            source,
            "-o",
            built.name,
        ]
        subprocess.run([f"{machine}-linux-gnu-g++", "-c", *FIELD_FLAGS, *flags, *files], cwd=ROOT, check=True)
        options = ["--disassemble", "--demangle", "--no-addresses", "--no-show-raw-insn"]
        return subprocess.check_output([f"{machine}-linux-gnu-objdump", *options, built.name], text=True)


def multipliers() -> Pieces:
    """The long multiplications of karatsuba.h."""
    listing = disassembly("aarch64", "lib/fp/armv8_words.cpp", "karatsuba.h", "KaratsubaPrimes")
    found = {}
    heading = r"Karatsuba<csidh::sike::P(\d+), \(csidh::sike::Units\)(\d)> >::multiply_wide.*:\n"
    for bits, units, body in re.findall(rf"(?m)^<.*{heading}((?:\t.*\n)*?)\tret$", listing):
        if re.search(r"\t(bl?|b\.\w+|[ct]bn?z)\t", body):
            raise ValueError(f"the multiplier for p{bits} has a branch, which llvm-mca would not follow")
        found[f"p{bits}", ["mixed", "a64"][int(units)]] = body.splitlines()
    return found


def passes() -> Pieces:
    """The single path's two ways through a list of products. Each is one run of instructions between jumps."""
    flags = [f"-mavx512{extension}" for extension in ("f", "vl", "dq", "ifma")]
    listing = disassembly("x86_64", "lib/fp_ifma/ifma.cpp", "primes.h", "Primes", *flags)
    found: Pieces = {}
    heading = r"<csidh::fp::PairedArithmetic<.*P(434|503)>::multiply\(std::span<csidh::fp::Product .*:\n"
    for bits, body in re.findall(rf"(?m)^{heading}((?:\t.*\n)*)", listing):
        runs = [run for run in re.split(r"\t(?:j\w+|ret)\b.*\n", body) if "vpmadd52" in run]
        two, four = sorted(runs, key=lambda run: run.count("vpmadd52"))
        found |= {(f"p{bits}", "2×4"): two.splitlines(), (f"p{bits}", "4×2"): four.splitlines()}
    return found


def cycles(instructions: list[str], machine: str, core: str, repeats: int) -> int:
    command = ["llvm-mca-19", f"-mtriple={machine}", f"-mcpu={core}", f"-iterations={repeats}"]
    report = subprocess.check_output(command, input="\n".join(instructions), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def main() -> None:
    found = multipliers()
    print("| Model | Size | A64 | Mixed | Change |\n|---|---|--:|--:|--:|")
    for core in ARM_CORES:
        for size in ("p503", "p751", "p964"):
            a64, mixed = (cycles(found[size, units], "aarch64", core, 100) / 100 for units in ("a64", "mixed"))
            print(f"| {core} | {size} | {a64:.0f} | {mixed:.0f} | {100 * (mixed / a64 - 1):+.0f} % |")

    found = passes()
    print("\n| Model | Size | Two products as 2×4 | Four as 2×4 | Four as 4×2 |\n|---|---|--:|--:|--:|")
    for core in IFMA_CORES:
        for size in ("p434", "p503"):
            ways = [("2×4", 1), ("2×4", 2), ("4×2", 1)]
            cells = [str(cycles(found[size, way], "x86_64", core, repeats)) for way, repeats in ways]
            print(f"| {core} | {size} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

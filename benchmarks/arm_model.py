"""Estimates cycles on ARM cores: qemu traces what a program executes, and llvm-mca schedules that."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

CORES = ("neoverse-n1", "neoverse-v1")

# llvm-mca takes a straight line of instructions, so a branch needs some label and a call must not be one.
JUMP = re.compile(r"^(blr?|br|ret)\b.*")
TARGET = re.compile(r"0x[0-9a-f]+ <.*>$")


def traced_addresses(command: Sequence[str | Path]) -> Iterator[tuple[int, str]]:
    """Each executed instruction's address and function. `command` starts with qemu."""
    logging = ["-singlestep", "-d", "exec,nochain", "-D", "/dev/stdout"]
    with subprocess.Popen([command[0], *logging, *command[1:]], stdout=subprocess.PIPE, text=True) as qemu:
        assert qemu.stdout is not None
        for line in qemu.stdout:
            if found := re.match(r"Trace .*?/([0-9a-f]+)/.*\] (\S*)", line):
                yield int(found[1], 16), found[2]
    if qemu.returncode != 0:
        raise RuntimeError(f"{command[0]} ended with the status {qemu.returncode}")


def trace(qemu: Sequence[str | Path], program: Path, *arguments: str) -> list[str]:
    """What the program itself executes between its first two calls of trace_mark, without its libraries."""
    listing = subprocess.check_output(["llvm-objdump-19", "-d", "--no-show-raw-insn", program], text=True)
    code = {int(at, 16): text for at, text in re.findall(r"^ +([0-9a-f]+): +\t(.*?)\s*(?://.*)?$", listing, re.M)}
    (mark,) = (int(at, 16) for at in re.findall(r"^([0-9a-f]+) <trace_mark>:", listing, re.M))
    marks, offset, executed = 0, 0, []
    for address, function in traced_addresses([*qemu, program, *arguments]):
        if function == "trace_mark" and marks == 0:
            offset = address - mark
        marks += function == "trace_mark" and address - offset == mark
        if marks == 1 and address - offset in code:
            executed.append(TARGET.sub("start", JUMP.sub("b start", code[address - offset])))
    if marks < 2:
        raise RuntimeError(f"{program.name} did not call trace_mark twice")
    return executed


def cycles(instructions: Sequence[str], core: str) -> int:
    """With every load in the first cache, every branch predicted, and no wait of a load for a store."""
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=1", "-all-views=0", "-summary-view"]
    report = subprocess.check_output(command, input="\n".join(["start:", *instructions, ""]), text=True)
    (total,) = re.findall(r"Total Cycles: +(\d+)", report)
    return int(total)

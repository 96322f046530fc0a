"""Runs Go against the library that was built."""

import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.environment import PLAIN_BUILD, ROOT

# Go's cache remembers where pkg-config found a library, so the place never changes.
PREFIX = PLAIN_BUILD / "go/prefix"
HIGHCTIDH = "codeberg.org/vula/highctidh/src/"
HPQC = "github.com/katzenpost/hpqc/nike/ctidh/"


@functools.cache
def with_library() -> dict[str, str]:
    """An environment in which C and Go find libcsidh."""
    subprocess.run(["cmake", "--install", PLAIN_BUILD / "sdk/c", "--prefix", PREFIX], check=True, capture_output=True)
    # Nor does that cache look at headers.
    header = hashlib.sha256((ROOT / "sdk/c/include/csidh.h").read_bytes()).hexdigest()
    found = {"PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{PREFIX}/lib"}
    return {**os.environ, **found, "CGO_CPPFLAGS": f"-DHEADER_{header}", "CSIDH_SOCKET": ""}


def go(*arguments: str | Path, cwd: Path, **variables: str) -> str:
    if not shutil.which("go"):
        pytest.skip("needs Go 1.19 or later")
    done = subprocess.run(["go", *arguments], cwd=cwd, env=with_library() | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need_go_for(module: Path) -> None:
    if not shutil.which("go") or subprocess.run(["go", "list", "-m"], cwd=module, capture_output=True).returncode:
        pytest.skip(f"{module.name}/go.mod needs a newer Go")


def build_changed(
    source: Path, changes: dict[str, str], to: Path, module: Path | None = None, **variables: str
) -> Path:
    """Builds the program of one file, with some of its text replaced, in `module` or else in that file's own."""
    text = source.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    to.with_suffix(".go").write_text(text)
    go("build", "-buildvcs=false", "-o", to, to.with_suffix(".go"), cwd=module or source.parent, **variables)
    return to

"""The Python package and the Go module, installed outside the checkout as their users would."""

import re
import shutil
import sys
import zipfile

import pytest
from support.environment import BUILD, ROOT
from support.go import go, with_library
from support.processes import run

EXCHANGE_IN_PYTHON = """
import csidhd, sys
from csidhd.highctidh import ctidh
assert csidhd.__file__.startswith(sys.prefix)
of = ctidh(512)
one, other = of.generate_secret_key(), of.generate_secret_key()
assert of.dh(one, other.derive_public_key()) == of.dh(other, one.derive_public_key())
print(csidhd.__version__)
"""

EXCHANGE_IN_GO = """package main

import (
	"bytes"
	"fmt"

	"csidhd/highctidh/ctidh512"
)

func main() {
	one, onePublic := ctidh512.GenerateKeyPair()
	other, otherPublic := ctidh512.GenerateKeyPair()
	fmt.Print(bytes.Equal(one.DeriveSecret(otherPublic), other.DeriveSecret(onePublic)))
}
"""


def installs_and_exchanges(what, folder):
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-cache-dir", what, cwd=folder)
    assert run(python, "-I", "-c", EXCHANGE_IN_PYTHON, cwd=folder) in run(BUILD / "bin/csidhd", "--version")
    said = run(python, "-I", shutil.copy(ROOT / "examples/python/exchange.py", folder), cwd=folder)
    assert re.fullmatch(r"sender: +([0-9a-f]{64})\nrecipient: \1\n", said)
    return python


def test_python_from_a_wheel_that_was_built_from_a_source_archive(repository, tmp_path):
    run("git", "clone", "--quiet", repository, tmp_path / "clone")
    run(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    (_,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    assert "-py3-none-linux_" in wheel.name
    assert all(name.startswith("csidhd") for name in zipfile.ZipFile(wheel).namelist())
    python = installs_and_exchanges(wheel, tmp_path)

    (library,) = tmp_path.glob("venv/lib/*/site-packages/csidhd/libcsidh.so")
    assert set(re.findall(r"(lib\w+)\S* =>", run("ldd", library))) - {"libm"} == {"libc", "libcrypto"}
    (tmp_path / "typed.py").write_text("import csidhd\nreveal_type(csidhd.Exchanger().encapsulate(b'').secret)\n")
    assert 'bytes"' in run("mypy", "--strict", "--python-executable", python, "typed.py", cwd=tmp_path)


def test_python_from_a_git_url(repository, tmp_path):
    installs_and_exchanges(f"git+file://{repository}", tmp_path)


@pytest.fixture
def go_project(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "main.go").write_text(EXCHANGE_IN_GO)
    go("mod", "init", "project", cwd=project)
    return project


def test_go_from_the_debian_package(package, go_project, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    (found,) = tmp_path.glob("root/usr/lib/*/pkgconfig")
    library = {"PKG_CONFIG_PATH": str(found), "LD_LIBRARY_PATH": str(found.parent)}
    go("mod", "edit", "-replace", f"csidhd={tmp_path}/root/usr/share/gocode/src/csidhd", cwd=go_project)
    go("mod", "tidy", cwd=go_project)
    assert go("run", ".", cwd=go_project, **library) == "true"


def test_go_from_a_git_url(repository, go_project, tmp_path):
    # Go wants a host in the path, so git is told to take the local repository for it.
    remote = {
        "GOPRIVATE": "git.example.org",
        "GOMODCACHE": str(tmp_path / "modules"),
        "GOFLAGS": "-modcacherw",
        "GIT_ALLOW_PROTOCOL": "file:https",  # Go checks the URL before git rewrites it.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.file://{repository.parent}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://git.example.org/",
    }
    go("mod", "edit", "-replace", "csidhd=git.example.org/csidhd.git/sdk/go@main", cwd=go_project)
    go("mod", "tidy", cwd=go_project, **remote)
    go("build", "-buildvcs=false", cwd=go_project, **remote)
    assert run(go_project / "project", env=with_library()) == "true"

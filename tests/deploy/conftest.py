"""Fixtures for the slow checks of deployment."""

import os
import tempfile
from pathlib import Path

import pytest
from roots import Buildah, output
from support.environment import BUILD, ROOT


@pytest.fixture(scope="session")
def buildah(request):
    """With Debian 12, unless a test's parameter names another release."""
    if os.geteuid() != 0:
        pytest.skip("a clean root needs the user root")
    with tempfile.TemporaryDirectory(prefix="csidh-roots-") as folder:
        yield Buildah(Path(folder), getattr(request, "param", "bookworm"))


@pytest.fixture(scope="session")
def package():
    output(ROOT / "scripts/package")
    return max(BUILD.glob("csidhd_*.deb"), key=os.path.getmtime)


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A bare one, whose branch main is the commit that is checked out."""
    folder = tmp_path_factory.mktemp("repository") / "csidhd.git"
    output("git", "init", "--quiet", "--bare", "--initial-branch=main", folder)
    output("git", "-C", ROOT, "push", "--quiet", folder, "HEAD:refs/heads/main")
    return folder

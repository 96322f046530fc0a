"""The README's two commands work on a bare Debian 13, with warnings as errors."""

from pathlib import Path

import pytest
from roots import APT_INSTALL, LENT
from support.proxies import MODULES

# pip and Go must trust what this machine's owner has added, such as a mirror's authority.
AUTHORITIES = Path("/usr/local/share/ca-certificates")


@pytest.mark.parametrize("buildah", ["trixie"], indirect=True)
def test_the_quickstart_and_the_usual_tests(buildah, repository):
    script = f"""{APT_INSTALL} git ca-certificates
        git clone --quiet file:///csidhd.git /src/csidhd
        cd /src/csidhd
        export CSIDH_WERROR=ON
        scripts/quickstart
        scripts/test >&2
        cp /csidh.so build/lib/ossl-modules  # It was built against this machine's OpenSSL.
        build/venv/bin/pytest tests/e2e/test_tls_ml_kem.py >&2"""
    with buildah.container() as container:
        buildah("copy", container, repository, "/csidhd.git")
        buildah("copy", container, MODULES / "csidh.so", "/csidh.so")
        if AUTHORITIES.exists():
            buildah("copy", container, AUTHORITIES, AUTHORITIES)
        # The tests put HAProxy in a chroot, and read the memory of its worker.
        said = buildah.shell(container, script, "--cap-add=CAP_SYS_CHROOT,CAP_SYS_PTRACE", *LENT)
    assert "Hello through HAProxy and csidhd." in said

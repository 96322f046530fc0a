"""Each way to install works in a clean Debian root, with the checkout out of reach."""

from roots import APT_INSTALL, LENT
from support.environment import ROOT
from support.sockets import free_port

USER_TOOLS = "haproxy curl openssl gcc libc6-dev pkgconf"
LIBRARY_NEEDS = "g++ cmake pkgconf libssl-dev libprotobuf-c-dev protobuf-c-compiler protobuf-compiler"


def check_handshake(buildah, container, prefix):
    buildah("copy", container, ROOT / "tests/deploy/handshake", "/handshake")
    said = buildah.shell(container, f"/handshake {prefix} {free_port()}")
    assert said.splitlines() == ["served", "encapsulations: 1", "Both ends have the same secret."]


def test_the_package(buildah, package):
    with buildah.container() as container:
        buildah("copy", container, package, "/tmp/csidhd.deb")
        buildah.shell(container, f"{APT_INSTALL} /tmp/csidhd.deb {USER_TOOLS}")
        check_handshake(buildah, container, "/usr")
        buildah.shell(container, "dpkg --purge csidhd; ! ls -d /etc/csidhd")


def test_a_clone(buildah, repository):
    script = f"""{APT_INSTALL} git {USER_TOOLS}
        git clone --quiet file:///csidhd.git /src/csidhd
        cd /src/csidhd
        scripts/build
        cmake --install build
        ldconfig
        rm -r /src /csidhd.git"""
    with buildah.container() as container:
        buildah("copy", container, repository, "/csidhd.git")
        buildah.shell(container, script, *LENT)
        check_handshake(buildah, container, "/usr/local")


def test_a_cmake_project_fetches_the_library_without_the_daemons_dependencies(buildah, repository):
    script = f"""{APT_INSTALL} git ninja-build {LIBRARY_NEEDS}
        cmake -S /src/project -B /src/build -G Ninja -DCSIDH_URL=file:///csidhd.git
        cmake --build /src/build --parallel "$(nproc)"
        /src/build/exchange"""
    with buildah.container() as container:
        buildah("copy", container, repository, "/csidhd.git")
        buildah("copy", container, ROOT / "examples/c", "/src/project")
        assert buildah.shell(container, script, *LENT).endswith("Both ends have the same secret.")

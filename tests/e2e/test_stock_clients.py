"""grpc-go, grpc-java, grpcio, grpcurl and the examples, on both I/O modes and each kind of address."""

import base64
import json
import os
import re
import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clients import CallError, GrpcClient, pb
from support.daemon import IO_MODES, SMALL, Daemon, inheriting, need_io
from support.environment import PATIENCE, PLAIN_BUILD, ROOT, wait_until
from support.processes import run
from support.raw_http2 import RawHttp2
from support.vectors import DERIVE, EXCHANGE, SUITE

# Debian 12's Go 1.19 can build this release.
GRPCURL = "v1.9.1"

# The first run compiles the Go programs.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def go():
    if not shutil.which("go"):
        pytest.skip("needs Go 1.19 or later")
    return lambda *arguments, cwd=None, to=PLAIN_BUILD / "go/bin": run(
        "go", *arguments, cwd=cwd, env={**os.environ, "GOBIN": str(to)}
    )


@pytest.fixture(scope="module")
def go_programs(go):
    tree = PLAIN_BUILD / "go/src"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(ROOT / "proto", tree / "proto")
    module = shutil.copytree(ROOT / "examples/grpc-go", tree / "examples/grpc-go")
    shutil.copytree(ROOT / "tests/e2e/support/go_client", module / "go_client")
    go("generate", cwd=module)
    go("install", "-buildvcs=false", ".", "./go_client", cwd=module)
    return PLAIN_BUILD / "go/bin"


@pytest.fixture(scope="module")
def grpcurl(go):
    folder = PLAIN_BUILD / f"go/grpcurl-{GRPCURL}"
    if not (folder / "grpcurl").exists():
        go("install", f"github.com/fullstorydev/grpcurl/cmd/grpcurl@{GRPCURL}", to=folder)
    return folder / "grpcurl"


@pytest.fixture(scope="module", params=[(io, way) for io in IO_MODES for way in ("unix", "tcp", "mtls")], ids="-".join)
def target(request, authority):
    """The I/O mode, and the arguments ADDRESS [CA CERT KEY]."""
    io, way = request.param
    flags = ["--suites", f"{SUITE},ctidh-4096", "--key-pool", "0", *need_io(io)]
    with Daemon(*flags, tcp=True, tls=authority.server() if way == "mtls" else None) as daemon:
        identity = authority.issue("client")
        files = [identity.ca, identity.cert, identity.key] if way == "mtls" else []
        yield io, [daemon.address if way == "unix" else daemon.tcp_address, *files]
        assert daemon.events("connection_dropped") == []


def agree(output):
    return re.fullmatch(r"sender: +([0-9a-f]{64})\nrecipient: \1\n", output)


def test_grpc_go_makes_every_call(go_programs, target):
    io, arguments = target
    assert run(go_programs / "go_client", *arguments) == io


def test_go_example(go_programs, target):
    assert agree(run(go_programs / "example", *target[1]))


def test_python_example(target):
    assert agree(run(sys.executable, ROOT / "examples/grpc-python/grpc_exchange.py", *target[1]))


def test_grpcurl_needs_no_schema(grpcurl, target):
    address, *files = target[1]
    flags = ["-cacert", files[0], "-cert", files[1], "-key", files[2]] if files else ["-plaintext"]
    if address.startswith("unix:"):
        flags, address = [*flags, "-unix"], address.removeprefix("unix:")
    assert "csidh.v1.KeyExchange" in run(grpcurl, *flags, address, "list").split()
    assert "rpc Decapsulate" in run(grpcurl, *flags, address, "describe")

    request = json.dumps(DERIVE, default=lambda key: base64.b64encode(key).decode())
    reply = json.loads(run(grpcurl, *flags, "-d", request, address, "csidh.v1.KeyExchange/Derive"))
    assert base64.b64decode(reply["sharedCurve"]) == EXCHANGE.shared_curve
    assert json.loads(run(grpcurl, *flags, address, "grpc.health.v1.Health/Check")) == {"status": "SERVING"}


@pytest.fixture(scope="module")
def java_client():
    if not shutil.which("mvn"):
        pytest.skip("needs Maven and a JDK")
    source, built = ROOT / "tests/e2e/support/java_client", PLAIN_BUILD / "java"
    copy = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
    run("mvn", "--batch-mode", "--quiet", "--file", source / "pom.xml", copy, f"-DoutputDirectory={built}")
    run("javac", "-cp", f"{built}/*", "-d", built, source / "Client.java")
    return ["java", "-cp", f"{built}:{built}/*", "Client"]


@pytest.mark.slow
def test_grpc_java(java_client, target):
    reply = run(*java_client, "Derive", pb.DeriveRequest(**DERIVE).SerializeToString().hex(), *target[1])
    assert pb.DeriveResponse.FromString(bytes.fromhex(reply)).shared_curve == EXCHANGE.shared_curve


def test_the_headers_that_grpc_java_sends(daemon):
    with RawHttp2(daemon.address) as http2:
        for extra in ({":authority": str(daemon.socket_path)}, {"note": " blanks at its edges "}):
            assert http2.call("GetStatus", extra=extra).status == (0, "")


@pytest.mark.parametrize(
    ("io", "restarts"), [("auto", 6), *(pytest.param(io, 80, marks=pytest.mark.slow) for io in IO_MODES)]
)
def test_graceful_restarts_fail_no_call_of_grpcio_on_a_unix_socket(start_daemon, tmp_path_factory, io, restarts):
    path = tmp_path_factory.mktemp("s") / "s"
    done, answered, failures = threading.Event(), [], []

    def keep_calling(client):
        while not done.is_set():
            try:
                answered.append(client.call("Validate", PATIENCE, suite=SUITE, public_key=bytes(64)))
            except CallError as error:
                failures.append(error)

    with socket.create_server(str(path), family=socket.AF_UNIX) as listener, ThreadPoolExecutor(8) as threads:
        daemon = start_daemon(*SMALL, *need_io(io), listen=False, **inheriting(listener))
        with GrpcClient(f"unix:{path}") as client:
            callers = [threads.submit(keep_calling, client) for _ in range(8)]
            try:
                for _ in range(restarts):
                    answered.clear()
                    wait_until(lambda: len(answered) > 50, "calls to be answered")
                    assert daemon.stop() == 0
                    daemon.start()
            finally:
                done.set()
            for caller in callers:
                caller.result()
    assert failures == []

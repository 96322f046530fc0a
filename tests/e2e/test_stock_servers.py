"""Wherever curl or grpcio gets through a server, our tools do, and where it is refused they say so."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest
from support.clients import CallError, GrpcClient
from support.command_line import load, run_tool, tls_flags
from support.credentials import Authority
from support.daemon import SMALL, Daemon
from support.proxies import PATIENT, haproxy, nginx, open_site, running
from support.sockets import free_port
from support.vectors import SUITE

VALIDATE = ["--suite", SUITE, "--op", "validate", "--timeout-ms", 120_000]
NGINX = """
pid /run/nginx.pid;
events {}
http {
    access_log off;
    ssl_protocols TLSv1.2 TLSv1.3;
    client_body_temp_path /var/lib/nginx/body;
    %s
}
"""


@pytest.fixture(scope="module")
def site():
    with open_site() as opened:
        yield opened


@pytest.fixture(scope="module")
def backend():
    with Daemon(*SMALL, tcp=True) as daemon:
        yield daemon


def serving(identity):
    return f"ssl_certificate {identity.cert}; ssl_certificate_key {identity.key};"


def curl_connects(proxy, name, identity=None, ca=None):
    host = f"[{name}]" if ":" in name else name
    command = [
        "curl",
        "-q",
        "-sS",
        "--noproxy",
        "*",
        "--connect-to",
        f"::{proxy.address}",
        "--cacert",
        ca or identity.ca,
    ]
    command += ["--cert", identity.cert, "--key", identity.key] if identity else []
    return subprocess.run([*command, "--fail", f"https://{host}:{proxy.port}/"], capture_output=True).returncode == 0


def grpcio_connects(proxy, name, identity=None, ca=None):
    with GrpcClient(proxy.address, identity, ca, [("grpc.ssl_target_name_override", name)]) as client:
        try:
            return client.call("GetStatus").workers == 1
        except CallError:
            return False


def csidhctl_connects(proxy, name, *flags):
    return run_tool("csidhctl", "status", "--connect", proxy.address, "--server-name", name, *flags).returncode == 0


def handshakes(proxy, *flags):
    flags = ("--connect", proxy.address, "--group", "X25519", "--rate", 50, "--duration", 0.2, *flags)
    return run_tool("csidh-load", *flags, "--json", "-")


# The name asked for, the certificate's alternative names and common name, and whether a stock client accepts that.
NAMES = [
    ("site.example.org", ["site.example.org"], "test", True),
    ("SITE.Example.org", ["site.example.org"], "test", True),
    ("site.example.org.", ["site.example.org"], "test", True),
    ("site.example.org", ["*.example.org"], "test", True),
    ("my_site.example.org", ["*.example.org"], "test", True),
    ("site.my_zone.org", ["*.my_zone.org"], "test", True),
    ("site.local", ["*.local"], "test", True),
    ("site.example.org", ["site.example.org."], "test", True),
    ("site.example.org", [], "site.example.org", True),
    ("127.0.0.1", ["127.0.0.1"], "test", True),
    ("127.0.0.1", [], "127.0.0.1", True),
    ("127.0.0.1", ["DNS:127.0.0.1"], "test", True),
    ("127.0.0.1", ["127.0.0.2"], "127.0.0.1", True),
    ("::1", ["::1"], "test", True),
    ("other.example.org", ["site.example.org"], "other.example.org", False),
    ("my_site.a.example.org", ["*.example.org"], "test", False),
    ("my_site.example.org", ["my_other.example.org"], "*.example.org", False),
    ("127.0.0.1", ["127.0.0.2"], "test", False),
    ("127.0.0.1", ["site.example.org"], "127.0.0.1", False),
    ("example.org", ["*.example.org"], "test", False),
]


@contextmanager
def balancer(site, backend, settings):
    """nginx, which passes gRPC on and answers curl itself."""
    routes = f"location /csidh {{ grpc_pass {backend.tcp_address}; }} location / {{ return 200; }}"
    with nginx(site, own_text=NGINX % settings.replace("ROUTES", routes)) as proxy:
        yield proxy


@pytest.mark.parametrize(("name", "alternatives", "subject", "accepted"), NAMES)
def test_names(site, backend, authority, name, alternatives, subject, accepted):
    identity = authority.issue(*alternatives, subject=subject)
    with balancer(site, backend, f"server {{ listen 443 ssl http2; {serving(identity)} ROUTES }}") as proxy:
        assert (curl_connects(proxy, name, ca=identity.ca) or grpcio_connects(proxy, name, ca=identity.ca)) == accepted
        assert csidhctl_connects(proxy, name, "--ca", identity.ca) == accepted


def test_an_intermediate_or_the_servers_own_certificate_may_be_the_authority(site, backend, authority, tmp_path):
    ours, sibling = (Authority(tmp_path, name, parent=authority) for name in ("ours", "sibling"))
    identity = ours.server()
    with balancer(site, backend, f"server {{ listen 443 ssl http2; {serving(identity)} ROUTES }}") as proxy:
        for ca, accepted in ((ours.cert, True), (identity.cert, True), (sibling.cert, False)):
            assert curl_connects(proxy, "localhost", ca=ca) == accepted
            assert csidhctl_connects(proxy, "localhost", "--ca", ca) == accepted
            assert (handshakes(proxy, "--ca", ca).returncode == 0) == accepted


def test_a_balancer_chooses_the_site_by_the_name(site, backend, authority):
    server, client = authority.issue("pool.example"), authority.issue("client")
    sites = f"""
        {serving(server)} ssl_client_certificate {client.ca};
        server {{ listen 443 ssl http2 default_server; return 404; }}
        server {{ listen 443 ssl http2; server_name pool.example; ssl_verify_client on; ROUTES }}"""
    with balancer(site, backend, sites) as proxy:
        assert curl_connects(proxy, "pool.example", client) and grpcio_connects(proxy, "pool.example", client)
        assert csidhctl_connects(proxy, "pool.example", *tls_flags(client))
        flags = ["--connect", proxy.address, "--server-name", "pool.example", *tls_flags(client)]
        assert load(*flags, *VALIDATE, "--rate", 100, "--duration", 0.1)["completed"] == 10


@pytest.mark.parametrize(("calls", "in_flight"), [(1000, 200), (20, 64), (1, 1)])
def test_calls_that_nginx_did_not_process_are_sent_again(site, backend, calls, in_flight):
    with balancer(site, backend, f"server {{ listen 443 http2; keepalive_requests {calls}; ROUTES }}") as proxy:
        flags = ["--connect", proxy.address, *VALIDATE]
        closed = load(*flags, "--concurrency", in_flight, "--duration", 0.2)
        burst = load(*flags, "--rate", 100 * max(1.2 * calls, in_flight), "--duration", 0.01)
    for results in (closed, burst):
        assert results["stages"][0]["errors"] == []
        assert results["completed"] == results["stages"][0]["daemon"]["requests"]


def test_a_gateway_may_forbid_the_status_call(site, backend):
    routes = "location /csidh.v1.KeyExchange/GetStatus { return 403; } ROUTES"
    with balancer(site, backend, f"server {{ listen 443 http2; {routes} }}") as proxy:
        results = load("--connect", proxy.address, *VALIDATE, "--rate", 100, "--duration", 0.1)
    assert (results["completed"], results["sizing"]["cores"]) == (10, None)


def test_one_of_two_balanced_daemons_gives_no_figure_for_cores(site, backend, start_daemon):
    upstream = f"upstream both {{ server {backend.tcp_address}; server {start_daemon(*SMALL, tcp=True).tcp_address}; }}"
    routes = f"location ~ GetStatus {{ grpc_pass {backend.tcp_address}; }} location / {{ grpc_pass both; }}"
    with nginx(site, own_text=NGINX % f"{upstream} server {{ listen 443 http2; {routes} }}") as proxy:
        results = load("--connect", proxy.address, *VALIDATE, "--rate", 100, "--duration", 0.1)
    assert (results["completed"], results["sizing"]["cores"]) == (10, None)
    assert "not seen to do the work of 5 of the 10 calls" in " ".join(results["warnings"])


@pytest.fixture(scope="module")
def offloaded(site):
    with site.daemon("--workers", "1", "--key-pool", "0", "--suites", "ctidh-512") as daemon:
        yield daemon


def haproxy_with(site, options):
    edits = {"crt /etc/haproxy/site.pem": f"crt /etc/haproxy/site.pem {options}"}
    return haproxy(site, edits=edits, **PATIENT, HANDSHAKES_PER_SOURCE="1000")


def doctors_word(daemon, proxy, *flags):
    report = run_tool("csidhctl", "doctor", "--connect", daemon.address, proxy.address, *flags).stdout.decode()
    return re.search(r"(?m)^\w+ +server .*(\n +To do.*)?", report)[0]


def test_haproxy_with_strict_sni(site, offloaded):
    with haproxy_with(site, "strict-sni") as proxy:
        assert not curl_connects(proxy, "127.0.0.1", ca=site.authority)
        word = doctors_word(offloaded, proxy)
        assert word.startswith("FAIL") and "--site" in word and "provider" not in word
        for name in ("localhost", "localhost."):
            assert curl_connects(proxy, name, ca=site.authority)
            assert doctors_word(offloaded, proxy, "--site", name).startswith("ok")
            assert doctors_word(offloaded, proxy, "--server-name", name, "--ca", site.authority).startswith("ok")
            assert handshakes(proxy, "--server-name", name).returncode == 0
        assert "not trusted" in doctors_word(
            offloaded, proxy, "--site", "localhost", "--ca", Authority(site.folder).cert
        )


def test_haproxy_with_verify_required(site, offloaded, authority, tmp_path):
    good = replace(authority.issue("client"), ca=site.authority)
    stranger = replace(Authority(tmp_path).issue("client"), ca=site.authority)
    with haproxy_with(site, f"verify required ca-file {authority.cert}") as proxy:
        for identity, words in ((None, "wants a client certificate"), (stranger, "refused the certificate")):
            flags = tls_flags(identity) if identity else []
            assert not curl_connects(proxy, "localhost", identity, site.authority)
            assert words in doctors_word(offloaded, proxy, *flags)
            for mode in ([], ["--reuse-share"]):
                done = handshakes(proxy, *flags, *mode)
                assert (done.returncode, words in done.stderr.decode()) == (1, True)

        assert curl_connects(proxy, "localhost", good)
        assert doctors_word(offloaded, proxy, *tls_flags(good)).startswith("ok")
        for mode, checked in (([], 10), (["--reuse-share"], 1)):
            results = json.loads(handshakes(proxy, *tls_flags(good), *mode).stdout)
            assert [results[name] for name in ("completed", "failed", "checked", "wrong")] == [10, 0, checked, 0]


def test_servers_behind_one_address_may_differ(site, authority):
    """The first handshake meets a lenient server. Every second one then meets a server that asks for a certificate."""
    config = f"""
defaults
    timeout connect 2m
    timeout client 2m
    timeout server 2m
listen outer
    bind :443
    tcp-request inspect-delay 2m
    tcp-request content accept if {{ req.ssl_hello_type 1 }}
    tcp-request content reject
    server lenient unix@{site.folder}/lenient
    server strict unix@{site.folder}/strict
frontend inner
    mode http
    bind unix@{site.folder}/lenient ssl crt /etc/haproxy/site.pem
    bind unix@{site.folder}/strict ssl crt /etc/haproxy/site.pem verify required ca-file {authority.cert}
"""
    port = free_port()
    path = site.install(
        "mixed.cfg", {":443": f"127.0.0.1:{port}", "/etc/haproxy/site.pem": site.certificate}, own_text=config
    )
    with running(site, port, ["haproxy", "-db", "-f", path], os.environ) as proxy:
        results = json.loads(handshakes(proxy).stdout)
        assert [results[name] for name in ("completed", "failed", "checked", "wrong")] == [5, 5, 5, 0]
        assert "wants a client certificate" in results["stages"][0]["errors"][0]["example"]
        results = json.loads(
            handshakes(proxy, *tls_flags(replace(authority.issue("client"), ca=site.authority))).stdout
        )
        assert [results[name] for name in ("completed", "failed", "checked", "wrong")] == [10, 0, 10, 0]

"""The lines of `csidhctl setup`, merged into ordinary files, make a link that takes nothing from other clients."""

import os
import re
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest
from support.command_line import output_of, run_tool
from support.environment import BUILD, wait_until
from support.link import EPOCH_GROUP, PLAIN, answer_to, block, blocks_of, edge_of, fetch, origin_of
from support.mishaps import MISHAPS, Deployment, twenty_reloads_of_the_first_origin
from support.proxies import (
    HAS_ML_KEM,
    PAGE,
    PATIENT,
    STOCK,
    haproxy,
    negotiated,
    nginx,
    open_site,
    stunnel,
    system_program,
)
from support.tls_client import Handshake, alert_for, client_key

each_proxy = pytest.mark.parametrize("start", [haproxy, nginx, stunnel])
HANDSHAKE_FAILURE = 40


def lines_for(*arguments):
    return output_of("csidhctl", "setup", *arguments).decode()


def versions(proxy, openssl):
    return "--proxy-version", proxy, "--openssl-version", openssl


@pytest.mark.parametrize("role", ["edge", "origin"])
@pytest.mark.parametrize("openssl", ["3.0", "3.5.0", "4.0"])
@pytest.mark.parametrize(
    ("proxy", "version"), [("haproxy", "2.6"), ("haproxy", "3.0"), ("nginx", "1.22"), ("stunnel", "5.68")]
)
def test_the_lines_are_few_and_have_ml_kem_wherever_it_exists(proxy, version, openssl, role):
    printed = lines_for(proxy, role, *versions(version, openssl))
    blocks = blocks_of(printed)
    lines = "".join(blocks.values())
    assert len(lines.splitlines()) <= 30
    assert len("".join(each for where, each in blocks.items() if not where.startswith("# As /")).splitlines()) <= 11
    lacks = openssl == "3.0"
    assert set(re.findall(r"x25519\w+", lines)) == {f"x25519{'' if lacks else 'mlkem768'}_csidh4096_epoch"}
    assert "--group x25519_csidh4096_epoch" in printed
    assert ("firewall" in printed) == (role == "origin" and proxy != "haproxy")
    assert ("--classical-backends" in printed) == (role == "edge" and version == "2.6")


@pytest.mark.parametrize(
    ("proxy", "said", "found"),
    [
        (
            "haproxy",
            "HAProxy version 2.8.5-1\nBuilt with OpenSSL version : OpenSSL 3.0.2\n"
            "Running on OpenSSL version : OpenSSL 3.5.1",
            "HAProxy 2.8.5 on OpenSSL 3.5.1",
        ),
        ("haproxy", "HAProxy version 3.3-dev2\nRunning on SSL library version : AWS-LC 1.48", "no version of OpenSSL"),
        ("haproxy", "HA-Proxy version 2.2.9\nRunning on OpenSSL version : OpenSSL 3.0.1", "is too old"),
        ("nginx", "nginx version: nginx/1.26.3\nbuilt with OpenSSL 3.5.1 1 Jul 2025", "nginx 1.26.3 on OpenSSL 3.5.1"),
        ("nginx", "nginx/1.22.1\nbuilt with OpenSSL 3.0.9 (running with OpenSSL 3.0.19)", "on OpenSSL 3.0.19"),
        ("nginx", "nginx/1.22.1\nbuilt with OpenSSL 1.1.1w", "is too old"),
        ("nginx", "not found", "give --proxy-version"),
    ],
)
def test_it_reads_the_openssl_that_a_proxy_runs_on(tmp_path, monkeypatch, proxy, said, found):
    (tmp_path / proxy).write_text(f"#!/bin/sh\necho '{said}' >&2\n")
    (tmp_path / proxy).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    done = run_tool("csidhctl", "setup", proxy, "edge")
    assert found in (done.stdout if "on OpenSSL" in found else done.stderr).decode()
    assert done.returncode == ("on OpenSSL" not in found)


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--group", "X25519"], 1, "there is no group"),
        (["--group", "x25519mlkem768_csidh4096", "--openssl-version", "3.0"], 1, "Give --group x25519_csidh4096 at"),
        (["--proxy-version", "two"], 2, "is not a version"),
        (["--provider", "/a b/csidh.so"], 1, "no blank"),
        (["--connect", "localhost:50051"], 2, "only to a unix socket"),
    ],
)
def test_what_it_refuses(flags, code, cause):
    done = run_tool("csidhctl", "setup", "haproxy", "edge", *flags)
    assert (done.returncode, done.stdout) == (code, b"")
    assert cause in done.stderr.decode()


@pytest.mark.parametrize("role", ["edge", "origin"])
def test_an_haproxy_with_no_maxconn_gets_one_that_fits_the_drop_ins_limit(role):
    """Debian's file has none. HAProxy then gives all its files to connections, asks for more, and may not start."""
    numbers = dict(re.findall(r"(?m)^(maxconn|maxpipes|LimitNOFILE)(?: |=\d+:)(\d+)$", lines_for("haproxy", role)))
    for_listeners_and_checks = int(numbers["LimitNOFILE"]) - 2 * (int(numbers["maxconn"]) + int(numbers["maxpipes"]))
    assert for_listeners_and_checks > 10_000


def test_the_groups_that_it_keeps_for_browsers_on_openssl_4_are_that_versions_own():
    printed = lines_for("haproxy", "edge", *versions("2.8", "4.0"))
    assert "SecP256r1MLKEM768" in block(blocks_of(printed), "this edge's own clients")
    assert str(BUILD / "lib/ossl-modules") in printed


@pytest.mark.parametrize(("near", "far"), [(haproxy, nginx), (nginx, stunnel), (stunnel, haproxy)])
def test_each_proxy_is_an_edge_and_an_origin(ends, near, far):
    with (
        origin_of(far, ends[1], **PATIENT) as origin,
        edge_of(near, ends[0], origin.port, ends[1].authority, **PATIENT) as edge,
    ):
        assert fetch(edge).endswith(PAGE)
        link_port = replace(origin.proxy, port=origin.port)
        for flags in ([], ["-tls1_2"], ["-groups", "P-256"]):
            assert negotiated(link_port, *flags, **STOCK) is None
        assert alert_for(origin.port) == HANDSHAKE_FAILURE


def what_clients_get(proxy):
    lists = ["X25519", "P-384", "P-521", "X448", "ffdhe2048", *(["X25519MLKEM768"] if HAS_ML_KEM else [])]
    offers = [[], ["-tls1_2"], *(["-groups", each] for each in lists)]
    ours = [replace(client_key(), code_point=code_point) for code_point in range(0xFEC0, 0xFECA)]
    assert {alert_for(proxy.port, key=key) for key in ours} == {HANDSHAKE_FAILURE}
    return [negotiated(proxy, *offer, **STOCK) for offer in offers]


@each_proxy
def test_an_origins_other_port_serves_just_what_it_did(site, start):
    with origin_of(start, site) as origin:
        after = what_clients_get(origin.proxy)
    with origin_of(start, site, group=PLAIN) as origin:
        assert what_clients_get(origin.proxy) == after
    assert after[0]


@pytest.mark.parametrize("start", [haproxy, nginx])
def test_an_edges_browsers_get_just_what_they_did(site, start):
    outcomes = []
    for group in (PLAIN, ""):
        to_the_application = {"ssl verify": "verify"} if start is haproxy else {"https:": "http:"}
        with edge_of(start, site, site.backend_port, site.authority, group=group, edits=to_the_application) as edge:
            outcomes.append(what_clients_get(edge))
    assert outcomes[0] == outcomes[1] and outcomes[0][0]


def test_haproxy_keeps_the_links_port_for_the_edges(site):
    with origin_of(haproxy, site) as origin:
        with pytest.raises((ConnectionError, EOFError)), Handshake(origin.port, source="127.0.1.1") as stranger:
            stranger.server_share()
        with Handshake(origin.proxy.port, source="127.0.1.1") as stranger:
            assert answer_to(stranger.socket)


def test_nginx_keeps_the_systems_policy_and_can_be_checked_without_the_variable(site):
    (site.folder / "system.cnf").write_text(
        "[openssl_init]\nssl_conf = ssl_sect\n[ssl_sect]\nsystem_default = policy\n"
        "[policy]\nCiphersuites = TLS_CHACHA20_POLY1305_SHA256\n"
    )
    with origin_of(nginx, site) as origin:
        assert negotiated(origin.proxy, **STOCK)[1] == "TLS_CHACHA20_POLY1305_SHA256"
        script = block(blocks_of(lines_for("nginx", "origin")), "As /usr/local/sbin/nginx")
        places = {"/etc/csidhd/openssl.cnf": site.folder / "origin.cnf", "/usr/sbin/nginx": system_program("nginx")}
        wrapper = site.install("wrapper", places, own_text=script)
        wrapper.chmod(0o755)
        workers = origin.proxy.workers()
        for program, code in ((system_program("nginx"), 1), (wrapper, 0)):
            for flags in (["-t"], ["-s", "reload"]):
                command = [program, "-e", "stderr", "-c", site.folder / "nginx.conf", *flags]
                done = subprocess.run(command, env={**os.environ, **STOCK}, capture_output=True, text=True)
                assert (done.returncode, EPOCH_GROUP in done.stderr) == (code, bool(code))
        wait_until(lambda: set(origin.proxy.workers()) - set(workers), "the reload")


@pytest.fixture(scope="module", params=["", pytest.param(PLAIN, marks=pytest.mark.slow)], ids=["link", "plain"])
def deployment(request, ends):
    with ExitStack() as stack:
        near = stack.enter_context(open_site())
        near.socket.hardlink_to(ends[0].socket)
        yield Deployment(stack, near, ends[1], request.param)


# A reload can lose a request on plain TLS too, so `scripts/benchmark link` compares those counts.
@pytest.mark.parametrize("mishap", [each for each in MISHAPS if each is not twenty_reloads_of_the_first_origin])
def test_no_request_is_lost(deployment, mishap):
    assert mishap(deployment).count(False) == 0
    assert answer_to(deployment.ask("classical")).startswith(b"HTTP/1.0 200")

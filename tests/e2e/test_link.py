"""HAProxy, nginx and stunnel as clients of an origin, with a daemon at each end."""

import os
import re
import signal
from contextlib import ExitStack

import pytest
from support.environment import ROOT, wait_until
from support.link import answer_to, answered, ask, haproxy_edge, nginx_edge, stunnel_edge
from support.proxies import (
    GROUPS,
    HAS_ML_KEM,
    ML_KEM_GROUPS,
    PAGE,
    PATIENT,
    PREFERRED,
    PRIVILEGED,
    STOCK,
    curl,
    haproxy,
    haproxy_version,
    insisting,
    needs_ml_kem,
    negotiated,
    nginx,
    open_site,
    s_server,
)
from support.tls_client import alert_for, shake_hands

RECIPES = {haproxy_edge: "haproxy/edge.cfg", nginx_edge: "nginx/edge.conf", stunnel_edge: "stunnel/edge.conf"}
each_edge = pytest.mark.parametrize("start", RECIPES)
FLAGS = ("--suites", "ctidh-512", "--workers", "1")


@pytest.fixture(scope="module")
def far():
    """The origin's site, and its daemon."""
    with open_site() as site, counting_daemon(site) as daemon:
        yield site, daemon


@pytest.fixture(scope="module")
def origin(far):
    with haproxy(far[0], **PATIENT) as proxy:
        yield proxy.port, proxy.site.authority


def client_calls(daemon):
    return [answered(daemon, call) for call in ("GenerateKeyPair", "Decapsulate")]


def encapsulations(daemon):
    return daemon.native().call("GetStatus").encapsulations


def counting_daemon(site, pool="0", **options):
    return site.daemon(*FLAGS, "--key-pool", pool, "--metrics", "127.0.0.1:0", **options)


def fetch(edge, start=haproxy_edge):
    return answer_to(ask(edge, plain=start is stunnel_edge))


@pytest.mark.parametrize("group", [GROUPS[0], pytest.param(ML_KEM_GROUPS[0], marks=needs_ml_kem)])
def test_curl_reaches_the_application_through_both_ends_on_one_handshake(site, far, group):
    only_that = {'#setenv TLS_GROUPS "$HYBRID_GROUPS"': f"setenv TLS_GROUPS {group}"}
    with (
        counting_daemon(site, pool="2") as near,
        haproxy(far[0], edits=only_that, **PATIENT) as origin,
        haproxy_edge(site, origin.port, origin.site.authority, group=group, **PATIENT) as edge,
    ):
        before = encapsulations(far[1])
        assert [curl(edge, **STOCK).stdout for _ in range(3)] == [PAGE] * 3
        assert (client_calls(near), encapsulations(near), encapsulations(far[1]) - before) == ([1, 1], 0, 1)
        wait_until(lambda: near.native().call("GetStatus").pooled_keys, "the pool to hold a key for the next")
        (line,) = wait_until(lambda: site.logged(" link "), "the handshake's log line")
        assert line.split()[-1].lower() == (group if haproxy_version() >= (2, 8) else "tlsv1.3")


@each_edge
@pytest.mark.parametrize("insists", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_edge_offloads_the_preferred_group_and_keeps_its_connection(site, far, start, insists):
    edits = insisting(RECIPES[start]) if insists else {}
    log = far[0].folder / "access.log"
    log.unlink(missing_ok=True)
    with (
        counting_daemon(site) as near,
        nginx(far[0], edits={"worker_processes 16": "worker_processes 1"}, **PATIENT) as origin,
        start(site, origin.port, origin.site.authority, edits=edits, **PATIENT) as edge,
    ):
        assert all(fetch(edge, start).endswith(PAGE) for _ in range(2))
        assert client_calls(near) == ([2, 2] if start is stunnel_edge else [1, 1])
        wait_until(lambda: log.read_text().count("\n") == 2, "the origin's log")
        assert [line.split()[-1] for line in log.read_text().splitlines()] == [PREFERRED] * 2


@each_edge
@pytest.mark.parametrize("insists", [False, True])
def test_an_origin_without_our_groups_is_served_unless_the_edge_insists(site, start, insists):
    edits = insisting(RECIPES[start]) if insists else {}
    with counting_daemon(site):
        for flags in (["-tls1_3", "-groups", "P-384"], ["-tls1_2"]):
            with (
                s_server(site, *flags) as origin,
                start(site, origin.port, site.authority, edits=edits, **PATIENT) as edge,
            ):
                assert (b" 200 " in fetch(edge, start)[:20]) != insists, flags


@each_edge
def test_an_origin_without_our_groups_gets_the_group_that_it_got_before(site, far, start):
    unknown = {f"CSIDH_{group.upper()}_CODE_POINT": str(0xFE90 + n) for n, group in enumerate(GROUPS + ML_KEM_GROUPS)}
    log = far[0].folder / "access.log"
    log.unlink(missing_ok=True)
    with (
        counting_daemon(site),
        nginx(far[0], edits={"worker_processes 16": "worker_processes 1"}, **unknown) as origin,
        start(site, origin.port, origin.site.authority, **PATIENT) as edge,
    ):
        assert fetch(edge, start).endswith(PAGE)
        group = wait_until(log.read_text, "the origin's log").split()[-1]
        assert start is not stunnel_edge or "Peer temporary key: X25519" in edge.log.read_text()
    assert group == ("X25519MLKEM768" if HAS_ML_KEM and start is not stunnel_edge else "X25519")


@each_edge
def test_an_edge_checks_the_origins_certificate(site, origin, start):
    with counting_daemon(site) as near, start(site, origin[0], site.authority, **PATIENT) as edge:
        assert PAGE not in fetch(edge, start)
        assert client_calls(near)[1] > 0


@pytest.mark.parametrize("start", [haproxy_edge, nginx_edge])
def test_an_edges_own_clients_get_openssls_usual_groups(site, origin, start):
    offers = [[], ["-groups", "P-521"], ["-groups", "X448"], ["-tls1_2"]]
    with counting_daemon(site), s_server(site) as stock, start(site, *origin, **PATIENT) as edge:
        for offer in offers:
            assert negotiated(edge, *offer, **STOCK)[2:] == negotiated(stock, *offer, **STOCK)[2:]


def test_an_nginx_edge_can_keep_our_groups_from_its_own_clients(site, origin):
    (setting,) = re.findall(r"set `(ssl_ecdh_curve .*?)`", (ROOT / "docs/tls-edge.md").read_text())
    edits = {"    upstream origin {": f"    {setting};\n    upstream origin {{"}
    with counting_daemon(site) as near, nginx_edge(site, *origin, edits=edits, **PATIENT) as edge:
        assert alert_for(edge.port) is not None
        assert fetch(edge).endswith(PAGE)
        assert (client_calls(near), encapsulations(near)) == ([1, 1], 0)


def test_a_worker_of_nginx_keeps_one_connection(site):
    with counting_daemon(site) as daemon, nginx(site, edits={"processes 16": "processes 1"}, **PATIENT) as proxy:
        for _ in range(4):
            shake_hands(proxy.port)
        assert daemon.metric("csidhd_connections_open") == 1


def test_an_old_haproxy_does_not_start_without_its_groups(site, origin, monkeypatch):
    if haproxy_version() >= (2, 9):
        pytest.skip("this HAProxy needs no file for them")
    with haproxy_edge(site, *origin):
        text = (site.folder / "haproxy.cfg").read_text()
    monkeypatch.delenv("OPENSSL_CONF", raising=False)
    with pytest.raises(RuntimeError, match="Set OPENSSL_CONF"), haproxy(site, own_text=text):
        pass


def test_paused_handshakes_stall_nobody_and_fail_over(site, origin):
    with (
        counting_daemon(site) as first,
        counting_daemon(site, name="second") as second,
        haproxy_edge(
            site, *origin, **PATIENT, CSIDH_SOCKET=site.in_chroot(first.socket_path, second.socket_path)
        ) as edge,
    ):
        first.process.send_signal(signal.SIGSTOP)
        clients = [ask(edge) for _ in range(8)]
        wait_until(lambda: edge.paused() == 8, "every handshake to pause")
        first.stop(signal.SIGKILL)
        assert all(answer_to(client).endswith(PAGE) for client in clients)
        assert client_calls(second) == [8, 8]


def test_an_edge_follows_on_failure_without_a_daemon(site, origin):
    with haproxy_edge(site, *origin, **PATIENT) as edge:
        assert fetch(edge).startswith(b"HTTP/1.1 502")
        wait_until(lambda: site.logged("no daemon served the request"), "the cause in the log")
    with haproxy_edge(site, *origin, **{**PATIENT, "CSIDH_ON_FAILURE": "local"}) as edge:
        assert fetch(edge).endswith(PAGE)
        if PRIVILEGED:
            wait_until(lambda: site.logged(f"falling back to local computation for {PREFERRED}"), "the warning")


def test_a_crowd_beyond_the_bound_on_descriptors_is_refused_and_the_edge_lives(site, origin):
    small = {"MAX_DESCRIPTORS 3000": "MAX_DESCRIPTORS 20", "maxconn 5000": "maxconn 100"}
    with counting_daemon(site) as near, haproxy_edge(site, *origin, edits=small, **PATIENT) as edge, ExitStack() as end:
        workers = edge.workers()
        os.kill(near.process.pid, signal.SIGSTOP)
        clients = [end.enter_context(ask(edge)) for _ in range(24)]
        assert answer_to(clients[-1]).startswith(b"HTTP/1.1 502")
        os.kill(near.process.pid, signal.SIGCONT)
        assert answer_to(clients[0]).endswith(PAGE)
        assert edge.workers() == workers

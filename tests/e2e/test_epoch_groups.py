"""The epoch groups at both ends, under each proxy. A cold link costs seconds, so most tests share a warm one."""

import signal
from contextlib import ExitStack, contextmanager

import pytest
from support.command_line import load, load_in_background, results_of, run_tool
from support.daemon import Daemon
from support.environment import SANITIZED, wait_until
from support.link import answer_to, ask
from support.processes import memory_contains, need_descriptors
from support.proxies import MODULES, PAGE, PATIENT, curl, haproxy, nginx, open_site, stunnel
from support.tls_client import ILLEGAL_PARAMETER, Handshake, alert_for, epoch_key, shake_hands
from support.vectors import LARGE_SUITE, vectors

GROUP = "x25519_csidh4096_epoch"
FLAGS = ("--suites", LARGE_SUITE, "--workers", "1", "--key-pool", "0")

HAPROXY = """
global
    log /dev/log local0
    maxconn 1000
    maxpipes 1000
    ssl-provider-path /usr/local/lib/ossl-modules
    ssl-provider default
    ssl-provider csidh
    ssl-mode-async
defaults
    mode http
    log global
    option httplog
    timeout connect 120s
    timeout client 120s
    timeout server 120s
listen only
    backlog 1000
"""
NGINX = """
user root;
pid /run/nginx.pid;
env OPENSSL_CONF;
worker_processes 16;
events {}
http {
    access_log off;
    client_body_temp_path /var/lib/nginx/body;
    fastcgi_temp_path /var/lib/nginx/fastcgi;
    proxy_temp_path /var/lib/nginx/proxy;
    scgi_temp_path /var/lib/nginx/scgi;
    uwsgi_temp_path /var/lib/nginx/uwsgi;
    ssl_protocols TLSv1.3;
    proxy_ssl_protocols TLSv1.3;
    server { %s }
}
"""
STUNNEL = "foreground = yes\nsyslog = no\n[only]\naccept = 443\n"
OPENSSL = """
openssl_conf = start
config_diagnostics = 1
[start]
providers = providers
ssl_conf = tls
[providers]
default = default_provider
csidh = csidh_provider
[default_provider]
activate = 1
[csidh_provider]
module = {module}
activate = 1
socket = {socket}
timeout_ms = {CSIDH_TIMEOUT_MS}
hung_after_ms = {CSIDH_HUNG_AFTER_MS}
on_failure = fail
[tls]
system_default = every_connection
[every_connection]
Groups = {groups}
"""


@contextmanager
def launch(start, socket, text, **settings):
    """In a site of its own, with the daemon at `socket`."""
    openssl = OPENSSL.format(module=MODULES / "csidh.so", socket=f"unix:{socket}", groups=GROUP, **PATIENT)
    with open_site() as site:
        path = site.install("epochs.cnf", own_text=openssl)
        with start(site, own_text=text, OPENSSL_CONF=str(path), **settings) as proxy:
            yield proxy


def origin(start, daemon, **more):
    text = {
        haproxy: f"{HAPROXY}bind :443 ssl crt /etc/haproxy/site.pem curves {GROUP}:X25519\nserver web 127.0.0.1:8080\n",
        nginx: NGINX
        % f"""listen 443 ssl reuseport; ssl_ecdh_curve {GROUP}; location / {{ proxy_pass http://127.0.0.1:8080; }}
              ssl_certificate /etc/nginx/site.pem; ssl_certificate_key /etc/nginx/site.pem;""",
        stunnel: f"{STUNNEL}connect = 127.0.0.1:8080\ncert = /etc/stunnel/site.pem\ncurves = {GROUP}\n",
    }[start]
    return launch(start, daemon.socket_path, text, **more)


def edge(start, daemon, to, **more):
    """Its clients speak plain HTTP, and each request makes a new connection to the origin."""
    text = {
        haproxy: f"{HAPROXY}bind :443\nhttp-reuse never\nserver origin {to.address} ssl verify none\n",
        nginx: NGINX % f"listen 443 reuseport; location / {{ proxy_pass https://{to.address}; }}",
        stunnel: f"{STUNNEL}client = yes\nconnect = {to.address}\ncurves = {GROUP}\n",
    }[start]
    return launch(start, daemon.socket_path, text, **more)


def fetches(proxy):
    return answer_to(ask(proxy, plain=True)).endswith(PAGE)


def status(daemon):
    with daemon.native() as client:
        return client.call("GetStatus")


def actions(daemon):
    now = status(daemon)
    return now.single_actions + now.batched_actions


class Link:
    """Two HAProxies and their daemons, which have not met."""

    def __init__(self, stack, *flags):
        self.client, self.server = (stack.enter_context(Daemon(*FLAGS, *flags)) for _ in range(2))
        self.origin = stack.enter_context(origin(haproxy, self.server))
        self.edge = stack.enter_context(edge(haproxy, self.client, self.origin))

    def waits(self):
        return status(self.client).client_epochs.waits, status(self.server).server_epochs.waits

    def becomes_warm(self):
        """Then both ends are ready for the next epoch too."""
        wait_until(lambda: fetches(self.edge) and status(self.client).client_epochs.computed_ahead >= 2)


@pytest.fixture(scope="module")
def link():
    with ExitStack() as stack:
        link = Link(stack)
        need_descriptors(400)
        for daemon in (link.client, link.server):
            daemon.process.send_signal(signal.SIGSTOP)
        burst = [ask(link.edge, plain=True) for _ in range(400)]
        for proxy, daemon in (link.edge, link.client), (link.origin, link.server):
            wait_until(lambda proxy=proxy: proxy.paused() == 400, "every handshake to pause")
            assert curl(link.origin, "--curves", "X25519").stdout == PAGE
            daemon.process.send_signal(signal.SIGCONT)
        assert all(answer_to(client).endswith(PAGE) for client in burst)
        link.becomes_warm()
        link.first_actions = actions(link.client), actions(link.server)
        yield link


def test_a_burst_of_400_cold_connections_and_the_next_epoch_take_four_actions_each(link):
    assert link.first_actions == (4, 4)


@pytest.mark.parametrize("start", [haproxy, nginx, stunnel])
def test_each_proxy_is_an_origin_and_an_edge_and_all_their_workers_share_the_epoch(link, start):
    before = link.waits()
    with origin(start, link.server) as server, edge(start, link.client, server) as client:
        assert all(fetches(client) for _ in range(48))
    assert link.waits() == before


@pytest.mark.parametrize("start", [haproxy, nginx, stunnel])
@pytest.mark.skipif(SANITIZED, reason="a sanitizer's shadow memory is too large to search")
def test_shares_and_secrets_agree_with_the_oracle_and_the_proxy_never_learns_k(link, start):
    with origin(start, link.server) as server, ExitStack() as stack:
        handshakes = [stack.enter_context(Handshake(server.port, epoch_key())) for _ in range(2)]
        one, another = (handshake.verify() for handshake in handshakes)
        assert len(one) == 32 + 1056
        assert one[32:544] == another[32:544]
        assert one[:32] != another[:32] and one[-32:] != another[-32:]
        key, pids = handshakes[0].key, server.workers() or [server.process.pid]
        assert any(memory_contains(pid, key.public) for pid in pids), "the search finds nothing at all"
        assert memory_contains(link.server.process.pid, key.kem_secret(one)), "that is not K"
        assert not any(memory_contains(pid, key.kem_secret(one), key.shared_curve(one)) for pid in pids)


def test_a_warm_handshake_takes_no_descriptor_in_haproxy(link):
    """One that has paused keeps its epoll set until it closes. A daemon that stalls for 25 ms may make a few pause."""
    shake_hands(link.origin.port, epoch_key())
    link.origin.wait_for_rest()
    before = link.origin.descriptors()
    with ExitStack() as stack:
        for _ in range(50):
            stack.enter_context(Handshake(link.origin.port, epoch_key())).verify()
        assert link.origin.descriptors() - before < 50 + 25


def test_a_bad_key_gets_an_alert_and_a_bad_hint_is_ignored(link):
    key = epoch_key()
    shake_hands(link.origin.port, key)
    refused = [each.public_key for each in vectors(LARGE_SUITE).refused_public_keys if len(each.public_key) == 512]
    for bad in refused:
        assert alert_for(link.origin.port, key.share[:32] + bad + key.share[544:], key) == ILLEGAL_PARAMETER
        assert alert_for(link.origin.port, key.share[:544] + bad + key.share[-32:], key) is None
    for length in (544, len(key.share) - 1):
        assert alert_for(link.origin.port, key.share[:length], key) == ILLEGAL_PARAMETER


def test_csidh_load_is_an_edge_with_the_daemon_that_the_provider_is_given(link, monkeypatch):
    flags = ["--connect", link.origin.address, "--group", GROUP, "--rate", 50, "--duration", 0.2]
    before = link.waits()
    monkeypatch.setenv("CSIDH_SOCKET", link.client.address)
    monkeypatch.setenv("CSIDH_HUNG_AFTER_MS", PATIENT["CSIDH_HUNG_AFTER_MS"])
    results = load(*flags, "--daemon", link.server.address)
    assert (results["completed"], results["checked"], results["wrong"]) == (10, 10, 0)
    assert link.waits() == before

    monkeypatch.setenv("CSIDH_SOCKET", f"{link.client.address}.none")
    done = run_tool("csidh-load", *flags)
    assert (done.returncode, b"cannot connect to" in done.stderr) == (1, True)
    monkeypatch.delenv("CSIDH_SOCKET")
    done = run_tool("csidh-load", *flags)
    assert (done.returncode, b"CSIDH_SOCKET" in done.stderr) == (2, True)


def test_csidh_load_does_not_call_the_server_wrong_when_its_own_daemon_dies(link, monkeypatch):
    with Daemon("--suites", LARGE_SUITE) as own:
        monkeypatch.setenv("CSIDH_SOCKET", own.address)
        monkeypatch.setenv("CSIDH_HUNG_AFTER_MS", PATIENT["CSIDH_HUNG_AFTER_MS"])
        status = own.native()

        def await_calls(more):
            goal = status.call("GetStatus").client_epochs.from_memory + more
            wait_until(lambda: status.call("GetStatus").client_epochs.from_memory >= goal)

        flags = ["--connect", link.origin.address, "--group", GROUP, "--rate", 20, "--duration", 4]
        with load_in_background(*flags) as running:
            await_calls(4)
            link.server.process.send_signal(signal.SIGSTOP)
            try:
                await_calls(3)
                own.stop(signal.SIGKILL)
            finally:
                link.server.process.send_signal(signal.SIGCONT)
            results = results_of(running)
        own.start()
    assert (results["wrong"], results["failed"] > 0) == (0, True)


def test_an_end_with_no_daemon_is_a_correct_peer(link):
    assert curl(link.origin, "--curves", GROUP).stdout == PAGE
    with (
        origin(haproxy, link.server, CSIDH_SOCKET="unix:none", CSIDH_ON_FAILURE="local") as server,
        edge(haproxy, link.client, server) as client,
    ):
        assert fetches(client)


@pytest.mark.slow
def test_the_link_is_warm_again_after_either_daemon_is_killed():
    with ExitStack() as stack:
        link = Link(stack)
        for daemon in (link.client, link.server):
            link.becomes_warm()
            daemon.stop(signal.SIGKILL)
            daemon.start()
            assert fetches(link.edge)
            before = link.waits()
            assert all(fetches(link.edge) for _ in range(20))
            assert link.waits() == before


@pytest.mark.slow
def test_no_handshake_waits_through_three_changes_of_epoch_and_a_reload_of_each_proxy():
    with ExitStack() as stack:
        link = Link(stack, "--epoch-ms", "10000")
        link.becomes_warm()
        before = link.waits()
        for proxy in (link.edge, link.origin, None):
            goal = status(link.client).client_epochs.computed_ahead + 2
            wait_until(
                lambda goal=goal: fetches(link.edge) and status(link.client).client_epochs.computed_ahead >= goal
            )
            if proxy:
                proxy.reload(signal.SIGUSR2)
        assert link.waits() == before
        assert (actions(link.client), actions(link.server)) == (10, 10)

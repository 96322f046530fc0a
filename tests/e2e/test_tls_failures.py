"""HAProxy with daemons that are missing, frozen, killed or overloaded, and with clients that vanish."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support.environment import wait_until
from support.paused_handshakes import abort_paused_handshakes, listener_at
from support.proxies import (
    MODULES,
    PAGE,
    PATIENT,
    PRIVILEGED,
    WITHOUT_GATE,
    curl,
    haproxy,
    nginx,
    stunnel,
    system_program,
)
from support.tls_client import ILLEGAL_PARAMETER, Handshake, alert_for, client_key, shake_hands

FALLBACK = "falling back to local computation"
FALLING_BACK = {**PATIENT, "CSIDH_ON_FAILURE": "local"}
SMALL = ("--workers", "1", "--key-pool", "0", "--suites", "ctidh-512")

needs_own_syslog = pytest.mark.skipif(not PRIVILEGED, reason="only a chroot gives the provider a syslog of our own")


def encapsulations(daemon):
    with daemon.native() as client:
        return client.call("GetStatus").encapsulations


@needs_own_syslog
def test_falling_back_writes_one_line_to_syslog(site):
    with haproxy(site, **FALLING_BACK) as proxy:
        with ThreadPoolExecutor(3) as clients:
            assert len(set(clients.map(shake_hands, [proxy.port] * 3))) == 3
        wait_until(lambda: site.logged(FALLBACK), "the line")
        assert site.logged(FALLBACK) == [
            f"<28>haproxy[{proxy.workers()[0]}]: csidh provider: {FALLBACK} for x25519_csidh512: "
            "cannot connect to unix:/run/csidhd/csidhd.sock: No such file or directory"
        ]


@pytest.mark.slow
@needs_own_syslog
def test_a_later_line_counts_the_fallbacks_in_between(site):
    with haproxy(site, **FALLING_BACK, HANDSHAKES_PER_SOURCE="1000000") as proxy:
        handshakes = 0
        while len(site.logged(FALLBACK)) < 2:
            shake_hands(proxy.port)
            handshakes += 1
        assert f"(and {handshakes - 2} times since the last line)" in site.logged(FALLBACK)[1]


def test_local_work_does_not_stall_other_clients(site):
    with haproxy(site, **PATIENT, CSIDH_SOCKET="", HANDSHAKES_PER_SOURCE="1000000") as proxy, ExitStack() as stack:
        slow = [stack.enter_context(Handshake(proxy.port, client_key("x25519_csidh2048"))) for _ in range(60)]
        wait_until(lambda: proxy.paused() >= 20, "a queue of seconds of work")
        assert curl(proxy, "--curves", "X25519").stdout == PAGE
        assert not all(handshake.has_answer() for handshake in slow)


def test_with_on_failure_fail_the_log_names_the_cause(site):
    with haproxy(site, **PATIENT) as proxy:
        assert alert_for(proxy.port) == ILLEGAL_PARAMETER
        wait_until(lambda: site.logged("no daemon served the request"), "HAProxy's log line")
        with site.daemon(*SMALL):
            shake_hands(proxy.port)


@pytest.mark.parametrize("start", [nginx, stunnel])
def test_a_blocking_proxy_outlives_its_daemon(site, start):
    with start(site, **PATIENT) as proxy, site.daemon(*SMALL) as daemon:
        shake_hands(proxy.port)
        daemon.stop(signal.SIGKILL)
        assert alert_for(proxy.port) == ILLEGAL_PARAMETER
        wait_until(lambda: "no daemon served the request" in proxy.log.read_text(), "the proxy's log line")
        if start is nginx:
            assert f"cannot connect to {daemon.address}: Connection refused" in proxy.log.read_text()
        daemon.start()
        shake_hands(proxy.port)


def test_a_hung_daemon_costs_a_deadline_and_no_descriptor(site):
    with listener_at(site.socket), haproxy(site, CSIDH_ON_FAILURE="fail", CSIDH_TIMEOUT_MS="200") as proxy:
        assert [alert_for(proxy.port) for _ in range(2)] == [ILLEGAL_PARAMETER] * 2
        proxy.wait_for_rest(kept=0)


def test_it_fails_over_and_back(site):
    with (
        site.daemon(*SMALL) as first,
        site.daemon(*SMALL, name="second") as second,
        haproxy(site, **PATIENT, CSIDH_SOCKET=site.in_chroot(first.socket_path, second.socket_path)) as proxy,
    ):
        shake_hands(proxy.port)
        assert (encapsulations(first), encapsulations(second)) == (1, 0)

        first.process.send_signal(signal.SIGSTOP)
        with Handshake(proxy.port) as handshake:
            wait_until(proxy.paused, "the handshake to pause")
            first.stop(signal.SIGKILL)
            handshake.verify()
        assert encapsulations(second) == 1

        first.start()
        shake_hands(proxy.port)
        assert (encapsulations(first), encapsulations(second)) == (1, 1)


@needs_own_syslog
def test_an_overloaded_daemon_is_no_reason_to_compute_locally(site):
    with site.daemon(*SMALL, "--queue-limit", "2") as daemon, haproxy(site, **FALLING_BACK) as proxy:
        daemon.process.send_signal(signal.SIGSTOP)
        # No more, since Linux may hold only ten log lines for a reader that is late, and HAProxy drops the rest.
        with ThreadPoolExecutor(8) as clients:
            alerts = clients.map(alert_for, [proxy.port] * 8)
            wait_until(lambda: proxy.paused() == 8, "every handshake to pause")
            daemon.process.send_signal(signal.SIGCONT)
            alerts = list(alerts)
        assert set(alerts) == {None, ILLEGAL_PARAMETER}
        assert alerts.count(None) == encapsulations(daemon)
        wait_until(lambda: len(site.logged("overloaded")) == alerts.count(ILLEGAL_PARAMETER), "HAProxy's log lines")
        assert not site.logged(FALLBACK)


@needs_own_syslog
def test_the_daemon_is_frozen_killed_and_restarted_under_load(site):
    outcomes, stopping = [], threading.Event()

    def load(port):
        while not stopping.is_set():
            outcomes.append(alert_for(port))

    def some_more_succeed():
        goal = outcomes.count(None) + 4
        wait_until(lambda: outcomes.count(None) >= goal, "more handshakes")

    def the_daemon_serves():
        before = encapsulations(daemon)
        wait_until(lambda: encapsulations(daemon) >= before + 4, "the daemon to be used")

    with (
        site.daemon(*SMALL) as daemon,
        haproxy(site, CSIDH_TIMEOUT_MS="2000", HANDSHAKES_PER_SOURCE="100000") as proxy,
        ThreadPoolExecutor(3) as clients,
    ):
        worker = proxy.workers()
        running = [clients.submit(load, proxy.port) for _ in range(3)]
        try:
            the_daemon_serves()
            daemon.process.send_signal(signal.SIGSTOP)
            some_more_succeed()
            assert site.logged(FALLBACK)
            daemon.process.send_signal(signal.SIGCONT)
            the_daemon_serves()
            daemon.stop(signal.SIGKILL)
            some_more_succeed()
            daemon.start()
            the_daemon_serves()
            assert daemon.stop() == 0
            daemon.start()
            the_daemon_serves()
        finally:
            stopping.set()
        for client in running:
            client.result()

        # On a busy machine the daemon may foresee that it will miss the deadline. Nothing else may fail.
        wait_until(lambda: len(site.logged("overloaded")) == outcomes.count(ILLEGAL_PARAMETER), "the refusals' lines")
        assert set(outcomes) <= {None, ILLEGAL_PARAMETER}
        proxy.wait_for_rest()
        assert proxy.workers() == worker


@pytest.mark.parametrize("edits", [{}, WITHOUT_GATE], ids=["shipped", "without-gate"])
def test_descriptors_return_after_5000_aborted_handshakes(site, edits):
    with haproxy(site, edits=edits, **PATIENT) as proxy:
        abandoned = abort_paused_handshakes(proxy, 5000)
        proxy.wait_for_rest()
        assert (abandoned > 0) == (edits == WITHOUT_GATE), "each abandoned job leaks its stack"
        with site.daemon(*SMALL):
            shake_hands(proxy.port)


def test_a_bad_setting_stops_the_provider_and_is_named(site):
    """The site's /dev takes the place of the real one, so that the line goes to our syslog."""
    isolated = ["unshare", "--mount", "--map-root-user", "sh", "-c", 'mount --bind "$0" /dev && exec "$@"']
    isolated.append(str(site.folder / "dev"))
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    command = [*isolated, "openssl", "list", "-providers", "-provider-path", str(MODULES), "-provider", "csidh"]
    listed = subprocess.run(command, env={**os.environ, "CSIDH_ON_FAILURE": "retry"}, capture_output=True, text=True)
    complaint = 'BAD_SETTING: CSIDH_ON_FAILURE is "retry": it must be local or fail'
    assert listed.returncode == 1
    assert complaint in listed.stderr
    wait_until(lambda: site.logged(complaint), "the line")


def test_haproxy_shows_the_cause_of_a_bad_setting(site):
    cause = 'CSIDH_ON_FAILURE is "retry": it must be local or fail'
    with pytest.raises(RuntimeError, match=cause), haproxy(site, CSIDH_ON_FAILURE="retry"):
        pass
    command = [system_program("haproxy"), "-c", "-f", site.folder / "haproxy.cfg"]
    checked = subprocess.run(command, env={**os.environ, "CSIDH_ON_FAILURE": "retry"}, capture_output=True, text=True)
    assert checked.returncode == 1
    assert cause in checked.stderr

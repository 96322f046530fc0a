"""Nothing that happens to the log's destination stops the daemon."""

import contextlib
import os
import pty
import signal
import socket
import subprocess
import sys
import termios

import pytest
from support.clients import derives, refusal
from support.daemon import SMALL, Daemon, events_in
from support.environment import PATIENCE, wait_until

# With these flags each refusal is a line of about 110 bytes, and none is suppressed.
AUDITED = (*SMALL, "--audit-log", "-")

# Runs a command as a background job of its own terminal, which stops a job that writes to it. Passes SIGTERM on.
IN_BACKGROUND = """
import fcntl, os, signal, subprocess, sys, termios
os.setsid()
fcntl.ioctl(2, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGTERM, lambda *_: job.terminate())
job = subprocess.Popen(sys.argv[1:], process_group=0)
sys.exit(job.wait())
"""


@contextlib.contextmanager
def logging_to(stderr, *flags, prefix=()):
    daemon = Daemon(*flags, prefix=prefix)
    daemon.process = subprocess.Popen(daemon.command, stderr=stderr)
    with contextlib.closing(daemon):
        with socket.socket(socket.AF_UNIX) as probe:
            wait_until(lambda: probe.connect_ex(str(daemon.socket_path)) == 0, "the daemon to listen")
        yield daemon


def flood(daemon, lines):
    client = daemon.native()
    for _ in range(lines // 500):
        for request in [client.send("GetPublicKey", key_name="absent") for _ in range(500)]:
            assert refusal(client.result, request)[1] == "UNKNOWN_KEY"


def stays_in_service(daemon):
    flood(daemon, 1500)
    assert derives(daemon.native())
    assert daemon.stop() == 0


@pytest.fixture(params=["terminal", "pipe", "socket"])
def ends(request):
    """The reader's and the writer's."""
    pair = {"terminal": pty.openpty, "pipe": os.pipe, "socket": lambda: [end.detach() for end in socket.socketpair()]}
    reader, writer = pair[request.param]()
    with open(reader, "rb", buffering=0) as reading, open(writer, "wb") as writing:
        yield reading, writing


def test_a_reader_that_does_not_read(ends):
    with logging_to(ends[1], *AUDITED) as daemon:
        stays_in_service(daemon)


def test_a_reader_that_has_gone(ends):
    with logging_to(ends[1], *AUDITED) as daemon:
        ends[0].close()
        stays_in_service(daemon)


@pytest.mark.parametrize("script", ['exec "$@" <&- 2>&-', 'exec "$@" 2>/dev/full', 'ulimit -f 1; exec "$@"'])
def test_a_destination_that_is_closed_full_or_limited(script, tmp_path):
    with (tmp_path / "log").open("wb") as log, logging_to(log, *AUDITED, prefix=["sh", "-c", script, "sh"]) as daemon:
        stays_in_service(daemon)


@pytest.fixture
def terminal():
    reader, writer = pty.openpty()
    yield writer
    os.close(reader)
    os.close(writer)


def test_a_terminal_that_stops_background_jobs(terminal):
    modes = termios.tcgetattr(terminal)
    modes[3] |= termios.TOSTOP
    termios.tcsetattr(terminal, termios.TCSANOW, modes)
    with logging_to(terminal, *AUDITED, prefix=[sys.executable, "-c", IN_BACKGROUND]) as daemon:
        stays_in_service(daemon)


def test_its_last_words_do_not_wait_for_a_suspended_terminal(terminal):
    termios.tcflow(terminal, termios.TCOOFF)
    with logging_to(terminal, *SMALL, "--shutdown-delay-ms", "3600000") as daemon:
        client = daemon.native()
        daemon.process.send_signal(signal.SIGTERM)
        wait_until(lambda: client.call("GetStatus").draining)
        daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(PATIENCE) == 1


@pytest.mark.parametrize("blocking", [True, False])
def test_lines_wait_for_a_late_reader_and_the_lost_ones_are_counted(blocking):
    reader, writer = os.pipe()
    os.set_blocking(writer, blocking)
    with open(reader) as log, logging_to(writer, *AUDITED) as daemon:
        os.close(writer)
        flood(daemon, 15_000)
        kept = lost = 0
        while kept + lost < 15_000:
            line = log.readline()
            kept += len(events_in(line, "key_refused"))
            lost += sum(int(event["count"]) for event in events_in(line, "lines_lost"))
    assert kept + lost == 15_000
    assert kept > 4000 and lost > 0

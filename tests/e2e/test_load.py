"""csidh-load's calls, against the daemon and against a server that is wrong on purpose."""

import json
import math
import os
import pty
import re
import signal
import threading
import time

import grpc
import pytest
from support.clients import pb
from support.command_line import load, load_in_background, output_of, results_of, run_tool, tls_flags
from support.daemon import SLOW
from support.environment import PATIENCE, wait_until
from support.mock_daemon import mock_daemon
from support.sockets import free_port
from support.vectors import DERIVE, LONG_BATCH, vectors

EXCHANGES = vectors("ctidh-511").exchanges
SERVED = ("--suites", "ctidh-511")
QUICK = ["--suite", "ctidh-511"]
VALIDATE = [*QUICK, "--op", "validate"]
PATIENT = ["--timeout-ms", 120_000]


def await_load(daemon):
    client = daemon.native()
    before = client.call("GetStatus").busy_seconds
    wait_until(lambda: client.call("GetStatus").busy_seconds > before, "the load")


def errors_of(results):
    return {error["kind"]: error["count"] for error in results["stages"][0]["errors"]}


@pytest.mark.parametrize(
    ("op", "call"),
    [("derive", "Derive"), ("encapsulate", "Encapsulate"), ("keygen", "GenerateKeyPair"), ("validate", "Validate")],
)
def test_a_closed_loop_counts_what_the_daemon_counts(op, call, start_daemon):
    daemon = start_daemon(*SERVED, "--workers", "1", "--key-pool", "0", metrics=True)
    results = load("--connect", daemon.address, *QUICK, *PATIENT, "--op", op, "--concurrency", 20, "--duration", 0.2)
    assert results["completed"] == daemon.metric("csidhd_requests_total", call=call) >= 20
    assert results["checked"] == (results["completed"] if op in ("derive", "validate") else 16)
    assert (results["format"], results["version"], results["failed"], results["wrong"]) == ("csidh-load", 1, 0, 0)
    assert 0 < results["latency_ms"]["p50"] <= results["latency_ms"]["p99"] <= results["latency_ms"]["max"]
    stage, status = results["stages"][0], daemon.native().call("GetStatus")
    assert results["per_second"] == pytest.approx(results["completed"] / stage["seconds"])
    assert stage["daemon"]["batched_actions"] == status.batched_actions
    assert stage["daemon"]["single_actions"] == status.single_actions


@pytest.mark.parametrize("way", ["native", "grpc on a unix socket", "grpc", "mutual TLS"])
def test_an_open_loop_sends_every_request_that_is_due(way, daemon, start_daemon, authority):
    if way == "mutual TLS":
        flags = [start_daemon(*SERVED, tls=authority.server()).tcp_address, *tls_flags(authority.issue("client"))]
    else:
        flags = {"native": [daemon.address], "grpc": [daemon.tcp_address]}.get(
            way, [daemon.address, "--protocol", "grpc"]
        )
    results = load("--connect", *flags, *VALIDATE, *PATIENT, "--rate", 500, "--duration", 0.4, "--connections", 3)
    assert (results["completed"], results["checked"], results["failed"]) == (200, 200, 0)
    assert results["settings"]["protocol"] == ("native" if way == "native" else "grpc")


def test_pooled_keys_do_not_flatter_the_rate_per_core(start_daemon):
    daemon = start_daemon(*SERVED, "--workers", "1", "--key-pool", "16")
    flags = ["--connect", daemon.address, *QUICK, *PATIENT, "--op", "encapsulate", "--rate", 800]
    client = daemon.native()
    client.call("Encapsulate", suite="ctidh-511", public_key=EXCHANGES[0].public_key)
    wait_until(lambda: client.call("GetStatus").pooled_keys == 16, "the pool to fill")
    work = load(*flags, "--duration", 0.01)["stages"][0]["daemon"]
    action_rate = (work["batched_actions"] + work["single_actions"]) / work["busy_seconds"]
    assert work["pool_hits"] > 0
    assert work["per_core_second"] == pytest.approx(action_rate / 2, rel=0.3)


def test_poisson_arrivals_keep_the_rate(daemon):
    results = load("--connect", daemon.address, *VALIDATE, *PATIENT, "--rate", 800, "--poisson", "--duration", 0.5)
    assert results["settings"]["arrivals"] == "poisson"
    assert 280 < results["completed"] < 520


def test_a_stall_of_a_second_shows_in_the_percentiles(start_daemon):
    daemon = start_daemon(*SERVED)
    with load_in_background(
        "--connect", daemon.address, *VALIDATE, *PATIENT, "--rate", 100, "--duration", 3
    ) as running:
        await_load(daemon)
        daemon.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        daemon.process.send_signal(signal.SIGCONT)
        results = results_of(running)
    # A third of the requests fell due during the stall. A generator that waited for answers would show only one.
    assert results["completed"] == 300
    assert results["latency_ms"]["p99"] > 900
    assert results["latency_ms"]["p90"] > 600


def test_a_stalled_generator_hides_nothing_and_says_so(start_daemon):
    daemon = start_daemon(*SERVED)
    with load_in_background(
        "--connect", daemon.address, *VALIDATE, *PATIENT, "--rate", 100, "--duration", 2
    ) as running:
        await_load(daemon)
        running.send_signal(signal.SIGSTOP)
        time.sleep(1)
        running.send_signal(signal.SIGCONT)
        results = results_of(running)
    assert results["completed"] == 200
    assert results["latency_ms"]["p90"] > 600
    assert "The generator was a limit" in results["warnings"][0]


@pytest.mark.parametrize("protocol", ["native", "grpc"])
def test_deadlines_end_a_run_against_a_frozen_daemon(protocol, start_daemon):
    daemon = start_daemon(*SERVED)
    flags = ["--protocol", protocol, "--rate", 100, "--duration", 2, "--timeout-ms", 300]
    with load_in_background("--connect", daemon.address, *VALIDATE, *flags) as running:
        await_load(daemon)
        daemon.process.send_signal(signal.SIGSTOP)
        results = results_of(running)
    assert results["completed"] + results["failed"] == 200
    assert errors_of(results)["DEADLINE_EXCEEDED TIMED_OUT"] > 10
    assert results["latency_ms"]["p99"] >= 300


@pytest.mark.parametrize("protocol", ["native", "grpc"])
def test_it_outlives_a_restart_and_ctrl_c_still_writes_results(protocol, start_daemon, tmp_path):
    daemon = start_daemon(*SERVED)
    flags = ["--protocol", protocol, "--concurrency", 4, "--duration", 1000, "--report", tmp_path / "report.html"]
    with load_in_background("--connect", daemon.address, *VALIDATE, *flags) as running:
        for stop in (signal.SIGTERM, signal.SIGKILL):
            await_load(daemon)
            daemon.stop(stop)
            daemon.start()
        await_load(daemon)
        running.send_signal(signal.SIGINT)
        results = results_of(running)
    assert running.returncode == 0
    assert results["interrupted"]
    assert results["completed"] > 0
    assert {kind.split()[0] for kind in errors_of(results)} == {"UNAVAILABLE"}
    assert (tmp_path / "report.html").stat().st_size > 100_000


def test_refusals_are_counted_by_kind(start_daemon):
    daemon = start_daemon(*SERVED, "--workers", "1", "--queue-limit", "8")
    results = load("--connect", daemon.address, *QUICK, *PATIENT, "--rate", 20_000, "--duration", 0.02)
    assert results["completed"] + results["failed"] == 400
    assert errors_of(results) == {"RESOURCE_EXHAUSTED QUEUE_FULL": results["failed"]}


def test_one_connection_carries_1024_requests_at_once():
    all_here = threading.Barrier(1024, timeout=PATIENCE)

    def validate(*_):
        all_here.wait()
        return pb.ValidateResponse(valid=True)

    with mock_daemon(threads=1025, Validate=validate) as address:
        results = load("--connect", address, *VALIDATE, *PATIENT, "--rate", 4096, "--duration", 0.25)
    assert (results["settings"]["connections"], results["completed"], results["failed"]) == (1, 1024, 0)


def test_progress_shows_on_a_terminal_only(daemon):
    flags = ["--connect", daemon.address, *VALIDATE, "--rate", 50, "--duration", 0.4]
    screen, terminal = pty.openpty()
    with load_in_background(*flags, stderr=terminal) as running:
        results_of(running)
    shown = os.read(screen, 4096)
    assert (b"in flight" in shown, b"p99" in shown) == (True, False)
    os.close(screen)
    os.close(terminal)
    piped = run_tool("csidh-load", *flags)
    assert b"in flight" not in piped.stderr
    assert b"20 completed, 0 failed, 20 checked, 0 wrong" in piped.stdout


def test_a_sweep_closes_in_on_the_limit():
    one_at_a_time = threading.Lock()

    def validate(*_):
        with one_at_a_time:
            time.sleep(0.004)
        return pb.ValidateResponse(valid=True)

    with mock_daemon(Validate=validate) as address:
        results = load("--connect", address, *VALIDATE, "--sweep", "--p99-ms", 900, "--rate", 250, "--duration", 0.3)
    rates = {stage["rate"]: stage["latency_ms"]["p99"] for stage in results["stages"]}
    highest = results["highest_rate"]
    # In 0.3 s and the 0.9 s after it, the server can answer 300 requests.
    assert highest <= 1050
    assert results["latency_ms"]["p99"] == rates[highest] <= 900
    assert min(rate for rate, p99 in rates.items() if p99 > 900) <= 1.05 * highest


def test_a_sweep_of_a_few_requests_gives_no_rate_and_no_cores(start_daemon):
    flags = ["--connect", start_daemon(*SERVED, "--workers", "1", "--queue-limit", "1").address, *QUICK, *PATIENT]
    done = run_tool("csidh-load", *flags, "--sweep", "--p99-ms", 10_000, "--rate", 100, "--duration", 0.01)
    assert (done.returncode, b"use a longer --duration" in done.stderr) == (1, True)
    assert b"no figure. The best stage had" in done.stdout
    assert b"p99 within" not in done.stdout
    assert not re.search(rb"p99 \d", done.stdout + done.stderr)
    assert (b"too few to tell" in done.stderr, b"within the bound" in done.stderr) == (True, False)


WRONG_ANSWERS = {
    "a wrong curve": ("derive", "Derive", pb.DeriveResponse(shared_curve=EXCHANGES[0].shared_curve)),
    "no curve": ("derive", "Derive", pb.DeriveResponse()),
    "a wrong verdict": ("validate", "Validate", pb.ValidateResponse(valid=False)),
    "halves of two pairs": (
        "keygen",
        "GenerateKeyPair",
        pb.GenerateKeyPairResponse(private_key=EXCHANGES[0].private_key, public_key=EXCHANGES[1].public_key),
    ),
    "a wrong secret": (
        "encapsulate",
        "Encapsulate",
        pb.EncapsulateResponse(ciphertext=EXCHANGES[0].public_key, shared_secret=bytes(32)),
    ),
    "a ciphertext that is no curve": (
        "encapsulate",
        "Encapsulate",
        pb.EncapsulateResponse(ciphertext=bytes([7] * 64), shared_secret=bytes(32)),
    ),
}


def run_against(op, call, answer):
    with mock_daemon(**{call: answer}) as address:
        done = run_tool(
            "csidh-load", "--connect", address, *QUICK, "--op", op, "--rate", 50, "--duration", 0.1, "--json", "-"
        )
    return done.returncode, json.loads(done.stdout), done.stderr.decode()


@pytest.mark.parametrize("mistake", WRONG_ANSWERS)
def test_wrong_answers_exit_1(mistake):
    op, call, answer = WRONG_ANSWERS[mistake]
    code, results, messages = run_against(op, call, lambda *_: answer)
    assert (code, results["checked"], results["wrong"]) == (1, 5, 5)
    assert "5 of the answers were wrong" in messages


def test_a_fresh_key_that_comes_twice_is_wrong():
    pair = pb.GenerateKeyPairResponse(private_key=EXCHANGES[0].private_key, public_key=EXCHANGES[0].public_key)
    code, results, _ = run_against("keygen", "GenerateKeyPair", lambda *_: pair)
    assert (code, results["wrong"]) == (1, 4)


def test_a_run_with_no_answer_exits_1():
    code, results, _ = run_against(
        "validate", "Validate", lambda _, context: context.abort(grpc.StatusCode.INTERNAL, "no")
    )
    assert (code, results["failed"]) == (1, 5)


def test_what_cannot_work_fails_before_the_load(start_daemon, tmp_path):
    daemon = start_daemon(*SERVED)
    for flags, words in [
        (["--connect", f"unix:{daemon.folder}/none"], "No such file"),
        (["--connect", f"127.0.0.1:{free_port()}"], "Connection refused"),
        (["--connect", f"127.0.0.1:{free_port()}", "--group", "X25519"], "Connection refused"),
        (["--connect", daemon.address], "does not serve csidh-512"),
        (["--connect", daemon.address, *QUICK, "--json", tmp_path / "none/a.json"], "cannot write"),
        (["--connect", daemon.address, *QUICK, "--report", tmp_path], "Is a directory"),
    ]:
        done = run_tool("csidh-load", *flags, "--rate", 1, "--duration", 100_000)
        assert done.returncode == 1
        assert words in done.stderr.decode()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--duration 1", "one of --rate"),
        ("--rate 1", "--duration is required"),
        ("--rate 1 --concurrency 1 --duration 1", "excludes"),
        ("--concurrency 1 --poisson --duration 1", "excludes"),
        ("--rate nan --duration 1", "not a number from"),
        ("--rate 1,5 --duration 1", "not a number from"),
        ("--rate 1 --duration -1", "not a number from"),
        ("--concurrency 1.5 --duration 1", "not a whole number"),
        ("--concurrency 1025 --connections 1 --duration 1", "at least 2 --connections"),
        ("--sweep --duration 1", "--p99-ms"),
        ("--sweep --p99-ms 20000 --duration 1", "less than --timeout-ms"),
        ("--rate 1 --duration 1 --op sign", "derive|"),
        ("--rate 1 --duration 1 --suite csidh-513", "UNKNOWN_SUITE"),
        ("--rate 1 --duration 1 --protocol native", "unix:"),
        ("--rate 1 --duration 1 --protocol grpc --group X25519", "--protocol tls"),
        ("--rate 1 --duration 1 --reuse-share", "--protocol tls"),
        ("--rate 1 --duration 1 --group X25519 --suite csidh-512", "no meaning"),
        ("--rate 1 --duration 1 --cert a", "--cert-key"),
        ("--rate 1 --duration 1 --json a --report a", "same file"),
        ("--compare a --report b", "no meaning with --compare"),
        ("--rat 1 --duration 1", "--rat"),
    ],
)
def test_meaningless_options_exit_2(flags, words):
    done = run_tool("csidh-load", "--connect", f"127.0.0.1:{free_port()}", *flags.split())
    assert (done.returncode, done.stdout) == (2, b"")
    assert words in done.stderr.decode()


def test_the_cores_needed_are_in_the_terminal_and_the_json(start_daemon, tmp_path):
    daemon = start_daemon(*SERVED, "--workers", "1")
    flags = ["--concurrency", 8, "--duration", 0.1, "--target-rate", 12_345, "--json", tmp_path / "out"]
    printed = output_of("csidh-load", "--connect", daemon.address, *QUICK, *PATIENT, *flags).decode()
    results = json.loads((tmp_path / "out").read_text())
    cores = math.ceil(12_345 / (0.7 * results["stages"][0]["daemon"]["per_core_second"]))
    assert (results["sizing"]["cores"], results["stages"][0]["passed"]) == (cores, True)
    assert re.search(rf"cores +{cores} for 12345 a second", printed)


def test_no_cores_are_given_if_another_client_used_the_daemon(start_daemon):
    daemon = start_daemon(*SLOW)
    flags = ["--connect", daemon.address, *VALIDATE, *PATIENT, "--rate", 20]
    with load_in_background(*flags, "--duration", 1) as process:
        await_load(daemon)
        daemon.native().call("Derive", **DERIVE)
        meanwhile = results_of(process)
    earlier = daemon.native()
    earlier.send("DeriveBatch", requests=LONG_BATCH)
    earlier.call("GetStatus")
    for results in (meanwhile, load(*flags, "--duration", 0.1)):
        assert results["stages"][0]["passed"]
        assert results["sizing"]["cores"] is results["stages"][0]["daemon"]["per_core_second"] is None
        assert "Other clients" in results["sizing"]["note"]


def test_no_cores_are_given_if_no_stage_passed(daemon):
    flags = ["--connect", daemon.address, *QUICK, *PATIENT, "--sweep", "--p99-ms", 0.01, "--duration", 0.1]
    done = run_tool("csidh-load", *flags)
    assert (done.returncode, b"no figure. No stage passed" in done.stdout) == (1, True)


@pytest.mark.parametrize("rate", ["0", "-5", "nan", "inf", "many", "1,000", "5k", ""])
def test_a_bad_target_rate_is_named(rate):
    done = run_tool("csidh-load", "--compare", "any.json", "--report", "-", "--target-rate", rate)
    assert (done.returncode, b"--target-rate" in done.stderr) == (2, True)

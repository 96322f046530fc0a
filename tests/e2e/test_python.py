"""The Python package's own interface, in process and through a daemon."""

import asyncio
import copy
import doctest
import hashlib
import io
import json
import os
import pickle
import random
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import csidh_oracle
import csidhd
import pytest
from support.credentials import write_private_key
from support.daemon import SMALL, Daemon
from support.environment import PATIENCE, PLAIN_BUILD, ROOT
from support.processes import memory_contains, run
from support.vectors import EXCHANGE, LARGE_SUITE, SUITE, SUITES, vectors

KEY = csidhd.PrivateKey(SUITE, EXCHANGE.private_key)
PEER, CURVE = EXCHANGE.peer_public_key, EXCHANGE.shared_curve
WITH_PACKAGE = {**os.environ, "PYTHONPATH": str(PLAIN_BUILD / "python")}


@pytest.fixture(scope="module")
def holder(tmp_path_factory):
    key = write_private_key(tmp_path_factory.mktemp("keys") / "key", SUITE, EXCHANGE.private_key)
    with Daemon(*SMALL, "--suites", "ctidh-512", "--key", f"held={key}") as daemon:
        yield daemon


@pytest.fixture(params=["in process", "daemon"])
def where(request, holder):
    return {"daemon": holder.address if request.param == "daemon" else None, "timeout": PATIENCE}


@pytest.fixture
def exchanger(where):
    with csidhd.Exchanger(SUITE, **where) as opened:
        yield opened


def refusal(call, *arguments, kind=csidhd.CsidhError, **options):
    with pytest.raises(kind) as caught:
        call(*arguments, **options)
    return caught.value.reason


def sockets():
    return {link for fd in Path("/proc/self/fd").iterdir() if fd.exists() and "socket" in (link := os.readlink(fd))}


def succeeds_in_child(work):
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(PATIENCE))
        try:
            os._exit(0 if work() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_every_call_gives_the_oracles_answer(exchanger):
    key = exchanger.load_private_key(bytearray(EXCHANGE.private_key))
    assert exchanger.public_key(key) == EXCHANGE.public_key
    assert exchanger.derive(key, memoryview(PEER)) == CURVE
    assert exchanger.validate(PEER) is None
    for public_key in EXCHANGE.public_key, None:
        assert exchanger.decapsulate(key, public_key, PEER) == EXCHANGE.kem_secret
    pair = exchanger.generate_key_pair()
    sent = exchanger.encapsulate(pair.public_key)
    assert exchanger.decapsulate(*pair, sent.ciphertext) == sent.secret
    assert repr(sent.secret) not in repr(sent)


def test_bad_keys_are_named_and_fail_only_their_own_entry(exchanger):
    bad = vectors(SUITE).refused_public_keys
    for each in bad:
        assert refusal(exchanger.validate, each.public_key, kind=csidhd.InvalidKeyError) == each.reason
        assert refusal(exchanger.encapsulate, each.public_key, kind=ValueError) == each.reason
    for each in vectors(SUITE).refused_private_keys:
        assert refusal(exchanger.load_private_key, each.private_key, kind=csidhd.InvalidKeyError) == each.reason
    peers = [PEER, *(each.public_key for each in bad), PEER]
    first, *errors, last = exchanger.derive_batch((copy.copy(KEY), bytearray(peer)) for peer in peers)
    assert (first, last) == (CURVE, CURVE)
    assert [error.reason for error in errors] == [each.reason for each in bad]
    assert str(pickle.loads(pickle.dumps(errors[0]))) == str(errors[0])
    assert exchanger.derive_batch([]) == []


def test_wrong_arguments_are_named():
    exchanger = csidhd.Exchanger(SUITE)
    assert refusal(csidhd.Exchanger, "ctidh-513") == "UNKNOWN_SUITE"
    assert refusal(csidhd.Exchanger, daemon="127.0.0.1:1") == refusal(csidhd.Exchanger, backend="x") == "BAD_ARGUMENT"
    assert refusal(exchanger.derive, csidhd.HeldKey("held"), PEER) == "BAD_ARGUMENT"
    assert refusal(csidhd.Exchanger("ctidh-512").derive, KEY, PEER) == "WRONG_SUITE"
    for key, peer in (EXCHANGE.private_key, PEER), (KEY, PEER.hex()), (KEY, 64), (KEY, None):
        pytest.raises(TypeError, exchanger.derive, key, peer)
    for timeout in 0, -1, float("nan"):
        pytest.raises(ValueError, csidhd.Exchanger, timeout=timeout).match("timeout")
    pytest.raises(ValueError, exchanger.derive, csidhd.HeldKey("held\0too"), PEER).match("NUL")
    exchanger.close()
    pytest.raises(ValueError, exchanger.validate, PEER).match("closed")


def test_a_private_key_is_not_printed_and_can_be_wiped():
    key = copy.copy(KEY)
    assert (repr(key), bytes(key), key) == (f"<PrivateKey of {SUITE}>", EXCHANGE.private_key, KEY)
    key.wipe()
    assert refusal(csidhd.Exchanger(SUITE).public_key, key) == "ZERO_KEY"
    assert bytes(KEY) == EXCHANGE.private_key


def test_held_keys(holder):
    exchanger, held = csidhd.Exchanger(SUITE, daemon=holder.address), csidhd.HeldKey("held")
    assert exchanger.public_key(held) == EXCHANGE.public_key
    assert exchanger.derive_batch([(held, PEER), (KEY, PEER)]) == [CURVE, CURVE]
    for public_key in EXCHANGE.public_key, None:
        assert exchanger.decapsulate(held, public_key, PEER) == EXCHANGE.kem_secret
    assert refusal(exchanger.decapsulate, held, PEER, PEER) == "WRONG_PUBLIC_KEY"
    assert refusal(exchanger.derive, csidhd.HeldKey("other"), PEER) == "UNKNOWN_KEY"


@pytest.mark.parametrize("suite", [*SUITES, LARGE_SUITE])
def test_a_stream_gives_the_oracles_key_with_the_same_reads(suite):
    def drawn(draw, seed):
        source, sizes = random.Random(seed), []

        def read(size):
            sizes.append(size)
            # Words with few different values tie often.
            return source.randbytes(size) if seed % 2 else bytes(byte & 0x81 for byte in source.randbytes(size))

        return bytes(draw(read)), sizes

    ours, oracle = csidhd.Exchanger(suite), csidh_oracle.suite(suite)
    for seed in range(8):
        assert drawn(ours.generate_private_key, seed) == drawn(oracle.private_from_stream, seed)


def test_seeded_keys_never_change():
    for suite, cases in json.loads((ROOT / "tests/data/seeded.json").read_text()).items():
        for case in cases:
            stream = io.BytesIO(hashlib.shake_256(case["seed"].encode()).digest(1 << 16))
            key = csidhd.Exchanger(suite).generate_private_key(stream.read)
            assert (bytes(key).hex(), stream.tell()) == (case["private_key"], case["bytes_read"])


def test_a_bad_stream_is_an_error():
    def interrupted(_):
        raise KeyboardInterrupt

    draw = csidhd.Exchanger(SUITE).generate_private_key
    pytest.raises(KeyboardInterrupt, draw, interrupted)
    pytest.raises(ValueError, draw, io.BytesIO(os.urandom(100)).read).match("the stream gave")
    assert refusal(draw, bytes) == "RANDOMNESS_FAILED"


def test_a_signals_exception_is_not_lost_inside_a_stream():
    script = """import csidhd, os, signal
draw = csidhd.Exchanger("ctidh-2048").generate_private_key
signal.signal(signal.SIGALRM, signal.default_int_handler)
for microseconds in range(500, 5000, 100):
    try:
        signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6)
        for _ in range(50):
            draw(os.urandom)
        signal.alarm(0)
    except csidhd.CsidhError:
        print("lost")
    except KeyboardInterrupt:
        pass"""
    assert run(sys.executable, "-c", script, env=WITH_PACKAGE) == ""


def test_a_call_releases_the_gil():
    exchanger, ticks = csidhd.Exchanger(SUITE, backend="portable"), 0
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # So this thread runs only where the other one lets go.
    try:
        (thread := threading.Thread(target=exchanger.derive_batch, args=([(KEY, PEER)] * 8,))).start()
        while thread.is_alive():
            ticks += 1
            time.sleep(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert ticks > 2


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_survives_forks_amid_the_calls_of_other_threads(exchanger):
    stop = threading.Event()

    def keep_calling():
        while not stop.is_set():
            assert exchanger.derive(KEY, PEER) == CURVE

    def in_child():
        return exchanger.derive(KEY, PEER) == CURVE and os.write(writer, bytes(exchanger.generate_private_key()))

    reader, writer = os.pipe()
    with ThreadPoolExecutor(12) as threads, open(reader, "rb", 0) as keys, open(writer, "wb"):
        callers = [threads.submit(keep_calling) for _ in range(12)]
        try:
            assert all(succeeds_in_child(in_child) for _ in range(4))
        finally:
            stop.set()
        assert len({keys.read(74) for _ in range(4)}) == 4
        assert [caller.result() for caller in callers] == [None] * 12


def test_it_survives_a_fork_amid_the_first_use_of_a_field():
    script = f"""import csidhd, os, signal, sys, threading, time
draw = csidhd.Exchanger("{LARGE_SUITE}").generate_private_key
threading.Thread(target=lambda: (draw(), signal.pause()), daemon=True).start()
for _ in range(8):
    time.sleep(0.0005)
    if os.fork() == 0:
        signal.alarm({PATIENCE:.0f})
        draw()
        os._exit(0)
print([os.wait()[1] for _ in range(8)])"""
    assert run(sys.executable, "-c", script, env=WITH_PACKAGE) == f"{[0] * 8}\n"


def test_one_connection_is_kept_and_outlives_a_restart(start_daemon):
    daemon, before = start_daemon(*SMALL), sockets()
    with csidhd.Exchanger(SUITE, daemon=daemon.address) as exchanger:
        exchanger.validate(PEER)
        (kept,) = sockets() - before
        exchanger.validate(PEER)
        assert sockets() - before == {kept}
        assert succeeds_in_child(lambda: kept not in sockets())
        daemon.stop()
        daemon.start()
        assert exchanger.derive(KEY, PEER) == CURVE
        daemon.stop()
        assert refusal(exchanger.validate, PEER, kind=csidhd.UnavailableError) == "UNAVAILABLE"
        daemon.start()
        exchanger.validate(PEER)
    assert sockets() <= before


def test_a_silent_daemon_times_out_and_its_late_answer_is_not_taken_for_the_next(start_daemon):
    daemon = start_daemon(*SMALL)
    exchanger = csidhd.Exchanger(SUITE, daemon=daemon.address, timeout=1)
    daemon.process.send_signal(signal.SIGSTOP)
    assert refusal(exchanger.public_key, KEY, kind=csidhd.UnavailableError) == "TIMED_OUT"
    daemon.process.send_signal(signal.SIGCONT)
    assert refusal(exchanger.derive, KEY, bytes(64)) == "BASE_CURVE"


def test_no_copy_of_a_wiped_key_stays_in_the_process(where):
    script = f"""if True:
        import csidhd, os, signal
        exchanger = csidhd.Exchanger({SUITE!r}, **{where!r})
        key, public_key = exchanger.generate_key_pair()
        exchanger.derive(key, public_key), exchanger.derive_batch([(key, public_key)] * 2)
        os.write(1, key._bytes), os.read(0, 1)
        key.wipe()
        os.write(1, b"."), os.read(0, 1)"""
    if os.geteuid() != 0:
        pytest.skip("reading a process's memory needs root")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", script], env=WITH_PACKAGE, **pipes) as child:
        key = child.stdout.read(74)
        assert memory_contains(child.pid, key)
        child.stdin.write(b".")
        child.stdout.read(1)
        assert not memory_contains(child.pid, key)


def test_asyncio(where):
    exchanger = csidhd.AsyncExchanger(SUITE, **where)

    async def use():
        pair = await exchanger.generate_key_pair()
        sent = await exchanger.encapsulate(pair.public_key)
        assert await exchanger.decapsulate(*pair, sent.ciphertext) == sent.secret
        assert await exchanger.public_key(KEY) == EXCHANGE.public_key
        assert await exchanger.derive_batch([(KEY, PEER)]) == [CURVE]
        tasks = [asyncio.create_task(exchanger.derive(KEY, PEER)) for _ in range(12)]
        await asyncio.sleep(0)
        tasks[0].cancel()
        cancelled, *curves, bad = await asyncio.gather(*tasks, exchanger.validate(bytes(64)), return_exceptions=True)
        assert (type(cancelled), curves, bad.reason) == (asyncio.CancelledError, [CURVE] * 11, "BASE_CURVE")
        return True

    assert asyncio.run(use())
    assert succeeds_in_child(lambda: asyncio.run(use()))
    exchanger.close()
    pytest.raises(ValueError, asyncio.run, use()).match("closed")


def test_the_library_needs_only_libcrypto():
    needed = set(re.findall(r"NEEDED +(lib\w+)", run("objdump", "-p", PLAIN_BUILD / "python/csidhd/libcsidh.so")))
    assert needed - {"libm"} == {"libc", "libcrypto"}


def test_the_examples(holder):
    assert doctest.testmod(csidhd) == (0, 4)
    for address in [], [holder.address]:
        said = run(sys.executable, ROOT / "examples/python/exchange.py", *address, env=WITH_PACKAGE)
        assert re.fullmatch(r"sender: +([0-9a-f]{64})\nrecipient: \1\n", said)

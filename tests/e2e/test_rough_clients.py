"""Clients that garble, stall, vanish or ask too much, and each limit just under and just over."""

import contextlib
import fcntl
import random
import resource
import socket
import ssl
import struct
import termios

import pytest
from support import raw_http2 as h2
from support.clients import NativeClient, derives, frame, native_pb, native_request, pb, refusal
from support.credentials import dial_tls
from support.daemon import IO_MODES, SLOW, SMALL, Daemon, dropped_connections, need_io
from support.environment import SANITIZED, wait_until
from support.processes import need_descriptors
from support.raw_http2 import RawHttp2, message
from support.sockets import dial, read_to_end
from support.vectors import DERIVE, EXCHANGE, LONG_BATCH

MIB = 1 << 20
OK = (0, "")
NO_TIMEOUT = ("--client-timeout-ms", "600000")
DERIVE_MESSAGE = h2.request("Derive", **DERIVE)
CHECK = "/grpc.health.v1.Health/Check"
WATCH = "/grpc.health.v1.Health/Watch"


@pytest.fixture(scope="module", params=IO_MODES)
def io(request):
    return need_io(request.param)


@pytest.fixture(scope="module")
def patient(io):
    with Daemon(*SMALL, *io, *NO_TIMEOUT, tcp=True, metrics=True) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def impatient(io):
    with Daemon(*SMALL, *io, "--client-timeout-ms", "500", tcp=True, metrics=True) as daemon:
        yield daemon


def open_connections(daemon):
    return daemon.metric("csidhd_connections_open")


def farewell(client):
    """The reason with which the daemon closes a native connection."""
    response = client.receive()
    assert response.id == 0
    assert read_to_end(client.socket) == b""
    return response.error.reason


def padded(body, size):
    """Adds an unknown field, which makes the message this long."""
    padding = size - len(body) - 4
    return body + bytes([0x7A, padding & 0x7F | 0x80, padding >> 7 & 0x7F | 0x80, padding >> 14]) + bytes(padding)


def test_native_frames_may_be_split_anywhere(patient):
    with NativeClient(patient.address) as client:
        for byte in native_request(2**64 - 1, "Derive", **DERIVE):
            client.socket.sendall(bytes([byte]))
        response = client.receive()
    assert response.id == 2**64 - 1
    assert pb.DeriveResponse.FromString(response.message).shared_curve == EXCHANGE.shared_curve


def test_native_message_size(patient):
    with NativeClient(patient.address) as client:
        client.socket.sendall(frame(padded(native_request(1, "GetStatus")[4:], MIB)))
        assert not client.receive().HasField("error")
        client.socket.sendall(struct.pack(">I", MIB + 1))
        assert farewell(client) == "MESSAGE_TOO_LARGE"


def test_fields_in_an_envelope(patient):
    id_and_call, unknown_field = native_request(1, "GetStatus")[4:], b"\x78\x00"
    with NativeClient(patient.address) as client:
        client.socket.sendall(frame(id_and_call + unknown_field * 8190))
        assert not client.receive().HasField("error")
        client.socket.sendall(frame(id_and_call + unknown_field * 8191))
        assert farewell(client) == "MALFORMED_MESSAGE"


def test_a_bad_request_in_a_good_envelope_costs_only_itself(patient):
    with NativeClient(patient.address) as client:
        for call, body, reason in [
            (0, b"", "UNKNOWN_CALL"),
            (-7, b"", "UNKNOWN_CALL"),
            (3, b"\xff", "MALFORMED_MESSAGE"),
        ]:
            client.socket.sendall(frame(native_pb.NativeRequest(id=9, call=call, message=body).SerializeToString()))
            response = client.receive()
            assert (response.id, response.error.reason) == (9, reason)
        assert derives(client)


def test_a_bad_envelope_closes_its_connection(patient):
    with NativeClient(patient.address) as client:
        client.socket.sendall(frame(b"\xff" * 9))
        assert farewell(client) == "MALFORMED_MESSAGE"


def test_a_client_that_half_closes_gets_its_answers(patient):
    with NativeClient(patient.address) as client:
        requests = [client.send("Derive", **DERIVE) for _ in range(3)]
        client.socket.sendall(b"\0\0\0\x10cut")
        client.socket.shutdown(socket.SHUT_WR)
        responses = {response.id: response for response in (client.receive() for _ in range(4))}
        assert read_to_end(client.socket) == b""
    assert responses[0].error.reason == "TRUNCATED_FRAME"
    assert {pb.DeriveResponse.FromString(responses[i].message).shared_curve for i in requests} == {
        EXCHANGE.shared_curve
    }


def test_the_jobs_of_a_client_that_has_gone_are_dropped(start_daemon, io):
    daemon = start_daemon(*SLOW, *io, tcp=True)
    watcher = daemon.native()

    def check(connection, *steps):
        wait_until(lambda: watcher.call("GetStatus").queue_depth > 0)
        for how in steps:
            connection.shutdown(how)
            watcher.call("GetStatus")
        wait_until(lambda: watcher.call("GetStatus").queue_depth == 0)

    for steps in ([socket.SHUT_RDWR], [socket.SHUT_WR, socket.SHUT_RD]):
        client = daemon.native()
        client.send("DeriveBatch", requests=LONG_BATCH)
        check(client.socket, *steps)
    with RawHttp2(daemon.tcp_address) as http2:
        http2.start("DeriveBatch", h2.request("DeriveBatch", requests=LONG_BATCH))
        check(http2.socket, socket.SHUT_WR)
    assert watcher.call("GetStatus").single_actions < len(LONG_BATCH) / 2


def test_the_daemon_outlives_damaged_traffic(patient):
    chance = random.Random(1)
    recorder, recording = socket.socketpair()
    with recording:
        with RawHttp2(recorder) as http2:
            http2.start("GetStatus", extra={"grpc-timeout": "9S"})
            http2.start(WATCH)
        samples = [read_to_end(recording), native_request(1, "Validate", public_key=bytes(64)) * 2]
    for _ in range(400):
        damaged = bytearray(chance.choice(samples))
        for _ in range(chance.randrange(4)):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        with dial(patient.address) as connection, contextlib.suppress(BrokenPipeError):
            connection.sendall(damaged[: chance.choice([None, chance.randrange(len(damaged))])])
            connection.shutdown(socket.SHUT_WR)
            read_to_end(connection)
    with NativeClient(patient.address) as client:
        assert derives(client)
    wait_until(lambda: open_connections(patient) == 0)


@pytest.mark.parametrize("request_bytes", [native_request(1, "GetStatus"), b"GET / HTTP/1.1\r\n\r\n"])
def test_tcp_carries_only_grpc(patient, request_bytes):
    before = dropped_connections(patient, "protocol_error")
    with dial(patient.tcp_address) as connection:
        connection.sendall(request_bytes)
        assert b"ctidh" not in read_to_end(connection)
    wait_until(lambda: dropped_connections(patient, "protocol_error") == before + 1)


@pytest.mark.parametrize(("code", "faults"), [(0, 0), (h2.CANCEL, 1)])
def test_a_goodbye_that_names_the_clients_own_stream_is_no_fault(start_daemon, io, code, faults):
    daemon = start_daemon(*SLOW, *io, metrics=True)
    with RawHttp2(daemon.address) as http2:
        stream = http2.start("DeriveBatch", h2.request("DeriveBatch", requests=LONG_BATCH))
        http2.send(h2.GOAWAY, 0, 0, stream.to_bytes(4) + code.to_bytes(4))
        http2.read_to_end()
    wait_until(lambda: open_connections(daemon) == 0)
    assert dropped_connections(daemon, "protocol_error") == faults
    assert derives(daemon.native())


def test_grpc_messages_may_be_split_anywhere(patient):
    with RawHttp2(patient.address) as http2:
        stream = http2.open("Derive")
        for byte in DERIVE_MESSAGE:
            http2.write(stream, bytes([byte]))
        http2.write(stream, b"", end=True)
        assert http2.answer(stream).response("Derive").shared_curve == EXCHANGE.shared_curve


def test_a_bad_grpc_call_costs_only_itself(patient):
    empty = message(b"")
    with RawHttp2(patient.tcp_address) as http2:
        for path, data, extra, expected in [
            ("Nothing", empty, {}, (12, "UNKNOWN_CALL")),
            ("/other.Service/GetStatus", empty, {}, (12, "UNKNOWN_CALL")),
            ("GetStatus", b"", {}, (13, "MALFORMED_FRAME")),
            ("GetStatus", empty * 2, {}, (13, "MALFORMED_FRAME")),
            ("GetStatus", b"\7" + empty[1:], {}, (13, "MALFORMED_FRAME")),
            ("Derive", DERIVE_MESSAGE[:-1], {}, (13, "TRUNCATED_FRAME")),
            ("Derive", message(b"\xff"), {}, (3, "MALFORMED_MESSAGE")),
            ("GetStatus", empty, {"grpc-timeout": "soon"}, (13, "MALFORMED_HEADER")),
            ("Derive", DERIVE_MESSAGE, {"grpc-timeout": "0n"}, (4, "DEADLINE_PASSED")),
            ("Derive", DERIVE_MESSAGE, {"grpc-timeout": "99999999H"}, OK),
        ]:
            assert http2.call(path, data, extra).status == expected, (path, data, extra)

        compressed = http2.call("GetStatus", b"\1" + empty[1:], {"grpc-encoding": "gzip"})
        assert (compressed.status, compressed.headers["grpc-accept-encoding"]) == ((12, "COMPRESSED"), "identity")
        assert http2.call("GetStatus", extra={"content-type": "application/json"}).headers[":status"] == "415"
        assert http2.call("GetStatus", extra={":method": "PUT"}).headers[":status"] == "405"


def test_grpc_message_size(patient):
    client = patient.grpc(tcp=True)
    assert client.call("Validate", suite=DERIVE["suite"], public_key=bytes(MIB - 15)).reason == "WRONG_LENGTH"
    assert refusal(client.call, "Validate", suite=DERIVE["suite"], public_key=bytes(MIB - 14)) == (
        "RESOURCE_EXHAUSTED",
        "MESSAGE_TOO_LARGE",
    )
    assert derives(client)
    client.close()


@pytest.mark.parametrize("path", [CHECK, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"])
def test_health_and_reflection_message_size(patient, path):
    question = b"" if path == CHECK else b"\x3a\0"  # list_services
    with RawHttp2(patient.address) as http2:
        assert http2.call(path, message(padded(question, 4096))).status == OK
        assert http2.call(path, message(padded(question, 4097))).status == (8, "MESSAGE_TOO_LARGE")


def test_header_size(patient):
    used = sum(len(name) + len(value) + 32 for name, value in h2.request_headers("GetStatus", {"x": ""}).items())
    with RawHttp2(patient.address) as http2:
        assert http2.call("GetStatus", extra={"x": "a" * (16384 - used)}).status == OK
        assert http2.call("GetStatus", extra={"x": "a" * (16385 - used)}).status == (8, "HEADERS_TOO_LARGE")


def test_streams_on_a_connection(patient):
    with RawHttp2(patient.address) as http2:
        streams = [http2.open("GetStatus") for _ in range(1025)]
        assert http2.answer(streams[1024]).reset == h2.REFUSED_STREAM
        http2.write(streams[1023], message(b""), end=True)
        assert http2.answer(streams[1023]).status == OK


def test_unfinished_requests_on_a_connection(patient):
    with RawHttp2(patient.address) as http2:
        streams = [http2.open("GetStatus") for _ in range(5)]
        for stream in streams[:4]:
            http2.write(stream, message(padded(b"", MIB))[: MIB - 1])
            http2.ping()
        http2.write(streams[4], message(b"ab")[:-1])
        assert http2.answer(streams[4]).status == (8, "BUFFER_FULL")
        http2.write(streams[0], bytes(6), end=True)
        assert http2.answer(streams[0]).status == OK


def test_unfinished_frames_of_all_clients_together(start_daemon, io):
    """A frame counts in full once half of it has come. Replies count too, so none is asked for near the limit."""
    daemon = start_daemon(*SMALL, *io, *NO_TIMEOUT, metrics=True)

    def hoard(size):
        client = daemon.native()
        client.socket.sendall(frame(bytes(size))[:-1])
        wait_until(lambda: fcntl.ioctl(client.socket, termios.TIOCOUTQ, bytes(4)) == bytes(4), "the daemon to read")
        return client

    hoarders = [hoard(MIB) for _ in range(32)]
    hoarders.pop().close()
    wait_until(lambda: open_connections(daemon) <= 31)
    hoard(MIB - 1)
    assert dropped_connections(daemon, "memory_limit") == 0

    hoard(2)
    assert read_to_end(hoarders[0].socket) == b""
    wait_until(lambda: dropped_connections(daemon, "memory_limit") == 1)

    # A brisk client is not the one to go, though its request is as large.
    brisk = daemon.native()
    brisk.socket.sendall(frame(padded(native_request(1, "GetStatus")[4:], MIB)))
    assert not brisk.receive().HasField("error")


def test_unfinished_tls_handshakes_of_all_clients_together(start_daemon, authority):
    most = 32 * MIB // (48 << 10)
    need_descriptors(most)
    daemon = start_daemon(*SMALL, *NO_TIMEOUT, tls=authority.server(), metrics=True)
    address = daemon.tcp_address
    with contextlib.ExitStack() as stack:
        for _ in range(most + 1):
            stack.enter_context(dial(address)).sendall(b"\x16\x03\x01")
        wait_until(lambda: dropped_connections(daemon, "memory_limit") > 0)
        assert derives(daemon.native())
        assert dropped_connections(daemon, "memory_limit") == 1


def test_an_unfinished_frame_times_out_but_an_idle_connection_does_not(impatient):
    with NativeClient(impatient.address) as idle, NativeClient(impatient.address) as stalled:
        stalled.socket.sendall(b"\0\0")
        assert farewell(stalled) == "CLIENT_TIMEOUT"
        assert derives(idle)


@pytest.mark.parametrize("sent", [b"", h2.PREFACE[:5]])
def test_a_silent_tcp_client_times_out(impatient, sent):
    before = dropped_connections(impatient, "timeout")
    with dial(impatient.tcp_address) as connection:
        connection.sendall(sent)
        read_to_end(connection)
    wait_until(lambda: dropped_connections(impatient, "timeout") > before)


def test_a_stalled_stream_times_out_alone(impatient):
    with RawHttp2(impatient.address, window=0) as http2:
        unread = http2.start("GetStatus")
        unfinished = http2.open("GetStatus")
        assert http2.answer(unread).reset == h2.CANCEL
        assert http2.answer(unfinished).status == (4, "CLIENT_TIMEOUT")
        assert http2.call("Nothing").status == (12, "UNKNOWN_CALL")


def flood(connection):
    """Sends requests and reads nothing, until the daemon stops reading. Gives how many it sent."""
    request = native_request(1, "GetStatus")
    connection.settimeout(1)
    sent = 0
    with contextlib.suppress(TimeoutError, ConnectionError):
        while sent < 64 * MIB:
            sent += connection.send((request * 512)[sent % len(request) :])
    return sent // len(request)


def test_a_client_that_does_not_read_is_not_read_from(patient):
    with NativeClient(patient.address) as deaf, NativeClient(patient.address) as other:
        sent = flood(deaf.socket)
        assert sent < 200_000
        assert derives(other)
        deaf.socket.settimeout(None)
        assert all(deaf.receive().message for _ in range(sent))


def test_a_client_that_never_reads_is_closed(impatient):
    with dial(impatient.address) as deaf:
        flood(deaf)
        wait_until(lambda: dropped_connections(impatient, "unread_replies") == 1)


def test_connection_limit(start_daemon, io):
    daemon = start_daemon(*SMALL, *io, "--max-connections", "3", metrics=True)
    clients = [daemon.native() for _ in range(4)]
    assert farewell(clients[3]) == "TOO_MANY_CONNECTIONS"
    assert derives(clients[2])
    clients[0].close()
    wait_until(lambda: open_connections(daemon) == 2)
    assert derives(daemon.native())


def test_silent_strangers_cannot_keep_a_client_out(start_daemon, authority):
    daemon = start_daemon(*SMALL, "--max-connections", "3", *NO_TIMEOUT, tls=authority.server())
    with contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(dial(daemon.tcp_address)) for _ in range(5)]
        assert derives(daemon.grpc(identity=authority.issue("client")))
        assert read_to_end(strangers[0]) == b""


def identity_of_size(authority, size):
    """With its chain, in TLS 1.3's Certificate message, which adds 4 bytes, and 5 for each certificate."""
    padding = size - 1000
    while True:  # Signatures differ in length.
        identity = authority.issue("a" * padding)
        chain = [file.read_text() for file in (identity.cert, authority.cert)]
        missing = size - 4 - sum(5 + len(ssl.PEM_cert_to_DER_cert(each)) for each in chain)
        if missing == 0:
            identity.cert.write_text("".join(chain))
            return identity
        padding += missing


def test_certificate_size(start_daemon, authority):
    daemon = start_daemon(*SMALL, tls=authority.server())
    with RawHttp2(dial_tls(daemon.tcp_address, identity_of_size(authority, 16384))) as http2:
        assert http2.call("GetStatus").status == OK
    with pytest.raises(OSError), RawHttp2(dial_tls(daemon.tcp_address, identity_of_size(authority, 16385))) as http2:
        http2.call("GetStatus")
    event = wait_until(lambda: daemon.events("connection_dropped"))[0]
    assert (event["reason"], event["cause"]) == ("tls_handshake", "TLS: excessive message size")


@pytest.mark.parametrize(("descriptors", "connections"), [(130, 66), (80, 40)])
def test_few_descriptors_lower_the_connection_limit(start_daemon, descriptors, connections):
    daemon = start_daemon(*SMALL, prefix=["prlimit", f"--nofile=70:{descriptors}"])
    assert daemon.events("few_descriptors")[0]["max_connections"] == str(connections)
    clients = [daemon.native() for _ in range(connections + 1)]
    assert farewell(clients[-1]) == "TOO_MANY_CONNECTIONS"
    assert derives(clients[-2])
    assert daemon.reload()["event"] == "reloaded"


@pytest.mark.skipif(SANITIZED, reason="UBSan needs a pipe to check a virtual call")
def test_running_out_of_descriptors_only_delays_a_client(start_daemon, io):
    daemon = start_daemon(*SMALL, *io)
    early = daemon.native()
    assert derives(early)
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (8, limits[1]))  # Any less, and poll() fails.
    late = daemon.native()
    assert "Too many open files" in wait_until(lambda: daemon.events("connection_dropped"))[0]["cause"]
    assert derives(early)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
    assert derives(late)


def test_two_thousand_connections_at_once(patient):
    need_descriptors(2000)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(RawHttp2(patient.address)) for _ in range(2000)]
        streams = [http2.start("GetStatus") for http2 in connections]
        assert {http2.answer(stream).status for http2, stream in zip(connections, streams, strict=True)} == {OK}
        assert open_connections(patient) >= 2000

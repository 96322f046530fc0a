"""A private daemon for a test or a benchmark, with clients, certificates and test vectors."""

from __future__ import annotations

import base64
import datetime
import functools
import ipaddress
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, TypeVar

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CSIDH_BUILD", ROOT / "build")).resolve()
SANITIZED = "CSIDH_PLAIN_BUILD" in os.environ
# Stock programs have no sanitizer's runtime, so they always load the provider from an ordinary build.
PLAIN_BUILD = Path(os.environ.get("CSIDH_PLAIN_BUILD", BUILD)).resolve()
SUITES = ["csidh-512", "csidh-512-df", "csidh-512-ref", "ctidh-511", "ctidh-512", "ctidh-1024", "ctidh-2048"]

# Seconds that we wait for what must happen. Only a failing test waits that long.
PATIENCE = 120.0

# grpcio compiles the schema as it is imported.
sys.path.append(str(ROOT / "proto"))
pb, pb_grpc = grpc.protos_and_services("csidh/v1/key_exchange.proto")
native_pb = grpc.protos("csidh/v1/native.proto")

T = TypeVar("T")


def program(name: str) -> str:
    return str(BUILD / "bin" / name)


def wait_until(condition: Callable[[], T | None], what: str = "a condition", patience: float = PATIENCE) -> T:
    """Gives the first true value of `condition`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return value


def free_port() -> int:
    """For a server that cannot choose a port itself."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def dial(address: str) -> socket.socket:
    """Connects to unix:PATH or HOST:PORT."""
    if not address.startswith("unix:"):
        host, port = address.rsplit(":", 1)
        connection = socket.create_connection((host.strip("[]"), int(port)), PATIENCE)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(address.removeprefix("unix:"))
    except OSError:
        connection.close()
        raise
    connection.settimeout(PATIENCE)
    return connection


def read_exactly(connection: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (part := connection.recv(count - len(data))):
            raise EOFError("the daemon closed the connection")
        data += part
    return data


def read_frame(connection: socket.socket) -> bytes:
    return read_exactly(connection, int.from_bytes(read_exactly(connection, 4)))


def memory_kib(pid: int, line: str = "VmRSS") -> int:
    return int(re.findall(rf"{line}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def http_get(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return str(response.read().decode())


@functools.cache
def vectors(suite: str = "csidh-512") -> Any:
    """Has `exchanges`, `refused_public_keys` and `refused_private_keys`, with keys as bytes."""

    def entry(fields: dict[str, Any]) -> SimpleNamespace:
        binary = ("_key", "_curve", "_secret")
        return SimpleNamespace(**{k: bytes.fromhex(v) if k.endswith(binary) else v for k, v in fields.items()})

    return json.loads((ROOT / "tests/data/vectors" / f"{suite}.json").read_text(), object_hook=entry)


def write_secret(path: Path, content: bytes) -> Path:
    path.touch(0o600)
    path.write_bytes(content)
    return path


def pem(label: str, body: bytes) -> bytes:
    return f"-----BEGIN {label}-----\n{base64.encodebytes(body).decode()}-----END {label}-----\n".encode()


def write_private_key(path: Path, suite: str, key: bytes) -> Path:
    return write_secret(path, pem(f"CSIDH PRIVATE KEY {suite}", key))


@dataclass(frozen=True)
class Identity:
    """The files of a certificate, its key and its authority."""

    cert: Path
    key: Path
    ca: Path


class Authority:
    """A certificate authority that lives in `folder`. Its own certificate is `cert`."""

    def __init__(self, folder: Path, name: str = "authority", parent: Authority | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.cert = folder / f"{name}.crt"
        may_sign = x509.BasicConstraints(ca=True, path_length=None)
        self.cert.write_bytes((parent or self)._sign(name, self._key, may_sign, days=2))

    def issue(self, *names: str, days: int = 2) -> Identity:
        """For DNS names, IP addresses, e-mail addresses and URIs. With `days` of -1 it has expired."""
        key = ec.generate_private_key(ec.SECP256R1())
        stem = self._folder / f"{self._name}-{x509.random_serial_number():x}"
        identity = Identity(stem.with_suffix(".crt"), stem.with_suffix(".key"), self.cert)
        alternatives = x509.SubjectAlternativeName([self._general_name(name) for name in names])
        identity.cert.write_bytes(self._sign("test", key, alternatives, days))
        encoded = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_secret(identity.key, encoded)
        return identity

    def server(self) -> Identity:
        return self.issue("localhost", "127.0.0.1", "::1")

    @staticmethod
    def _general_name(name: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(name))
        except ValueError:
            if "://" in name:
                return x509.UniformResourceIdentifier(name)
            return x509.RFC822Name(name) if "@" in name else x509.DNSName(name)

    def _sign(self, subject: str, key: ec.EllipticCurvePrivateKey, extension: x509.ExtensionType, days: int) -> bytes:
        now = datetime.datetime.now(datetime.UTC)
        certificate = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={self._name}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(days=2),
            not_valid_after=now + datetime.timedelta(days=days),
        ).add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return certificate.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


class CallError(Exception):
    """A refusal in either protocol. `code` is a name such as "INVALID_ARGUMENT"."""

    def __init__(self, code: str, reason: str, message: str) -> None:
        super().__init__(f"{code} {reason}: {message}")
        self.code, self.reason, self.message = code, reason, message


def code_name(number: int) -> str:
    return str(next(code.name for code in grpc.StatusCode if code.value[0] == number))


def frame(body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + body


def native_request(request_id: int, call: str, timeout: float | None = None, **fields: Any) -> bytes:
    """The frame that asks for a call such as "Derive"."""
    envelope = native_pb.NativeRequest(
        id=request_id,
        timeout_ms=round(1000 * (timeout or 0)),
        call="CALL" + re.sub("([A-Z])", r"_\1", call).upper(),
        message=getattr(pb, f"{call}Request")(**fields).SerializeToString(),
    )
    return frame(envelope.SerializeToString())


class Client:
    def call(self, call: str, timeout: float | None = None, **fields: Any) -> Any:
        """Gives the response to a call such as "Derive", or raises CallError."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class NativeClient(Client):
    """To pipeline requests, `send` them all, and then ask for the `result` of each."""

    def __init__(self, address: str) -> None:
        self.socket = dial(address)
        self._calls: dict[int, str] = {}
        self._early: dict[int, Any] = {}
        self._last_id = 0

    def send(self, call: str, timeout: float | None = None, **fields: Any) -> int:
        self._last_id += 1
        self._calls[self._last_id] = call
        self.socket.sendall(native_request(self._last_id, call, timeout, **fields))
        return self._last_id

    def receive(self) -> Any:
        """The next NativeResponse."""
        return native_pb.NativeResponse.FromString(read_frame(self.socket))

    def result(self, request_id: int) -> Any:
        while request_id not in self._early:
            response = self.receive()
            self._early[response.id or request_id] = response
        response = self._early.pop(request_id)
        call = self._calls.pop(request_id)
        if response.HasField("error"):
            raise CallError(code_name(response.error.code), response.error.reason, response.error.message)
        return getattr(pb, f"{call}Response").FromString(response.message)

    def call(self, call: str, timeout: float | None = None, **fields: Any) -> Any:
        return self.result(self.send(call, timeout, **fields))

    def close(self) -> None:
        self.socket.close()


class GrpcClient(Client):
    """grpcio on a connection of its own. With `ca` but no `identity`, it speaks TLS without a certificate."""

    def __init__(
        self,
        address: str,
        identity: Identity | None = None,
        ca: Path | None = None,
        options: Sequence[tuple[str, int]] = (),
    ) -> None:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0), *options]
        files = [ca or identity.ca, identity.key, identity.cert] if identity else [ca] if ca else []
        if files:
            credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
            self.channel = grpc.secure_channel(address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(address, options)
        self.stub = pb_grpc.KeyExchangeStub(self.channel)

    def call(self, call: str, timeout: float | None = None, **fields: Any) -> Any:
        try:
            return getattr(self.stub, call)(getattr(pb, f"{call}Request")(**fields), timeout=timeout)
        except grpc.RpcError as error:
            reason, message = re.findall(r"(?s)^(?:([A-Z_]+): )?(.*)", error.details())[0]
            raise CallError(error.code().name, reason, message) from None

    def close(self) -> None:
        self.channel.close()


@functools.cache
def _fields_of(log_line: str) -> dict[str, str]:
    return {k: quoted or plain for k, quoted, plain in re.findall(r'(\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))', log_line)}


class Daemon:
    """csidhd with a folder, a socket and a configuration file of its own. Use it in a `with` statement.

    It listens on `address`, a unix socket. With `tcp` or `tls` it also listens on `tcp_address`, and with `metrics` it
    serves `metrics_url`. `prefix` is a command to run it under. With `listen=False`, no address is chosen for it.
    """

    def __init__(
        self,
        *flags: str | Path,
        config: str = "",
        tcp: bool = False,
        tls: Identity | None = None,
        metrics: bool = False,
        env: Mapping[str, str] | None = None,
        prefix: Sequence[str | Path] = (),
        listen: bool = True,
        stdin: int | socket.socket = subprocess.DEVNULL,
    ) -> None:
        # pytest's own folders can be too deep for a socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="csidhd-"))
        self.socket_path = self.folder / "csidhd.sock"
        self.address = f"unix:{self.socket_path}"
        self.config_file = self.folder / "csidhd.toml"
        self.config_file.write_text(config)
        self.command = [*prefix, program("csidhd"), "--config", self.config_file, *flags]
        if listen:
            self.command += ["--listen", self.address]
        if tcp or tls:
            self.command += ["--listen", "127.0.0.1:0"]
        if tls:
            self.command += ["--tls-cert", tls.cert, "--tls-key", tls.key, "--tls-client-ca", tls.ca]
        if metrics:
            self.command += ["--metrics", "127.0.0.1:0"]
        self._stdin = stdin if isinstance(stdin, int) else stdin.fileno()
        self._env = {**os.environ, **(env or {})}
        self._log_file = self.folder / "log"
        self._clients: list[Client] = []

    def spawn(self) -> None:
        with self._log_file.open("wb") as log:
            self.process = subprocess.Popen(self.command, stdin=self._stdin, stderr=log, env=self._env)

    def start(self) -> Self:
        """Returns once it is ready. After `stop` it may be started again, on the same unix socket."""
        self.spawn()
        wait_until(lambda: self.process.poll() is not None or self.events("ready"), "the daemon to start")
        if self.process.returncode is not None:
            raise RuntimeError(f"csidhd exited with {self.process.returncode}:\n{self.log()}")
        return self

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        """Gives the exit code."""

        def has_exited() -> bool:
            if self.process.poll() is not None:
                return True
            # A needless SIGCONT could hang LeakSanitizer, which stops the threads of a process that exits.
            if "T (stopped)" in Path(f"/proc/{self.process.pid}/status").read_text():
                self.process.send_signal(signal.SIGCONT)
            return False

        self.process.send_signal(number)
        wait_until(has_exited, "the daemon to exit")
        return self.process.wait()

    def close(self) -> None:
        """Stops it if it still runs, and fails if it crashed or does not stop cleanly."""
        for client in self._clients:
            client.close()
        try:
            if self.process.returncode is None and (code := self.stop()) != 0:
                raise RuntimeError(f"csidhd exited with {code}:\n{self.log()}")
        finally:
            self.process.kill()
            self.process.wait()
            shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def reload(self) -> dict[str, str]:
        """Sends SIGHUP, and gives the event "reloaded" or "reload_failed"."""
        before = len(self.events("reloaded", "reload_failed"))

        def outcomes() -> list[dict[str, str]]:
            if self.process.poll() is not None:
                raise RuntimeError(f"csidhd exited with {self.process.returncode}:\n{self.log()}")
            return self.events("reloaded", "reload_failed")[before:]

        self.process.send_signal(signal.SIGHUP)
        return wait_until(outcomes, "the reload")[0]

    def log(self) -> str:
        return self._log_file.read_text()

    def events(self, *names: str) -> list[dict[str, str]]:
        """The fields of each whole log line with one of these events. Escapes stay as they are."""
        return [line for line in map(_fields_of, self.log().split("\n")[:-1]) if line.get("event") in names]

    def _listening(self, *protocols: str) -> str:
        return next(event["address"] for event in self.events("listening") if event["protocols"] in protocols)

    @property
    def tcp_address(self) -> str:
        return self._listening("grpc", "grpc+mtls")

    @property
    def metrics_url(self) -> str:
        return f"http://{self._listening('http')}"

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        samples = re.findall(rf"(?m)^{name}(\{{.*\}})? (\S+)$", http_get(f"{self.metrics_url}/metrics"))
        if not samples:
            raise KeyError(name)
        return sum(float(value) for found, value in samples if all(f'{k}="{v}"' in found for k, v in labels.items()))

    def resident_mib(self, peak: bool = False) -> float:
        return memory_kib(self.process.pid, "VmHWM" if peak else "VmRSS") / 1024

    def native(self) -> NativeClient:
        """It is closed with the daemon, as are those of `grpc`."""
        self._clients.append(client := NativeClient(self.address))
        return client

    def grpc(self, tcp: bool = False, identity: Identity | None = None, ca: Path | None = None) -> GrpcClient:
        address = self.tcp_address if tcp or identity or ca else self.address
        self._clients.append(client := GrpcClient(address, identity, ca))
        return client

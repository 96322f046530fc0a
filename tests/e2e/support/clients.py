"""Clients for the daemon's two protocols, native and gRPC."""

import re
import socket
import struct
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

import grpc
import pytest

from support.credentials import Identity
from support.environment import ROOT
from support.sockets import dial, read_exactly
from support.vectors import DERIVE, EXCHANGE

# grpcio compiles the schema as it is imported.
sys.path.append(str(ROOT / "proto"))
pb, pb_grpc = grpc.protos_and_services("csidh/v1/key_exchange.proto")
native_pb = grpc.protos("csidh/v1/native.proto")


class CallError(Exception):
    """A refusal in either protocol. `code` is a name such as "INVALID_ARGUMENT"."""

    def __init__(self, code: str, reason: str, message: str) -> None:
        super().__init__(f"{code} {reason}: {message}")
        self.code, self.reason, self.message = code, reason, message


def code_name(number: int) -> str:
    return str(next(code.name for code in grpc.StatusCode if code.value[0] == number))


def frame(body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + body


def read_frame(connection: socket.socket) -> bytes:
    return read_exactly(connection, int.from_bytes(read_exactly(connection, 4)))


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


def refusal(action: Callable[..., Any], *arguments: Any, **fields: Any) -> tuple[str, str]:
    """The code and the reason with which a call fails."""
    with pytest.raises(CallError) as caught:
        action(*arguments, **fields)
    return caught.value.code, caught.value.reason


def derives(client: Client) -> bool:
    return bool(client.call("Derive", **DERIVE).shared_curve == EXCHANGE.shared_curve)

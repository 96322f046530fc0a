"""An HTTP/2 client that sends exactly the frames that it is told to, for what a gRPC library would never do."""

import socket
import struct
from dataclasses import dataclass, field
from typing import Any

import hpack

from support.clients import frame, pb
from support.sockets import dial, read_exactly

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
END_STREAM, END_HEADERS = 1, 4
INITIAL_WINDOW_SIZE = 4
REFUSED_STREAM, CANCEL = 7, 8
MAX_FRAME = 16384


def message(body: bytes) -> bytes:
    return b"\0" + frame(body)


def request(call: str, **fields: Any) -> bytes:
    """The message of a call such as "Derive"."""
    return message(getattr(pb, f"{call}Request")(**fields).SerializeToString())


def request_headers(path: str, extra: dict[str, str] | None = None) -> dict[str, str]:
    return {
        ":method": "POST",
        ":scheme": "http",
        ":path": path if path.startswith("/") else f"/csidh.v1.KeyExchange/{path}",
        ":authority": "localhost",
        "content-type": "application/grpc",
        **(extra or {}),
    }


@dataclass
class Answer:
    headers: dict[str, str] = field(default_factory=dict)
    data: bytes = b""
    reset: int | None = None
    ended: bool = False

    @property
    def status(self) -> tuple[int, str]:
        """The gRPC code and the reason."""
        return int(self.headers["grpc-status"]), self.headers.get("grpc-message", "").split(":")[0]

    def response(self, call: str) -> Any:
        return getattr(pb, f"{call}Response").FromString(self.data[5:])


class RawHttp2:
    """It ignores the daemon's flow control windows. `window` is the one that it grants to each stream."""

    def __init__(self, target: str | socket.socket, window: int = 1 << 24) -> None:
        self.socket = dial(target) if isinstance(target, str) else target
        self.answers: dict[int, Answer] = {}
        self.goaway: tuple[int, int] | None = None
        self._decoder = hpack.Decoder()
        self._last_stream = -1
        self.socket.sendall(PREFACE)
        self.send(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, window))
        self.send(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))

    def __enter__(self) -> "RawHttp2":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, kind: int, flags: int, stream: int, payload: bytes = b"") -> None:
        self.socket.sendall(len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload)

    def open(self, path: str, extra: dict[str, str] | None = None) -> int:
        self._last_stream += 2
        stream = self._last_stream
        self.answers[stream] = Answer()
        never_indexed = [(name, value, True) for name, value in request_headers(path, extra).items()]
        block = hpack.Encoder().encode(never_indexed, huffman=False)
        for start in range(0, len(block), MAX_FRAME):
            flags = END_HEADERS if start + MAX_FRAME >= len(block) else 0
            self.send(CONTINUATION if start else HEADERS, flags, stream, block[start : start + MAX_FRAME])
        return stream

    def write(self, stream: int, data: bytes, end: bool = False) -> None:
        for start in range(0, len(data), MAX_FRAME):
            self.send(DATA, 0, stream, data[start : start + MAX_FRAME])
        if end:
            self.send(DATA, END_STREAM, stream)

    def start(self, path: str, data: bytes = message(b""), extra: dict[str, str] | None = None) -> int:
        stream = self.open(path, extra)
        self.write(stream, data, end=True)
        return stream

    def call(self, path: str, data: bytes = message(b""), extra: dict[str, str] | None = None) -> Answer:
        return self.answer(self.start(path, data, extra))

    def answer(self, stream: int) -> Answer:
        while not self.answers[stream].ended:
            self.receive()
        return self.answers[stream]

    def ping(self) -> None:
        """Returns once the daemon has read all that was sent before."""
        self.send(PING, 0, 0, bytes(8))
        while self.receive() != PING:
            pass

    def read_to_end(self) -> None:
        try:
            while True:
                self.receive()
        except (EOFError, ConnectionResetError):
            pass

    def receive(self) -> int:
        """Reads one frame, and gives its type."""
        header = read_exactly(self.socket, 9)
        kind, flags, stream = struct.unpack(">BBI", header[3:])
        payload = read_exactly(self.socket, int.from_bytes(header[:3]))
        answer = self.answers.get(stream, Answer())
        if kind == HEADERS:
            answer.headers.update({str(pair[0]): str(pair[1]) for pair in self._decoder.decode(payload)})
            answer.ended = bool(flags & END_STREAM)
        elif kind == DATA:
            answer.data += payload
        elif kind == RST_STREAM and not answer.ended:
            answer.reset, answer.ended = int.from_bytes(payload), True
        elif kind == GOAWAY:
            self.goaway = (int.from_bytes(payload[:4]), int.from_bytes(payload[4:8]))
        return int(kind)

"""Debian's headless Firefox, through Marionette. Playwright drives only its own build of it."""

import base64
import json
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pytest

from support.environment import wait_until
from support.sockets import dial, read_exactly

# It takes a free port, and can reach nothing that has a name.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._receive()
        self._command("WebDriver:NewSession")
        self._command("WebDriver:SetWindowRect", width=1280, height=1000)

    def _receive(self) -> Any:
        length = b""
        while not length.endswith(b":"):
            length += read_exactly(self._connection, 1)
        return json.loads(read_exactly(self._connection, int(length[:-1])))

    def _command(self, name: str, **parameters: Any) -> Any:
        message = json.dumps([0, 1, name, parameters]).encode()
        self._connection.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._receive()
        if error:
            raise RuntimeError(error["message"])
        return result.get("value")

    def goto(self, url: str) -> None:
        self._command("WebDriver:Navigate", url=url)

    def evaluate(self, expression: str) -> Any:
        return self._command("WebDriver:ExecuteScript", script=f"return {expression}", args=[])

    def text(self, selector: str) -> str:
        return str(self.evaluate(f"document.querySelector({json.dumps(selector)}).innerText"))

    def screenshot(self) -> bytes:
        return base64.b64decode(self._command("WebDriver:TakeScreenshot", full=True))


@contextmanager
def firefox() -> Iterator[Firefox]:
    if not (path := shutil.which("firefox-esr")):
        pytest.skip("Firefox is not installed")
    with ExitStack() as stack:
        profile = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()]
        (profile / "user.js").write_text("\n".join(lines))
        command = [path, "--headless", "--marionette", "--no-remote", "--profile", str(profile)]
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        stack.callback(process.terminate)
        port_file = profile / "MarionetteActivePort"
        port = wait_until(lambda: port_file.read_text() if port_file.exists() else None, "Firefox to start")
        yield Firefox(stack.enter_context(dial(f"127.0.0.1:{port}")))

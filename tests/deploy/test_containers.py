"""The images build and serve under buildah. The files for Compose and Kubernetes are only validated."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from roots import BASE, LENT, output
from support.clients import NativeClient, derives
from support.environment import ROOT, program, wait_until
from support.proxies import PAGE, PATIENT, Proxy, curl, open_site
from support.sockets import free_port

DOCKER = ROOT / "docker"


@pytest.fixture(scope="module")
def images(buildah):
    """The configuration of each."""
    configurations = {}
    for target in ("csidhd", "haproxy"):
        options = ["--isolation=chroot", "--pull-never", "--layers", "--format=docker", f"--build-arg=BASE={BASE}"]
        buildah("bud", *options, *LENT, f"--target={target}", f"--tag={target}", f"--file={DOCKER}/Dockerfile", ROOT)
        configurations[target] = json.loads(buildah("inspect", "--type=image", target))["Docker"]["config"]
    return configurations


@contextmanager
def started(buildah, image, command, *options):
    """Gives its container."""
    with buildah.container(image) as container, tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o777)
        run = [*buildah.command, "run", "--isolation=chroot", f"--volume={shared}:/mnt", *options, container, "--"]
        # buildah passes on no signal, so the program tells us its number.
        process = subprocess.Popen([*run, "sh", "-c", 'echo $$ >/mnt/pid; exec "$@"', "sh", *command])
        pid = Path(shared, "pid")
        try:
            wait_until(lambda: pid.exists() and pid.read_text(), f"{image} to start")
            yield container
        finally:
            if process.poll() is None:
                os.kill(int(pid.read_text()) if pid.exists() else process.pid, signal.SIGTERM)
            process.wait()


def test_the_images_serve_a_request_and_a_handshake(buildah, images):
    assert [image["User"] for image in images.values()] == ["10001:10001", "10002:10001"]
    with open_site() as site:
        os.chown(site.socket.parent, 10001, 10001)
        volume = f"--volume={site.socket.parent}:/run/csidhd"

        def healthy(container):
            check = [*buildah.command, "run", "--isolation=chroot", volume, container, "--"]
            return subprocess.run([*check, *images["csidhd"]["Healthcheck"]["Test"][1:]]).returncode == 0

        with buildah.container("csidhd") as idle:
            assert not healthy(idle)

        with started(buildah, "csidhd", images["csidhd"]["Entrypoint"], volume) as container:
            wait_until(lambda: healthy(container), "the health check")
            port = free_port()
            settings = {**PATIENT, "LISTEN": f"127.0.0.1:{port}", "APPLICATION": f"127.0.0.1:{site.backend_port}"}
            options = [f"--env={name}={value}" for name, value in settings.items()]
            options += [f"{volume}:ro", f"--volume={site.certificate}:/etc/haproxy/site.pem:ro"]
            with (
                NativeClient(f"unix:{site.socket}") as client,
                started(buildah, "haproxy", images["haproxy"]["Entrypoint"], *options),
            ):
                assert derives(client)
                proxy = Proxy(site, port, None, None)
                wait_until(lambda: curl(proxy, "--curves", "x25519_csidh512").stdout == PAGE, "the page")
                assert client.call("GetStatus").encapsulations == 1


def test_the_compose_file_is_valid_and_its_files_exist(tmp_path):
    services = yaml.safe_load(output("docker-compose", "--file", DOCKER / "compose.yaml", "config"))["services"]
    assert set(services) == {"csidhd", "haproxy", "prometheus", "grafana"}
    mounted = {volume.split(":")[0] for service in services.values() for volume in service["volumes"]}
    assert {path for path in mounted if path[0] == "/" and not os.path.exists(path)} <= {str(DOCKER / "site.pem")}

    shutil.copytree(ROOT / "config/prometheus", tmp_path / "csidhd")
    assert "2 rule files found" in output(
        "promtool", "check", "config", shutil.copy(DOCKER / "prometheus.yml", tmp_path)
    )


@pytest.mark.parametrize("name", ["sidecar.yaml", "pool.yaml"])
def test_the_manifests_fit_kubernetes_and_the_daemon(name):
    manifest = DOCKER / "kubernetes" / name
    output("kubernetes-validate", "--strict", "--no-warn", manifest)
    known = output(program("csidhd"), "--help").split()
    flags = re.findall(r"--[a-z-]+", manifest.read_text().replace("\n---\n", "\n"))
    assert flags and set(flags) <= set(known)

"""The Go module: its own tests in tests/go, and the same programs on highctidh and on its replacement."""

import filecmp
import json
import random
import re
import shutil
from pathlib import Path

import csidh_oracle
import pytest
from support.command_line import output_of
from support.credentials import write_private_key
from support.daemon import SMALL, Daemon
from support.environment import ROOT
from support.go import HIGHCTIDH, HPQC, PREFIX, build_changed, go, need_go_for, with_library
from support.processes import run
from support.vectors import EXCHANGE, LARGE_SUITE, SUITE, SUITES

MODULE, TESTS = ROOT / "sdk/go", ROOT / "tests/go"
SLOW = pytest.mark.slow

# The first run compiles highctidh, and Go's own library for the race detector.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def holder(tmp_path_factory):
    key = write_private_key(tmp_path_factory.mktemp("keys") / "key", SUITE, EXCHANGE.private_key)
    with Daemon(*SMALL, "--suites", "ctidh-512", "--key", f"held={key}") as daemon:
        yield daemon


def key_cases(suite):
    for seed in range(8):
        source, stream = random.Random(seed), bytearray()

        def read(size, source=source, stream=stream, mask=0xFF if seed % 2 else 0x81):  # With few bits, words tie.
            stream.extend(byte & mask for byte in source.randbytes(size))
            return stream[-size:]

        yield {"private_key": suite.private_from_stream(read).hex(), "stream": stream.hex()}
    full, start = [e for size, bound in suite.groups for e in [-bound] + [0] * (size - 1)], 0
    for size, _ in suite.groups:
        for change in -1, 1:
            key = suite.pack([e + change * (at == start) for at, e in enumerate(full)])
            try:
                suite.exponents(key)
                yield {"private_key": key.hex()}
            except csidh_oracle.Refused as reason:
                yield {"private_key": key.hex(), "reason": str(reason)}
        start += size


@pytest.mark.parametrize(("flags", "cgo"), [(["-race"], "1"), ([], "0")], ids=["race detector", "without cgo"])
def test_its_own_interface(flags, cgo, holder, tmp_path):
    keys = tmp_path / "keys.json"
    keys.write_text(json.dumps({name: list(key_cases(csidh_oracle.suite(name))) for name in [*SUITES, LARGE_SUITE]}))
    variables = {"CGO_ENABLED": cgo, "TEST_DAEMON": holder.address, "TEST_KEYS": str(keys)}
    said = go("test", "-count=1", "-v", *flags, "./exchanger", cwd=TESTS, **variables)
    assert "--- PASS: TestHeldKeys" in said
    assert cgo == "0" or "SKIP" not in said


def transcripts(source, their_path, our_path, size, rounds, folder):
    for side, path in ("theirs", their_path), ("ours", our_path):
        program = build_changed(source, {f"{their_path}ctidh512": f"{path}ctidh{size}"}, folder / side)
        yield run(program, str(size + rounds), str(rounds), env=with_library()).splitlines()


@pytest.mark.parametrize("size", [511, 512, 1024, pytest.param(2048, marks=SLOW)])
@pytest.mark.parametrize("rounds", [1, pytest.param(5, marks=SLOW)])
def test_changing_the_import_of_highctidh_changes_no_result(size, rounds, tmp_path):
    theirs, ours = transcripts(TESTS / "transcript/main.go", HIGHCTIDH, "csidhd/highctidh/", size, rounds, tmp_path)
    assert ours == theirs
    assert f"bad action panics: CTIDH-{size}: group action failure" in theirs
    assert sum(line.startswith(("secret [", "public [", "blind [")) for line in theirs) == 3 * rounds


@pytest.mark.parametrize("size", [512, *(pytest.param(size, marks=SLOW) for size in (511, 1024, 2048))])
def test_changing_the_import_of_hpqc_changes_no_result_and_csidhctl_reads_its_keys(size, tmp_path):
    need_go_for(TESTS / "hpqc")
    theirs, ours = transcripts(TESTS / "hpqc/main.go", HPQC, "csidhd/hpqc/", size, 1, tmp_path)
    assert ours == theirs
    (tmp_path / "keys").write_text("\n".join(theirs))
    public_key = re.search(r"(?s)PUBLIC KEY-----\n(.*?)\n-", "\n".join(theirs))[1]
    assert public_key in output_of("csidhctl", "pubkey", tmp_path / "keys").decode()
    output_of("csidhctl", "validate", tmp_path / "keys")


def test_without_cgo_the_replacement_needs_the_daemon_of_csidh_socket(holder, tmp_path):
    source, change = TESTS / "transcript/main.go", {f"{HIGHCTIDH}ctidh512": "csidhd/highctidh/ctidh511"}
    expected = run(build_changed(source, change, tmp_path / "with"), "1", "1", env=with_library())
    pure = build_changed(source, change, tmp_path / "without", CGO_ENABLED="0")
    assert run(pure, "1", "1", env={"CSIDH_SOCKET": f"{holder.address}.none {holder.address}"}) == expected
    pytest.raises(AssertionError, run, pure, "1", "1", env={}).match("without cgo.*CSIDH_SOCKET")
    pytest.raises(AssertionError, run, pure, "1", "1", env={"CSIDH_SOCKET": f"{holder.address}.none"}).match("UNAVAIL")


def test_the_replacement_has_every_name_of_highctidh():
    def names(package):
        manual = go("doc", "-all", package, cwd=TESTS)
        return set(re.findall(r"(?m)^(?:func |type |\t)([A-Z]\w+)(?:\(| +(?:=|int|error|struct))", manual))

    theirs = names(f"{HIGHCTIDH}ctidh512")
    assert len(theirs) > 15
    assert theirs <= names("csidhd/highctidh/ctidh512")


def test_the_other_sizes_are_as_generated(tmp_path):
    copied = shutil.copytree(MODULE, tmp_path / "go")
    run("sh", "generate.sh", cwd=copied)
    assert [path for path in copied.rglob("*.go") if not filecmp.cmp(path, MODULE / path.relative_to(copied))] == []


@pytest.mark.parametrize("ours_first", [True, False])
def test_our_header_compiles_in_one_file_with_highctidhs(ours_first, tmp_path):
    theirs = Path(json.loads(go("mod", "download", "-json", "codeberg.org/vula/highctidh", cwd=TESTS))["Dir"]) / "src"
    headers = [f'#include "{PREFIX}/include/csidh.h"\n', f'#include "{theirs}/csidh.h"\n']
    body = (
        "int both(private_key* key, csidh_context** context) { csidh_private(key); return csidh_open(context, 0, 0); }"
    )
    (tmp_path / "both.c").write_text("".join(headers if ours_first else reversed(headers)) + body)
    their_flags = ["-DBITS=512", "-DNAMESPACEBITS(x)=highctidh_512_##x", "-DNAMESPACEGENERIC(x)=highctidh_##x"]
    run("cc", "-Wall", "-Werror", *their_flags, "-c", "both.c", cwd=tmp_path)
    called = run("nm", "--undefined-only", "--format=just-symbols", tmp_path / "both.o").split()
    assert {"csidh_open", "highctidh_512_csidh_private"} <= set(called)


def test_the_example(holder):
    for address, flags in ([], []), ([holder.address], ["-tags", "csidhd_nocgo"]):
        said = go("run", "-buildvcs=false", *flags, ".", *address, cwd=ROOT / "examples/go")
        assert re.fullmatch(r"sender: +([0-9a-f]{64})\nrecipient: \1\n", said)

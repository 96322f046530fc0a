"""The Go module: its own tests in tests/go, and the same programs on highctidh and on its replacement."""

import base64
import filecmp
import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import csidh_oracle
import csidhd
import pytest
from support.command_line import output_of
from support.credentials import pem, write_private_key
from support.daemon import SMALL, Daemon
from support.environment import PLAIN_BUILD, ROOT
from support.go import HIGHCTIDH, HPQC, PREFIX, build_changed, go, need_go_for, with_library
from support.packages import check_example
from support.processes import run
from support.vectors import EVERY_SUITE, EXCHANGE, SUITE, agreed_secret, key_of_seed, opposite, vectors

MODULE, TESTS = ROOT / "sdk/go", ROOT / "tests/go"
SLOW = pytest.mark.slow

# The first run compiles highctidh, and Go's own library for the race detector.
pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def holder(tmp_path_factory):
    key = write_private_key(tmp_path_factory.mktemp("keys") / "key", SUITE, EXCHANGE.private_key)
    with Daemon(*SMALL, "--suites", "ctidh-512", "--key", f"held={key}") as daemon:
        yield daemon


def key_cases(name):
    suite, field = csidh_oracle.suite(name), csidh_oracle.TABLES["suites"][name]["field"]
    known, seed = vectors(name).exchanges[0], random.Random(name).randbytes(32)
    yield {"private_key": key_of_seed(name, seed).hex(), "seed": seed.hex()}
    yield {
        "private_key": known.private_key.hex(),
        "public_key": known.public_key.hex(),
        "pem": pem(f"CSIDH PRIVATE KEY {name}", known.private_key).decode(),
        "public_pem": pem(f"CSIDH PUBLIC KEY {field}", known.public_key).decode(),
    }
    for seed in range(8):
        source, stream = random.Random(seed), bytearray()

        def read(size, source=source, stream=stream, mask=0xFF if seed % 2 else 0x81):  # With few bits, words tie.
            stream.extend(byte & mask for byte in source.randbytes(size))
            return stream[-size:]

        yield {"private_key": suite.private_from_stream(read).hex(), "stream": stream.hex()}
    # One step away from keys that spend every bound, and from a random one.
    for exponents in *suite.extreme_keys().values(), suite.exponents(known.private_key):
        for index in (at for at, e in enumerate(exponents) if e or at % 7 == 0):
            for change in -1, 1:
                key = suite.pack([e + change * (at == index) for at, e in enumerate(exponents)])
                try:
                    suite.exponents(key)
                    yield {"private_key": key.hex()}
                except csidh_oracle.Refused as reason:
                    yield {"private_key": key.hex(), "reason": str(reason)}


def key_files(name):
    """Keys in each form, under right and wrong labels, as people save them, and with random damage."""
    known, field, source = vectors(name).exchanges[0], csidh_oracle.TABLES["suites"][name]["field"], random.Random(name)
    ours, theirs = (
        [name, "ctidh-512", "ctidh-9", "", field, "p1024"],
        ["CTIDH1024", "CTIDH-1024-X448", "X25519-CTIDH511"],
    )
    labels = [f"CSIDH {{}} KEY {each}" for each in ours] + [f"{each} {{}} KEY" for each in (*theirs, "EC")]
    files = [b"", bytes(65537)]
    for kind, key in ("PRIVATE", known.private_key), ("PUBLIC", known.public_key):
        files += [pem(label.format(kind), key) for label in labels]
        files += [
            key,
            key.hex().encode(),
            key.hex(":").upper().encode(),
            ", ".join(map("{:#04x}".format, key)).encode(),
        ]
        files += [base64.b64encode(key), base64.urlsafe_b64encode(key).rstrip(b"=")]
    files += [files[2] + each for each in files]
    for file in files:
        yield from (file, file.replace(b"\n", b"\r\n> "), file.replace(b"\n", b"\\n"), file.lower())
        yield ("Our key:\n" + file.decode("latin-1")).encode("utf-16")
        for _ in range(10):
            at = source.randrange(len(file) + 1)
            yield file[:at] + source.choice([b"", b"-", b"x", b"=", b"!"]) + file[at + source.choice([0, 1, 4, 999]) :]


def file_cases(name):
    def reading(load, file):
        try:
            return bytes(load(file)).hex()
        except csidhd.CsidhError as error:
            return str(error)

    exchanger = csidhd.Exchanger(name)
    for file in key_files(name):
        as_private, as_public = reading(exchanger.load_private_key, file), reading(exchanger.load_public_key, file)
        yield {"file": file.hex(), "as_private": as_private, "as_public": as_public}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    cases = {name: list(key_cases(name)) for name in EVERY_SUITE}
    for name in "csidh-512-ref", "ctidh-1024":
        cases[name] += file_cases(name)
    path = tmp_path_factory.mktemp("cases") / "keys.json"
    path.write_text(json.dumps(cases))
    return path


@pytest.mark.parametrize(("flags", "cgo"), [(["-race"], "1"), ([], "0")], ids=["race detector", "without cgo"])
def test_its_own_interface(flags, cgo, holder, keys):
    variables = {"CGO_ENABLED": cgo, "TEST_DAEMON": holder.address, "TEST_KEYS": str(keys)}
    variables |= {
        "TEST_AGREED": agreed_secret(EXCHANGE).hex(),
        "TEST_OPPOSITE": opposite(SUITE, EXCHANGE.public_key).hex(),
    }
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


def test_the_replacement_has_every_name_of_highctidh():
    def names(package):
        manual = go("doc", "-all", package, cwd=TESTS)
        return set(re.findall(r"(?m)^(?:func |type |\t)([A-Z]\w+)(?:\(| +(?:=|int|error|struct))", manual))

    theirs = names(f"{HIGHCTIDH}ctidh512")
    assert len(theirs) > 15
    assert theirs <= names("csidhd/highctidh/ctidh512")


def test_what_is_generated_is_current(tmp_path):
    copied = shutil.copytree(ROOT / "sdk", tmp_path / "sdk")
    run(copied / "generate.sh", env=with_library() | {"CSIDH_BUILD": str(PLAIN_BUILD)})
    sources = [path for path in copied.rglob("*") if path.suffix in (".go", ".py")]
    assert [path for path in sources if not filecmp.cmp(path, ROOT / path.relative_to(tmp_path), shallow=False)] == []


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


def test_without_cgo_keys_are_drawn_checked_and_stored_in_constant_time(tmp_path):
    if not shutil.which("valgrind"):
        pytest.skip("needs valgrind")
    replace = {str(MODULE / "internal/keyspace/declassify.go"): str(TESTS / "constant_time/testdata/declassify.go")}
    (overlay := tmp_path / "overlay.json").write_text(json.dumps({"Replace": replace}))
    flags = ["-buildvcs=false", "-tags=csidhd_nocgo", "-ldflags=-w", f"-overlay={overlay}"]
    go("build", *flags, "-o", tmp_path / "check", "./constant_time", cwd=TESTS)

    def leaks(*arguments):
        # valgrind cannot follow Go's runtime between its stacks, so what it says of the runtime's own code is noise.
        options = ["--error-limit=no", "--num-callers=1", "--default-suppressions=no"]
        command = ["valgrind", *options, tmp_path / "check", *arguments]
        done = subprocess.run(
            command, env={"GOGC": "off", "GODEBUG": "asyncpreemptoff=1"}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-2000:]
        places = set(re.findall(r"uninitialised value.*\n.* at 0x\w+: (\S+)", done.stderr))
        return {place for place in places if not re.match(r"(internal/)?runtime[./]", place)}

    assert leaks("leak") == {"main.branchOn", "main.lookUp"}
    assert leaks(*EVERY_SUITE) == set()


def test_the_example(tmp_path):
    go("build", "-buildvcs=false", "-o", tmp_path / "example", cwd=ROOT / "examples/go")
    check_example(tmp_path / "example", env=with_library())


def test_a_static_program_on_a_copy_under_another_path_exits_with_its_own_status_amid_calls(
    installed, holder, tmp_path
):
    copy_as, path = installed / "share/gocode/src/csidhd/copy-as", "example.org/you/post-quantum"
    assert subprocess.run([copy_as, "no-host/csidhd", tmp_path / "copy"], capture_output=True).returncode == 2
    run(copy_as, path, tmp_path / "copy")
    assert subprocess.run([copy_as, path, tmp_path / "copy"], capture_output=True).returncode == 1
    assert (tmp_path / "copy/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert not [
        each for each in (tmp_path / "copy").rglob("*.*") if re.search(r'"csidhd["/]|csidhd v0', each.read_text())
    ]

    (project := tmp_path / "project").mkdir()
    (project / "main.go").write_text((TESTS / "exit/main.go").read_text().replace('"csidhd"', f'"{path}"'))
    (project / "go.mod").write_text(f"module project\nreplace {path} => ../copy\n")
    go("mod", "tidy", cwd=project)
    go("build", "-buildvcs=false", "-ldflags", "-extldflags -static", cwd=project)
    assert "NEEDED" not in run("objdump", "-p", project / "project")
    for _ in range(10):
        done = subprocess.run([project / "project", holder.address], capture_output=True)
        assert (done.returncode, done.stderr) == (7, b"")


def test_our_scheme_takes_the_keys_of_hpqcs_own():
    need_go_for(TESTS / "hpqc")
    go("test", "-count=1", "./mixed", cwd=TESTS / "hpqc")

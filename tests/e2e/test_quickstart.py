"""scripts/quickstart shows the whole product, and leaves nothing behind."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.environment import PLAIN_BUILD, ROOT
from support.proxies import PREFERRED


def test_quickstart():
    before = set(Path("/tmp").glob("csidh-quickstart.*"))
    environment = {**os.environ, "CSIDH_BUILD": str(PLAIN_BUILD)}
    with subprocess.Popen(
        [ROOT / "scripts/quickstart"], env=environment, stdout=subprocess.PIPE, text=True, process_group=0
    ) as script:
        output = script.communicate()[0]
    assert script.returncode == 0, output

    first, second = re.findall(r"reaches +([0-9a-f]{48})", output)
    assert first == second
    completed, batched, single = map(
        int, re.findall(r"(\d+) exchanges, at \d+ a second.\n(\d+) jobs ran batched, and (\d+) singly", output)[0]
    )
    assert 0 < completed <= batched + single
    assert "Hello through HAProxy and csidhd." in output
    assert f"negotiated {PREFERRED}" in output
    assert re.search(r"edge's daemon: [1-9].*by the origin's: [1-9]", output)

    assert set(Path("/tmp").glob("csidh-quickstart.*")) <= before
    with pytest.raises(ProcessLookupError):
        os.killpg(script.pid, 0)

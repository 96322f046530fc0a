"""csidh-bench's report. Its times are not judged here."""

import json

import pytest
from support.command_line import output_of


def report(*flags):
    return json.loads(output_of("csidh-bench", "--suite", "ctidh-511", "--seconds", "0.01", "--json", *flags))


def test_ifma_instructions_are_counted_and_set_against_the_issue_rate():
    counted = report("--only", "counts")
    if counted["backend"] != "ifma":
        pytest.skip("this processor has no AVX-512 IFMA")
    operations = counted["suites"][0]["batched"]["operations"]
    # Eight lanes share the 400 instructions of a multiplication. A squaring takes fewer, and a straggler more.
    assert 40 < operations["ifma"]["instructions"] / operations["total"] < 60
    assert operations["ifma"]["share"] > 0


def test_other_backends_have_no_ifma_figures():
    operations = report("--only", "counts", "--backend", "portable")["suites"][0]["single"]["operations"]
    assert operations["total"] > 100_000
    assert "ifma" not in operations


@pytest.mark.parametrize("jobs", [2, 3])
def test_a_batch_may_have_fewer_jobs(jobs):
    timed = report("--only", "derive", "--jobs", str(jobs))
    if timed["backend"] == "portable":
        pytest.skip("this processor has no batched path")
    assert timed["suites"][0]["batched"]["ms_per_derive"] > 0

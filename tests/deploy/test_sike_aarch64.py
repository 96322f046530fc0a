"""sike-bench and its mixed multiplier on AArch64, under qemu."""

import runpy

import aarch64
import pytest
from roots import output
from support.environment import ROOT
from support.sike import SIZES, agrees_with_the_oracle, answers, official_answers

pytestmark = pytest.mark.skipif(not (ROOT / "research/sike").exists(), reason="this tree has no research/sike")

FORMS = [("neon", "batched"), ("neon", "single"), ("portable", "single")]
CASES = [(size, *form) for size in SIZES for form in FORMS] + [("p503", "mixed", "single"), ("p751", "mixed", "single")]
each_case = pytest.mark.parametrize(("size", "backend", "path"), CASES)


@pytest.fixture(scope="module")
def build():
    return aarch64.build("sike-bench", "sike_karatsuba_tests")


def test_the_multipliers_agree_with_bignum(build):
    assert "All tests passed" in output(*aarch64.QEMU, build / "tests/bin/sike_karatsuba_tests")


@each_case
def test_the_oracle_agrees(build, size, backend, path):
    agrees_with_the_oracle([*aarch64.QEMU, build / "bin/sike-bench", "--backend", backend, "--path", path], size)


@each_case
def test_the_official_answers(build, size, backend, path):
    known = official_answers(size)[: 8 if path == "batched" else 2]
    bench = [*aarch64.QEMU, build / "bin/sike-bench", "--backend", backend, "--path", path]
    assert answers(bench, size, "--decapsulate", [(k["sk"], k["ct"]) for k in known]) == [(k["ss"],) for k in known]


def test_only_the_mixed_multipliers_multiply_on_vectors():
    """A half of n words has 2n rows of n vectors, and each of its products on the integer unit n² pairs of words."""
    multipliers = runpy.run_path(str(ROOT / "research/sike/estimate.py"))["multipliers"]()
    for size, half in {"p503": 4, "p751": 6, "p964": 8}.items():
        for units, expected in {"mixed": (2 * half**2, 2 * half**2), "a64": (0, 3 * half**2)}.items():
            names = [line.split()[0] for line in multipliers[size, units]]
            assert (names.count("umlal") + names.count("umull"), names.count("umulh")) == expected

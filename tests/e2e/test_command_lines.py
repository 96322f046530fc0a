"""What the programs' command lines share: help, the version, and numbers that keep to their ranges."""

import pytest
from support.command_line import output_of, run_tool


@pytest.mark.parametrize("name", ["csidhd", "csidhctl", "csidh-load", "csidh-bench"])
def test_help_and_version(name):
    assert b"--version" in output_of(name, "--help")
    assert output_of(name, "--version").startswith(f"{name} 0.".encode())


@pytest.mark.parametrize(
    ("command", "least", "most"),
    [
        ("csidh-load --duration {}", 0.01, 1_000_000),
        ("csidh-load --rate {}", 0.001, 1_000_000),
        ("csidh-load --target-rate {}", 0.001, 1_000_000_000),
        ("csidh-load --p99-ms {}", 0.001, 3_600_000),
        ("csidh-load --timeout-ms {}", 1, 3_600_000),
        ("csidh-load --concurrency {}", 1, 65_536),
        ("csidh-load --connections {}", 1, 4096),
        ("csidhctl status --timeout-ms {}", 1, 3_600_000),
        ("csidh-bench --seconds {} --backend portable --path batched", 0.001, 86_400),
    ],
)
def test_a_number_may_reach_both_ends_of_its_range_and_pass_neither(command, least, most):
    """With a good number, a command that would take long fails for something else."""

    def is_out_of_range(number):
        done = run_tool(*command.format(number).split())
        return done.returncode == 2 and b"number from" in done.stderr

    step = 1 if isinstance(least, int) else 0.0001
    assert [is_out_of_range(n) for n in (least - step, least, most, most + step)] == [True, False, False, True]

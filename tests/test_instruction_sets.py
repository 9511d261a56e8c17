"""Runs the numerical tests again on each instruction set below the one in use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from votefield import _core

SETS = ["baseline", "avx2", "avx512"]
NUMERICAL = [
    "test_accuracy.py",
    "test_known_answers.py",
    "test_bandwidth.py",
    "test_flat_shift.py",
    "test_mean_shift.py",
    "test_stored.py",
    "test_smooth.py",
    "test_segment.py",
    "test_match.py",
    "test_motion.py",
    "test_tensor_vote.py",
    "test_tensor_vote_image.py",
    "test_support_blobs.py",
    "test_select_blobs.py",
]


def run_python(instruction_set, *arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"VOTEFIELD_ISA": instruction_set},
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("name", SETS[: SETS.index(_core.instruction_set())])
def test_lower_instruction_set(name):
    active = run_python(name, "-c", "from votefield import _core; print(_core.instruction_set())")
    assert active.stdout.strip() == name
    result = run_python(name, "-m", "pytest", "-qx", *(f"tests/{file}" for file in NUMERICAL))
    assert result.returncode == 0, result.stdout[-4000:]


def test_a_misspelt_set_fails_the_import():
    assert "VOTEFIELD_ISA must be" in run_python("sse9", "-c", "import votefield").stderr

"""What all verbs of the command share: options, errors, outputs and start-up."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.command import refused, run
from votefield._cli import files, point_verbs

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "votefield"]


@pytest.fixture(autouse=True)
def table(in_empty_folder):
    Path("in.csv").write_text("x,y\n0,0.5\n1,0\n0.5,1\n20,20\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required: VERB"),
        ("cluster in.csv", "required: -o"),
        ("cluster -o out.csv", "give 1 input file, not 0"),
        ("cluster in.csv in.csv -o out.csv", "give 1 input file, not 2"),
        ("cluster gone.csv -o out.csv", "gone.csv: No such file"),
        ("cluster . -o out.csv", ". is not a file"),
        ("cluster in.csv -o out.xlsx", "must end in one of .csv"),
        ("cluster in.csv -o gone/out.csv", "cannot write in the folder gone"),
        ("cluster in.csv -o out.csv --plot out.gif", "--plot must end in"),
        ("cluster in.csv -o out.csv --modes ./out.csv", "also given as --output"),
        ("cluster in.csv -o out.csv --bandwidth -1", "bandwidth"),
        ("cluster in.csv -o out.csv --bandwidth 1,5", "write 1.5 for one number, or 1 5 for two"),
        ("cluster in.csv -o out.csv --bandwidth 1 --n-clusters 9", "--n-clusters"),
        ("cluster in.csv -o out.csv --threads 0", "not a whole number from 1"),
        ("cluster in.csv -o out.csv --encoding klingon", "unknown encoding"),
        ("cluster in.csv -o out.csv --columns x z", "no column 'z'. It has x, y"),
        ("cluster in.csv -o out.csv --columns x X", "each column once"),
        ("density in.csv -o out.npz --log", "do not go with a grid"),
        ("density in.csv -o out.npz --bounds 0 1 2", "a low and a high end"),
        ("segment in.csv -o out.png", "an image must end in"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(line, cause):
    assert cause in refused(line)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_never_replaced(link):
    link("in.csv", "alias.csv")
    Path("at.csv").write_text("x,y\n0,0\n")
    for options in ("-o in.csv", "-o alias.csv", "-o out.csv --modes alias.csv"):
        assert "is an input" in refused(f"cluster in.csv {options}")
    assert "is an input" in refused("density in.csv --queries at.csv -o at.csv")


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_no_output_appears_unless_all_do(monkeypatch, failure):
    Path("out.csv").write_text("yesterday's result")
    write = point_verbs.write_table

    def write_only_the_first(table, path, keep):
        write(table, path, keep)
        if "size" in table.names:
            raise failure
        return []

    monkeypatch.setattr(point_verbs, "write_table", write_only_the_first)
    message = refused("cluster in.csv -o out.csv --modes modes.csv --bandwidth 2")
    assert "No space left" in message or "interrupted" in message


def test_termination_leaves_nothing_behind():
    np.save("big.npy", np.random.default_rng(0).normal(size=(100_000, 12)))
    line = ["cluster", "big.npy", "-o", "out.npy", "--bandwidth", "1", "--threads", "1"]
    with subprocess.Popen([*COMMAND, *line]) as process:
        while process.poll() is None and not list(Path().glob(".votefield-*")):
            time.sleep(0.01)
        time.sleep(0.05)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert sorted(os.listdir()) == ["big.npy", "in.csv"]


def test_a_replaced_output_keeps_its_permissions_and_links():
    Path("private.csv").touch(0o600)
    os.symlink("private.csv", "out.csv")
    run("cluster in.csv -o out.csv --bandwidth 2")
    assert Path("private.csv").read_text().startswith("x,y,cluster")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600


def test_a_write_protected_output_is_not_replaced(monkeypatch):
    Path("out.csv").touch(0o444)
    # The superuser may write anything, so answer as for the file's owner.
    monkeypatch.setattr(os, "access", lambda path, _: bool(os.stat(path).st_mode & 0o200))
    assert "write-protected" in refused("cluster in.csv -o out.csv --bandwidth 2")


def test_options_may_come_before_the_input():
    summary = run("cluster --bandwidth 2 3 in.csv --columns y,x -o OUT.CSV")
    assert summary == "OUT.CSV: 2 clusters in 4 rows; used y, x; bandwidth 2, 3\n"


def test_files_past_the_limits_are_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_VALUES", 9)
    assert "the limit is 9" in refused("cluster in.csv -o out.csv")
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    assert "26 bytes; the limit is 10" in refused("cluster in.csv -o out.csv")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install "votefield[cli]"' in refused("cluster in.csv -o out.csv --plot out.png")


def test_a_terminal_gets_a_progress_bar():
    pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    line = ["cluster", "in.csv", "-o", "out.csv", "--bandwidth", "2"]
    done = subprocess.run([*COMMAND, *line], stderr=theirs, stdout=subprocess.PIPE, check=True)
    os.close(theirs)
    assert b"100%" in os.read(ours, 10_000)
    os.close(ours)
    assert done.stdout.startswith(b"out.csv: 2 clusters")


def test_import_and_help_load_only_numpy():
    script = """
import sys, numpy
before = set(sys.modules)
import votefield._cli
try:
    votefield._cli.main(["--help"])
finally:
    print(*set(sys.modules) - before, file=sys.stderr)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    loaded = set(done.stderr.split())
    assert {name.split(".")[0] for name in loaded} - sys.stdlib_module_names <= {
        "votefield",
        "numpy",
    }
    assert "numpy.random" not in loaded
    assert all(verb in done.stdout for verb in ("density", "cluster", "segment", "motion", "blobs"))


def test_the_extra_all_has_every_extra_for_users():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    named = set(re.fullmatch(r"votefield\[(.*)\]", *extras["all"])[1].split(","))
    assert named >= set(extras) - {"all", "bench", "demo", "docs", "lint", "test"}


def test_the_commands_in_the_docs_run():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.normal(size=(60, 2)) + 9 * (np.arange(60) % 3)[:, None], rng.random(60)]
    for name in ("stars.csv", "sites.csv"):
        np.savetxt(name, rows, delimiter=",", header="x,y,mass", comments="")
    photo = np.kron(rng.integers(0, 256, (6, 8, 3), np.uint8), np.ones((8, 8, 1), np.uint8))
    for name, shift in (("photo.jpg", 0), ("first.png", 0), ("second.png", 2)):
        Image.fromarray(np.roll(photo, shift, 1)).save(name)
    tifffile.imwrite("cells.tif", photo[..., 0])
    lines = re.findall(
        r"^votefield (.*)", (ROOT / "docs/command-line.md").read_text(), re.MULTILINE
    )
    assert len(lines) > 5
    for line in lines:
        run(shlex.split(line, comments=True))

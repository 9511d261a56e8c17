"""Running the `votefield` command in a folder of its own."""

import contextlib
import io
import os
from pathlib import Path

from votefield._cli import main


def _call(line):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main(line.split() if isinstance(line, str) else line)
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue(), err.getvalue()


def run(line):
    """Return the summary of a command that must succeed."""
    status, out, err = _call(line)
    assert (status, err) == (0, ""), err
    assert out.count("\n") == 1
    return out


def _files():
    return {path: path.is_file() and path.read_bytes() for path in map(Path, os.listdir())}


def refused(line):
    """Return the one line of a command that must fail and leave every file as it was."""
    before = _files()
    status, out, err = _call(line)
    assert status != 0
    assert out == ""
    assert err.startswith("votefield: ")
    assert err.count("\n") == 1
    assert _files() == before
    return err

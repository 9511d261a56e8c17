"""The formats that files may have, and outputs that appear whole or not at all."""

import os
import shutil
import stat
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .wording import listed, option

TEXT_TABLES = (".csv", ".tsv", ".txt")
TABLES = (*TEXT_TABLES, ".parquet", ".npy")
TIFFS = (".tif", ".tiff")
JPEGS = (".jpg", ".jpeg")
IMAGES = (".png", *JPEGS, *TIFFS, ".npy")
LABEL_IMAGES = (".png", *TIFFS, ".npy")
PLOTS = (".png", *JPEGS, ".pdf", ".svg")

MAX_BYTES = 16 * 10**9
MAX_VALUES = 2 * 10**9


def suffix_of(path: Path, allowed: Sequence[str], role: str) -> str:
    """Return the file's ending in lower case, if it is allowed."""
    if path.suffix.lower() not in allowed:
        raise ValueError(f"{path}: the name of {role} must end in one of {listed(allowed)}.")
    return path.suffix.lower()


def check_input(path: Path) -> None:
    """Refuse what is missing, empty, too large or no plain file."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is not a file.")
    if status.st_size == 0:
        raise ValueError(f"{path} is empty.")
    if status.st_size > MAX_BYTES:
        raise ValueError(f"{path} has {status.st_size:,} bytes; the limit is {MAX_BYTES:,}.")


def check_values(values: int) -> None:
    """Refuse a file whose header promises too many values, before they are unpacked."""
    if values > MAX_VALUES:
        raise ValueError(f"it holds {values:,} values; the limit is {MAX_VALUES:,}.")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file in whatever a library raises about it."""
    try:
        yield
    except (MemoryError, ImportError, PermissionError):
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {kind}: {error}") from error


def read_npy(path: Path) -> NDArray[Any]:
    """Map the array, which checks its header against the file's size and never unpickles."""
    with reading(path, "a NumPy array"):
        array = np.lib.format.open_memmap(path, mode="r")
        check_values(array.size)
    return np.asarray(array, array.dtype.newbyteorder("="))


def _same(one: Path, other: Path) -> bool:
    both_exist = one.exists() and other.exists()
    return one.samefile(other) if both_exist else one.resolve() == other.resolve()


class Outputs:
    """Drafts of the output files, which take their places only once all of them are written.

    Entering checks the files, so that a wrong name costs no time. Each draft has its file's ending
    in lower case, and is found by its option's name: ``outputs["plot"]``.
    """

    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._drafts: dict[str, Path] = {}
        self._folders = ExitStack()

    def __enter__(self) -> Self:
        given = vars(self._options)
        inputs = [*given["inputs"], *filter(None, map(given.get, ("queries", "valid")))]
        for path in inputs:
            check_input(path)
        taken = dict.fromkeys(inputs, "an input, which is never replaced")
        with ExitStack() as folders:
            for name, allowed in given["formats"].items():
                if (path := given[name]) is None:
                    continue
                for other, role in taken.items():
                    if _same(path, other):
                        raise ValueError(f"{path} is {role}. Give {option(name)} another name.")
                taken[path] = f"also given as {option(name)}"
                suffix = suffix_of(path, allowed, option(name))
                self._drafts[name] = Path(folders.enter_context(_beside(path)), "draft" + suffix)
            self._folders = folders.pop_all()
        return self

    def __getitem__(self, name: str) -> Path:
        return self._drafts[name]

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._folders:
            for name, draft in () if failure else self._drafts.items():
                target = getattr(self._options, name).resolve()
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)


def _beside(path: Path) -> TemporaryDirectory[str]:
    """Make a hidden folder on the file's own volume, where renaming is atomic."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} exists and is not a file.")
    if path.exists() and not os.access(path, os.W_OK):  # renaming over it would not ask
        raise ValueError(f"{path} is write-protected.")
    try:
        return TemporaryDirectory(prefix=".votefield-", dir=path.resolve().parent)
    except OSError as error:
        raise ValueError(f"cannot write in the folder {path.parent}: {error.strerror}.") from error

"""Turning the words of a command line into the values that the library takes."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .files import IMAGES, TABLES


def whole(least: int) -> Callable[[str], int]:
    """Return a reader of whole numbers from `least` up."""

    def read(word: str) -> int:
        if not word.isdecimal() or not least <= int(word) < 2**31:
            raise argparse.ArgumentTypeError(f"{word!r} is not a whole number from {least} up")
        return int(word)

    return read


def or_none(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Return a reader that also takes "none"."""

    def value(word: str) -> Any:
        return None if word.lower() == "none" else read(word)

    return value


def separator(word: str) -> str:
    """Read one character, or the name of one that is hard to type."""
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(word.lower(), word)
    if len(character.encode()) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError(f'{word!r} is not one character, "tab" or "space"')
    return character


def _split(words: list[str], read: Callable[[str], Any]) -> list[Any]:
    return [read(part) for word in words for part in word.split(",")]


def numbers(words: list[str]) -> Any:
    """Read one number, or a list of several."""
    if len(words) == 1 and re.fullmatch(r"\d+,\d+", words[0]):
        one, two = words[0].replace(",", "."), words[0].replace(",", " ")
        raise ValueError(f"write {one} for one number, or {two} for two")
    found = _split(words, float)
    return found[0] if len(found) == 1 else found


def whole_numbers(words: list[str]) -> Any:
    """Read one whole number, or a list of several."""
    found = _split(words, int)
    return found[0] if len(found) == 1 else found


def bandwidth(words: list[str]) -> Any:
    """Read numbers, or the name of a rule."""
    return words[0].lower() if len(words) == 1 and words[0].isalpha() else numbers(words)


def pairs(words: list[str]) -> Any:
    """Read one (low, high), or a list of several."""
    ends = _split(words, or_none(float))
    if len(ends) % 2:
        raise ValueError("give a low and a high end for each axis")
    return ends if len(ends) == 2 else list(zip(ends[::2], ends[1::2], strict=True))


class Several(argparse.Action):
    """An option of one or more words, which `const` reads. Input files may follow them."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        words, files = list(values), list[Path]()
        while len(words) > 1 and words[-1].lower().endswith(TABLES + IMAGES):
            files.insert(0, Path(words.pop()))
        namespace.inputs = [*(namespace.inputs or []), *files]
        try:
            setattr(namespace, self.dest, self.const(words))
        except ValueError as error:
            raise argparse.ArgumentError(self, str(error)) from error

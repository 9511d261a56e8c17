"""Pieces of the summary and of error messages."""

import re
from collections.abc import Iterable
from typing import TextIO


def count(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" + "s" * (number != 1)


def listed(items: Iterable[object], most: int = 12) -> str:
    """Join the items by commas, and count those past the first `most`."""
    texts = [f"{item:.4g}" if isinstance(item, float) else str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" * (len(texts) > most))


def quoted(text: str) -> str:
    """Quote the start of a user's text."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def size(shape: Iterable[int]) -> str:
    """Return "480x640"."""
    return "x".join(map(str, shape))


def option(keyword: str) -> str:
    """Return the option that stands for a Python keyword."""
    return "--" + keyword.replace("_", "-")


def with_option_names(message: str) -> str:
    """Respell the keywords in a message of the library, but not inside a name or a path."""
    names = "channel_axis|n_clusters|n_regions|min_size|max_iterations|value_range|[a-z]+_bandwidth"
    keyword = rf"(?<![\w'/\\.-])({names})(?![\w'/\\]|\.\w)"
    message = re.sub(keyword, lambda found: option(found[1]), message)
    return re.sub(r"\bcolor (?=\(|is )", "--color ", message)


def one_line(text: str, stream: TextIO) -> str:
    """Return the text without line breaks or control codes, in letters that the stream has."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text).strip()
    encoding = stream.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)

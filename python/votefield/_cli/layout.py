"""Finding the separator and the header of a text table, from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from .numbers import MISSING, NUMBER_LIKE
from .wording import quoted

MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 300
_SAMPLE_LETTERS = 2_000_000
_is_number = re.compile(NUMBER_LIKE).match


@dataclass(frozen=True)
class Record:
    """A row's cells, the line that it starts on, and where it lies in the text."""

    cells: list[str]
    line: int
    start: int
    end: int
    last_line: int

    @property
    def filled(self) -> set[int]:
        """The columns whose cells are not blank."""
        return {column for column, cell in enumerate(self.cells) if cell.strip()}


@dataclass(frozen=True)
class Layout:
    """How a table lies in its text. The data begin at `start`, which is on line `line`."""

    text: str
    separator: str
    names: list[str] | None
    width: int
    start: int
    line: int
    skipped: int


def records(text: str, separator: str, start: int = 0, line: int = 1) -> Iterator[Record]:
    """Yield the rows from `start` on, which is on line `line`."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for found in re.compile(r"[^\n]+\n?|\n").finditer(text, end):
            end = found.end()
            yield found[0]

    csv.field_size_limit(2**31 - 1)  # a map's outlines are cells of megabytes
    reader, first = csv.reader(lines(), delimiter=separator), line
    try:
        for cells in reader:
            yield Record(cells, line, start, end, first + reader.line_num - 1)
            start, line = end, first + reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {line} has a stray line end.") from error


def _sample(text: str, separator: str, start: int, line: int) -> list[Record]:
    rows: list[Record] = []
    for row in islice((r for r in records(text, separator, start, line) if r.filled), _SAMPLE_ROWS):
        if len(row.cells) > MAX_COLUMNS:
            raise ValueError(f"line {row.line} has over {MAX_COLUMNS:,} columns, the limit.")
        rows.append(row)
        if row.end > start + _SAMPLE_LETTERS and len(rows) > 5:
            break
    return rows


def _usual_width(rows: list[Record]) -> tuple[int, int]:
    """Return the commonest number of cells, the larger at a tie, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _find_separator(text: str, start: int, line: int) -> str:
    """Choose the one that splits the most rows alike. A comma may be decimal, so it loses ties."""
    scores, failure = {}, None
    for separator in "\t;|,":
        try:
            rows = _sample(text, separator, start, line)
        except ValueError as error:  # a wrong separator can make one huge cell of a wide row
            failure = error
            continue
        width, alike = _usual_width(rows)
        if width > 1:
            scores[separator] = alike / len(rows)
    if scores:
        return max(scores, key=scores.__getitem__)
    if failure:
        raise failure
    rows = _sample(text, " ", start, line)
    spaced = [row for row in rows if sum(bool(_is_number(cell)) for cell in row.cells) > 1]
    return " " if 2 * len(spaced) > len(rows) else ","


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not _is_number(cell)


def _numbers_in(row: Record) -> set[int]:
    return {column for column, cell in enumerate(row.cells) if _is_number(cell)}


def _mostly(sets: list[set[int]]) -> set[int]:
    counts = Counter(column for columns in sets for column in columns)
    return {column for column, number in counts.items() if 2 * number >= len(sets)}


def _undecided(row: Record) -> ValueError:
    return ValueError(
        f"cannot tell whether line {row.line} ({quoted(' | '.join(row.cells))}) names the "
        f"columns. Give the line that does, as in --header {row.line}, or --header 0 if none does."
    )


def _numbers_are_names(row: Record, below: list[Record]) -> bool:
    """Judge a first row that has no word above a column of numbers."""
    words = [(column, cell) for column, cell in enumerate(row.cells) if _is_word(cell)]
    for column, word in words:
        if not any(other.cells[column : column + 1] == [word] for other in below):
            raise _undecided(row)
    cells = [row.cells[column].strip() for column in sorted(_numbers_in(row))]
    if words or not all(cell.isdecimal() for cell in cells):
        return False
    # pandas numbers columns that have no names, and leaves the cell above its index blank.
    counts_up = cells == [str(number) for number in range(len(cells))]
    if counts_up and not row.cells[0]:
        return True
    if any(all(other.cells[c].strip().isdecimal() for c in other.filled) for other in below):
        return False
    if below and len(cells) > 1 and list(map(int, cells)) == sorted(set(map(int, cells))):
        if counts_up:
            return True
        raise _undecided(row)
    return False


def _find_header(rows: list[Record]) -> Record | None:
    """Return the first row that names every column, or a later one that is set apart or fits."""
    body = rows[len(rows) // 2 :]
    numeric = _mostly([_numbers_in(row) for row in body])
    if not numeric:
        return rows[0] if len(rows) == 1 else max(rows[:20], key=lambda row: len(row.filled))
    filled = _mostly([row.filled for row in body])
    needed = filled - {0} or filled  # the first column may be an index
    header, partial, width = None, None, _usual_width(body)[0]
    for index, row in enumerate(rows):
        numbers = _numbers_in(row) & numeric
        if numbers == numeric and (header or partial):
            break
        if not needed <= row.filled:
            if numeric <= row.filled and all(_is_word(row.cells[column]) for column in numeric):
                partial = row  # it serves if no row names the columns of text too
            continue
        if not any(_is_word(row.cells[column]) for column in numeric & row.filled):
            if numbers:
                named = header or partial
                return named or (row if _numbers_are_names(row, rows[index + 1 :]) else None)
        elif header is None:
            if not all(row.cells[column].strip().isdecimal() for column in numbers):
                raise _undecided(row)
            header = row
        elif numbers:
            break
        else:
            set_apart = row.line > rows[index - 1].last_line + 1
            alike = len(row.cells) == len(header.cells) > 2 and not _numbers_in(header)
            if set_apart and alike and header is rows[index - 1]:
                raise _undecided(header)  # the later row may be units, or data
            if set_apart or len(row.cells) == width != len(header.cells):
                header = row
    return header or partial


def find_layout(text: str, separator: str | None, header_line: int | None) -> Layout:
    """Find what was not given. Lines above the header are a title, and are skipped."""
    start, line = 0, 1
    if declared := re.match(r'"?sep=(.)"?\r?\n', text):
        separator, start, line = separator or declared[1], declared.end(), 2
    while header_line and line < header_line and start < len(text):
        start, line = text.find("\n", start) + 1 or len(text), line + 1
    separator = separator or _find_separator(text, start, line)
    if separator == " " and '"' not in text:  # columns may be lined up
        text = text[:start] + re.sub(r"(?m)^ | (?=\r?$)", "", re.sub("  +", " ", text[start:]))
    rows = _sample(text, separator, start, line)
    if not rows:
        raise ValueError(f"there are no rows from line {header_line or 1} on.")
    header = rows[0] if header_line else None if header_line == 0 else _find_header(rows)
    if header is not None and separator == " " and header.cells[0] == "#":
        # NumPy writes "# x y" above two columns. Any other such line is a comment.
        surplus = len(header.cells) - _usual_width([r for r in rows if r.cells[0] != "#"])[0]
        if surplus == 1:
            del header.cells[0]
        elif surplus and not header_line:
            header = None
    if header is not None:
        if header.end == len(text) and text.count('"', header.start) % 2:
            raise ValueError(f'line {header.line} has an unclosed quote (").')
        for row in rows[: rows.index(header)]:
            if len(_numbers_in(row)) > 1 and not any(map(_is_word, row.cells)):
                raise _undecided(header)
        above = header.line - 1
        width = len(header.cells)
        return Layout(text, separator, header.cells, width, header.end, header.last_line + 1, above)
    first = next((row for row in rows if not row.cells[0].startswith("#")), rows[0])
    width = _usual_width(rows)[0]
    if header_line == 0:
        first = next((row for row in rows if _numbers_in(row)), first)
    elif not _numbers_in(first):
        raise ValueError(
            f"line {first.line} ({quoted(separator.join(first.cells))}) does not name the columns "
            "below it. Give the --header line, or --header 0 if there is none, and --separator ';' "
            "if the commas are decimal."
        )
    return Layout(text, separator, None, width, first.start, first.line, first.line - 1)

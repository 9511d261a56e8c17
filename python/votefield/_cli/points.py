"""Choosing the columns of a table that are coordinates, and the rows that have them all."""

import re
import unicodedata
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import Floats
from .numbers import ZERO_PADDED, BadCell, TextColumn
from .tables import Table
from .wording import count, listed, quoted

# Whole numbers under such a name tell rows apart, and measure nothing.
_IDENTIFIER = re.compile(r"|#|id|.*[ _.-]id|index|unnamed: \d+|__index_level_\d+__|cluster")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|totale|totaal|合计|合計|итого")
_STATISTIC = re.compile(r"(mean|average|median|min(imum)?|max(imum)?|count|sd|std|stdev):?")
_FOOTER_ROWS = 8


@dataclass(frozen=True)
class Points:
    """The complete rows of a table's chosen columns. `used` marks them among all the rows."""

    table: Table
    names: list[str]
    values: Floats
    weights: Floats | None
    used: NDArray[np.bool_]
    notes: list[str]

    def with_column(self, name: str, values: NDArray[Any], fill: int | None) -> Table:
        """Return the table with one more column, which has `fill` in the rows left out."""
        spread = np.zeros(len(self.used), values.dtype)
        spread[self.used] = values
        column = pl.Series(spread).scatter(np.flatnonzero(~self.used), fill)
        table = self.table
        return replace(table, names=[*table.names, name], columns=[*table.columns, column])


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _matches(table: Table, word: str) -> list[int]:
    exact = [index for index, name in enumerate(table.names) if name == word]
    keys = [_key(name).removeprefix("# ") for name in table.names]  # as NumPy writes a header
    return exact or [index for index, key in enumerate(keys) if key == _key(word)]


def _find(table: Table, word: str) -> int:
    found = _matches(table, word)
    if len(found) > 1:
        places = listed(index + 1 for index in found)
        raise ValueError(f"{table.path} has {word!r} as columns {places}. Give one's position.")
    if found:
        return found[0]
    if word.isdecimal() and 1 <= int(word) <= len(table.names):
        return int(word) - 1
    raise ValueError(f"{table.path} has no column {word!r}. It has {listed(table.names)}.")


def _find_all(table: Table, words: list[str]) -> list[int]:
    parts = [p for word in words for p in ([word] if _matches(table, word) else word.split(","))]
    found = [_find(table, part) for part in parts if part]
    if not found or len(set(found)) < len(found):
        raise ValueError(f"--columns must name each column once, but is {listed(words)}.")
    return found


def check_new_name(table: Table, name: str) -> None:
    """Refuse to write a second column of this name, or to replace the user's."""
    if name in map(str.strip, table.names):
        raise ValueError(f"{table.path} has a column {name!r}. Give the new one another --name.")


def _text_of(table: Table, index: int) -> TextColumn | None:
    column = table.columns[index]
    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    return TextColumn(column.cast(pl.String)) if is_text else None


def _is_identifier(table: Table, index: int) -> bool:
    column, named = table.columns[index], bool(_IDENTIFIER.fullmatch(_key(table.names[index])))
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = column.cast(pl.String)
        if named:
            return not cells.str.contains(r"\d[.,]\d*[1-9]").any()
        # The first rows settle it for most columns, which saves reading them all.
        parts = (cells.head(100), cells)
        if any(part.str.contains(r"\d[.,]\d").any() for part in parts):
            return False
        one_length = cells.drop_nulls().str.len_bytes().n_unique() == 1
        return one_length and cells.str.contains(ZERO_PADDED).any()
    if named and column.dtype.is_float():  # pandas makes floats of whole numbers with gaps
        return (column.cast(pl.Float64).fill_nan(None) % 1 == 0).all()
    return named and column.dtype.is_integer()


class _Reader:
    """Reads a table's columns as numbers, each once."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self._table, self._decimal = table, decimal
        self._text = cache(partial(_text_of, table))

    def is_numeric(self, index: int) -> bool:
        column, text = self._table.columns[index], self._text(index)
        if text is not None:
            return text.is_numeric
        return column.dtype.is_numeric() and column.cast(pl.Float64).fill_nan(None).count() > 0

    @cached_property
    def _marks(self) -> list[str]:
        texts = filter(None, map(self._text, range(len(self._table.columns))))
        return list({text.decimal for text in texts if text.decimal})

    def _mark(self, text: TextColumn) -> str | None:
        """Go by the option, the column, the other columns, and last the separator."""
        if own := self._decimal or text.decimal:
            return own
        if len(self._marks) == 1:
            return self._marks[0]
        return "point" if text.suggests_point(self._table.dialect.separator) else None

    def values(self, index: int) -> Floats:
        table, column, text = self._table, self._table.columns[index], self._text(index)
        if text is None and not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            raise ValueError(f"{table.path}: {table.label(index)!r} holds {column.dtype}.")
        try:
            numbers = column.cast(pl.Float64) if text is None else text.values(self._mark(text))
            if (infinite := numbers.is_infinite()).any():
                raise BadCell(infinite.arg_true()[0], "is infinite")
        except BadCell as bad:
            raise ValueError(self._explain(index, bad)) from None
        if text is not None and table.lines is not None:
            table.numbers[index] = numbers
            if self._mark(text) == "comma":
                table.dialect = replace(table.dialect, decimal="comma")
        return numbers.to_numpy()

    def _explain(self, index: int, bad: BadCell) -> str:
        table = self._table
        cell = quoted(str(table.columns[index][bad.row]))
        cure = "Correct or empty the cell, or choose other --columns."
        if "thousands" in bad.cause:
            cure = "Give --decimal point or --decimal comma."
        elif bad.row == 0 and table.lines is not None and not re.search(r"\d", cell):
            cure += " A row of units must go; if the names are on this line, give it as --header."
        return f"{table.place(bad.row)}: {cell} in {table.label(index)!r} {bad.cause}. {cure}"


def _footer_rows(table: Table, values: Floats) -> int:
    """Count the last rows from a total on, below which only statistics and remarks may stand.

    A total is called so as no other row is, or is the last row and the sum of many others.
    """
    if table.lines is None or len(table) < 3:
        return 0
    for back in range(1, min(_FOOTER_ROWS, len(table) - 2) + 1):
        cells = [column[-back] or "" for column in table.columns]
        for column, cell in zip(table.columns, cells, strict=True):
            if _TOTAL.fullmatch(_key(cell)) and (column == cell).sum() == 1:
                return back
        is_statistic = any(_STATISTIC.fullmatch(_key(cell)) for cell in cells)
        if not (is_statistic or np.isnan(values[-back]).all()):
            break
    last = values[-1]
    sums = len(table) > 10 and np.allclose(last, np.nansum(values[:-1], axis=0), 1e-6, 0)
    return int(sums and last.any() and (np.count_nonzero(values, axis=0) > 10).all())


def choose_points(
    table: Table, options: Namespace, columns: list[str] | None, weights: str | None
) -> Points:
    """Read the named columns, or else the numeric ones, and the column of weights."""
    reader, notes = _Reader(table, options.decimal), []
    weighting = [] if weights is None else [_find(table, weights)]
    if columns:
        chosen = _find_all(table, columns)
    else:
        others = [index for index in range(len(table.names)) if index not in weighting]
        chosen = [i for i in others if not _is_identifier(table, i) and reader.is_numeric(i)]
        if not chosen:
            raise ValueError(
                f"{table.path} has no column of measurements among "
                f"{listed(map(quoted, table.names))}. If these are not its columns, give "
                "--separator, --header or --encoding."
            )
        if unused := sorted(set(others) - set(chosen)):
            notes.append(f"not used: {listed(map(table.label, unused))}")
    names = [table.label(index) for index in chosen]
    values = np.column_stack([reader.values(index) for index in chosen + weighting])
    missing = np.isnan(values)
    used = np.ones(len(table), bool)
    used[np.flatnonzero(missing) // values.shape[1]] = False
    if not used.any():
        emptiest = table.label((chosen + weighting)[missing.sum(axis=0).argmax()])
        raise ValueError(
            f"every row of {table.path} has a missing value, most often in {emptiest!r}. Choose "
            "other --columns."
        )
    if not used.all():
        notes.insert(0, f"{count(int((~used).sum()), 'row')} with a missing value")
    if footer := _footer_rows(table, values):
        used[-footer:] = False
        rows = "row as a total" if footer == 1 else f"{footer} rows, from a total on"
        notes.append(f"left out the last {rows}")
    if weighting and (negative := np.flatnonzero(used & (values[:, -1] < 0))).size:
        raise ValueError(f"{table.place(int(negative[0]))}: the weight is negative.")
    values = values if used.all() else values[used]
    by_row = values[:, -1] if weighting else None
    return Points(table, names, values[:, : len(chosen)], by_row, used, notes + table.notes)

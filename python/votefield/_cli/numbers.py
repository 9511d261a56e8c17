"""Reading columns of text as numbers, in the ways that people and spreadsheets write them."""

from dataclasses import dataclass

import polars as pl

MISSING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nil"}
    | {"none", "null", "\\n", "#n/a", "#nv", "#div/0!", "#num!", "#value!", "#ref!", "#name?"}
)

# What a person would call a number, whether or not it can be read: 1.5, 1 200,5, $3, (4), 5 %.
NUMBER_LIKE = (
    r"^\s*[-+\u2212(]?[$€£¥]?\s?[-+\u2212]?"
    r"(?:\d{1,3}(?:[,.'\u2019\s]\d{3})+(?:[.,]\d*)?|\d+(?:[.,]\d*)?|[.,]\d+)"
    r"(?:[eEdD][-+]?\d+)?\s?[%$€£¥°]?[-)]?\s*$"
)
# 007 and 02134 are codes, whose zeros count.
ZERO_PADDED = r"^\s*0\d+\s*$"
# 3 kg, 2.5mm and <0.1, but not labels such as 3B or 1st.
_QUALIFIED = r"^-?\d+(?:[.,]\d+\s?|\s)[\pL°][\pL/²³]{0,4}$|^[<>~≤≥]\s?-?\d+(?:[.,]\d+)?$"

# 1.234 and 1,234 are each a thousand times more in one convention than in the other.
_EITHER_WAY = r"^[-+]?(?:[1-9]\d{0,2}[.,]\d{3}|\d+)$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}(?:[%s'\u2019\s]\d{3})+(?:[%s]\d*)?$"


@dataclass
class BadCell(Exception):
    """A cell that keeps a column from being read, and the rest of the sentence that says why."""

    row: int
    cause: str


def _first(flags: pl.Series) -> int:
    return int(flags.arg_true()[0])


def _read(cells: pl.Series, decimal: str) -> pl.Series:
    """Return the values in one convention, and null where a cell does not follow it."""
    mark, thousands = (",", ".") if decimal == "comma" else (".", ",")
    grouped = cells.str.contains(_GROUPED % (thousands, mark)).fill_null(False)
    if grouped.any():
        cells = cells.str.replace_all(rf"[{thousands}'\u2019\s]", "").zip_with(grouped, cells)
    if decimal == "comma":
        cells = cells.str.replace_many([",", "."], [".", "!"])
    return cells.cast(pl.Float64, strict=False)


class TextColumn:
    """A column of text cells, which may be numbers.

    Attributes
    ----------
    is_numeric : bool
        Whether at least half of the cells that are not missing look like numbers.
    decimal : {"point", "comma", None}
        The decimal mark, if the column itself shows which it has.
    """

    def __init__(self, cells: pl.Series) -> None:
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() > cells.null_count():
            cells = cells.str.strip_chars().str.strip_chars("\"'")
            cells = cells.str.replace("\u2212", "-", literal=True)
            cells = cells.set(cells.str.to_lowercase().is_in(MISSING).fill_null(False), None)
            plain = cells.cast(pl.Float64, strict=False)
        self._cells = cells
        self._values = {"point": plain}
        self.decimal: str | None = None
        present = cells.count()
        self.is_numeric = present > 0
        if plain.count() == present:
            if not all(c.str.contains(_EITHER_WAY).all() for c in (cells.head(100), cells)):
                self.decimal = "point" if cells.str.contains(".", literal=True).any() else None
            return
        alike = cells.str.contains(f"{NUMBER_LIKE}|{_QUALIFIED}")
        self.is_numeric = 2 * alike.sum() >= present
        if self.is_numeric:
            self._values = {mark: _read(cells, mark) for mark in ("point", "comma")}
            point, comma = (values.count() for values in self._values.values())
            self.decimal = None if point == comma else "point" if point > comma else "comma"

    def suggests_point(self, separator: str) -> bool:
        """Whether 1.234 is best read with a decimal point, when no cell settles it.

        Where commas are decimal, files have semicolons. Other separators leave it open, but whole
        numbers among the cells then hint at thousands.
        """
        if separator == ";" or self._cells.str.contains(",", literal=True).any():
            return False
        return separator == "," or self._cells.str.contains(".", literal=True).all()

    def values(self, decimal: str | None) -> pl.Series:
        """Return the numbers, with null where one is missing. Refuse any other cell."""
        mark = decimal or "point"
        values = self._values[mark] if mark in self._values else _read(self._cells, mark)
        if values.count() < self._cells.count():
            row = _first(values.is_null() & self._cells.is_not_null())
            other = _read(self._cells[row : row + 1], "comma" if mark == "point" else "point")
            raise BadCell(row, "is not a number" + f" with a decimal {mark}" * other.count())
        if decimal is None and (marked := self._cells.str.contains("[.,]")).any():
            raise BadCell(_first(marked), "may have decimals or thousands")
        return values

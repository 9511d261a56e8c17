"""Reading a table with its cells as they are, and writing it back."""

import re
from argparse import Namespace
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .files import TABLES, TEXT_TABLES, check_values, read_npy, reading, suffix_of
from .layout import MAX_COLUMNS, Layout, find_layout, records
from .numbers import ZERO_PADDED
from .wording import count

# Text that a spreadsheet would work out or run: =A1, @SUM(A1), -2+3, +cmd|..., but not -5 or @ann.
_FORMULA = r"(?s)^\s*(?:=.|[-+@].*(?:\pL[\w.]*\(|[|!*+^&=]))"


_QUOTED_CELL = r'(?<![^,;\t| \r\n])"(?:[^"]++|"")*+"'


@dataclass(frozen=True)
class Dialect:
    """How a text table is spelled."""

    separator: str = ","
    decimal: str = "point"
    line_end: str = "\n"
    encoding: str = "utf-8"
    byte_order_mark: bool = False


@dataclass
class Table:
    """Columns, whose names may be blank or repeated and so are kept apart from them.

    `lines` holds each row's line in a text file, had no cell a line break. `numbers` holds the
    values of text columns that were read as numbers, and `notes` what the summary should tell.
    `arrow` is a Parquet file's own table.
    """

    path: Path
    names: list[str]
    columns: list[pl.Series]
    has_header: bool = True
    dialect: Dialect = field(default_factory=Dialect)
    lines: NDArray[np.int64] | None = None
    arrow: Any = None
    numbers: dict[int, pl.Series] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def label(self, column: int) -> str:
        """Return what messages call a column."""
        return self.names[column].strip() or f"column {column + 1}"

    def place(self, row: int) -> str:
        """Return where the user finds a row."""
        if self.lines is None:
            return f"{self.path}, row {row + 1}"
        breaks = sum(c[:row].str.count_matches("\n", literal=True).sum() for c in self.columns)
        return f"{self.path}, line {self.lines[row] + int(breaks)}"

    def with_columns(self, names: list[str], columns: list[NDArray[Any]]) -> "Table":
        """Return a table of other columns, spelled as this one is."""
        return Table(self.path, names, [pl.Series(c) for c in columns], dialect=self.dialect)


def _numbered(width: int) -> list[str]:
    return [f"column {number + 1}" for number in range(width)]


def _check_rows(layout: Layout) -> None:
    """Raise at the row that the fast reader stumbled over, as it names no line."""
    cell = rf'(?:"(?:[^"]|"")*+"|[^"{re.escape(layout.separator)}]*+)'
    well_quoted = re.compile(rf"{cell}(?:{re.escape(layout.separator)}{cell})*+\s*").fullmatch
    for row in records(layout.text, layout.separator, layout.start, layout.line):
        if not well_quoted(layout.text, row.start, row.end):
            raise ValueError(
                f'line {row.line} has a stray or unclosed quote ("). A cell that holds one must be '
                "put in quotes, and its own doubled."
            )
        if max(row.filled, default=0) >= layout.width:
            raise ValueError(
                f"line {row.line} has {len(row.cells)} cells, but the table has "
                f"{count(layout.width, 'column')}. Is a {layout.separator!r} inside a cell or a "
                "number not quoted, or does the header lack a name?"
            )


def _quotes_close_cells(layout: Layout) -> bool:
    """Whether each cell that opens with a quote ends with it. Polars drops the others' quotes."""
    if layout.text.find('"', layout.start) < 0:
        return True
    ends = rf"\x{ord(layout.separator):02x}\n"
    cell = rf'(?:"(?:[^"]|"")*"\r?|[^"{ends}][^{ends}]*)?'
    body = pl.Series([layout.text[layout.start :]])
    return body.str.contains(rf"\A{cell}(?:[{ends}]{cell})*\z").all()


def _parse(layout: Layout) -> list[pl.Series]:
    if not _quotes_close_cells(layout):
        _check_rows(layout)
    schema = {str(column): pl.String for column in range(layout.width)}
    body = (layout.separator.join(schema) + "\n" + layout.text[layout.start :]).encode()
    read = partial(pl.read_csv, body, separator=layout.separator, schema=schema)
    try:
        return read().get_columns()
    except pl.exceptions.PolarsError:
        _check_rows(layout)
    return read(truncate_ragged_lines=True).get_columns()  # the surplus cells are all blank


def _blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True)


def _blank_rows(columns: list[pl.Series]) -> NDArray[np.int64]:
    if len(columns) == 1:  # there, "" is how a missing value differs from an empty line
        return (_blank(columns[0]) & columns[0].ne_missing("")).arg_true().to_numpy()
    rows = _blank(columns[0]).arg_true()
    for column in columns[1:]:
        rows = rows.filter(_blank(column.gather(rows))) if len(rows) else rows
    return rows.to_numpy()


def _read_text(path: Path, options: Namespace) -> Table:
    try:
        with path.open(encoding=options.encoding, newline="") as file:
            text = file.read()
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {options.encoding} text. Give its --encoding, such as cp1252 or utf-16."
        ) from error
    marked, text = text.startswith("\ufeff"), text.removeprefix("\ufeff")
    first_row = re.match(rf"(?:{_QUOTED_CELL}|[^\r\n])*+(\r*\n|\r)", text)
    line_end = first_row[1] if first_row else "\n"
    if line_end not in ("\n", "\r\n"):
        text = re.sub(f"({_QUOTED_CELL})|{line_end}", lambda found: found[1] or "\n", text)
    try:
        layout = find_layout(text, options.separator, options.header)
        check_values(layout.width * text.count("\n"))
        columns = _parse(layout)
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise ValueError(f"{path}: {error}") from error
    names = list(layout.names or _numbered(layout.width))
    while len(names) > 1 and not (layout.names and names[-1].strip()) and _blank(columns[-1]).all():
        del names[-1], columns[-1]
    blank = _blank_rows(columns)
    rows = np.delete(np.arange(len(columns[0])), blank)
    dialect = Dialect(layout.separator, "point", line_end[-2:], options.encoding, marked)
    columns = [column.gather(rows) for column in columns] if len(blank) else columns
    table = Table(path, names, columns, layout.names is not None, dialect, rows + layout.line)
    if not table.has_header:
        table.notes.append("no header")
    if layout.skipped:
        table.notes.append(f"skipped {count(layout.skipped, 'line')} above the table")
    if len(blank):
        table.notes.append(f"skipped {count(len(blank), 'blank row')}")
    return table


def _from_arrow(column: Any) -> pl.Series:
    """Take as text what Polars has no type for: 256-bit decimals, and zones such as +05:30."""
    kind = str(column.type)
    if "decimal256" not in kind and not re.search(r"tz=[-+]", kind):
        return pl.Series(column)
    if column.type.num_fields:  # nested, so that only Parquet can hold it, from `Table.arrow`
        return pl.Series([None] * len(column), dtype=pl.Struct({"nested": pl.Null}))
    return pl.Series(column.cast("string"))


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    with reading(path, "Parquet"), path.open("rb") as file:
        stored = parquet.ParquetFile(file)
        check_values(stored.metadata.num_rows * stored.metadata.num_columns)
        arrow = stored.read()
        columns = [_from_arrow(column) for column in arrow.columns]
    return Table(path, arrow.column_names, columns, arrow=arrow)


def _as_column(values: NDArray[Any]) -> pl.Series:
    return pl.Series(np.array(values, np.float64 if values.dtype == np.longdouble else None))


def _read_array(path: Path) -> Table:
    array = read_npy(path)
    if array.dtype.names and array.ndim == 1:
        names = list(array.dtype.names)
        return Table(path, names, [_as_column(array[name]) for name in names])
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}, but a table has real numbers "
            "and one row a point."
        )
    rows = array[:, None] if array.ndim == 1 else array
    if rows.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{path} has over {MAX_COLUMNS:,} columns, the limit. One row is a point.")
    columns = [_as_column(column) for column in rows.T]
    return Table(path, _numbered(len(columns)), columns, has_header=False)


def read_table(path: Path, options: Namespace) -> Table:
    """Read a table in the format that its name tells."""
    suffix = suffix_of(path, TABLES, "a table")
    if suffix in TEXT_TABLES:
        table = _read_text(path, options)
    else:
        table = _read_parquet(path) if suffix == ".parquet" else _read_array(path)
    if len(table) == 0:
        raise ValueError(f"{path} has no rows of data.")
    return table


def _as_text(column: pl.Series) -> tuple[pl.Series, int]:
    """Put an apostrophe before each formula, as spreadsheets do to keep it text, and count them."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column, 0
    column = column.cast(pl.String)
    rows = column.str.contains(_FORMULA).arg_true()
    rows = rows.filter(~column.gather(rows).str.contains(r"^\s*[-+][\d.,]+[eE]\+\d+\s*$"))
    if len(rows):
        column = column.clone().scatter(rows, "'" + column.gather(rows))
    return column, len(rows)


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(index): column for index, column in enumerate(columns)})


def _write_text(table: Table, path: Path, keep_formulas: bool) -> list[str]:
    dialect, source = table.dialect, table.path.suffix.lower()
    if path.suffix == ".tsv":
        dialect = replace(dialect, separator="\t")
    elif path.suffix == ".csv" and source != ".csv" and dialect.separator in "\t ":
        dialect = replace(dialect, separator=";" if dialect.decimal == "comma" else ",")
    keep_formulas |= source in TEXT_TABLES  # a spreadsheet reads such cells as it did before
    names, columns, formulas = pl.Series(table.names), list(table.columns), 0
    for index, column in enumerate(columns):
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            raise ValueError(
                f"{table.label(index)!r} holds {column.dtype}, which text cannot. Write .parquet."
            )
        if not keep_formulas:
            columns[index], found = _as_text(column)
            formulas += found
    if not keep_formulas:
        names, found = _as_text(names)
        formulas += found
    header = _frame([pl.Series([name or None], dtype=pl.String) for name in names])
    with path.open("w", encoding=dialect.encoding, newline="") as file:
        file.write("\ufeff" * dialect.byte_order_mark)
        for part in (header, *_frame(columns).iter_slices(250_000)):
            spelled = part.write_csv(
                include_header=False,
                separator=dialect.separator,
                line_terminator=dialect.line_end,
                decimal_comma=dialect.decimal == "comma",
            )
            file.write(spelled)
    return [f"put ' before {count(formulas, 'formula')}"] if formulas else []


def _without_loss(cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return a column that was read as numbers in a type that keeps all of its digits."""
    if cells.str.contains(ZERO_PADDED).any():
        return cells
    whole = cells.str.strip_chars().cast(pl.Int64, strict=False)
    if whole.count() == numbers.count():
        return whole
    return cells if cells.str.contains(r"^\s*[-+]?\d{16,}\s*$").any() else numbers


def _write_parquet(table: Table, path: Path) -> None:
    import pyarrow
    from pyarrow import parquet

    columns = list(table.columns)
    for index, numbers in table.numbers.items():
        columns[index] = _without_loss(columns[index], numbers)
    # Its own columns keep their exact types, and its metadata an index or a geometry.
    arrow = table.arrow
    if arrow is None:
        arrow = pyarrow.table({table.names[0]: columns[0].to_arrow()})
    for index in range(arrow.num_columns, len(columns)):
        name = table.names[index]
        name += f" ({index + 1})" * (name in arrow.column_names)
        arrow = arrow.append_column(name, columns[index].to_arrow())
    with path.open("wb") as file:
        parquet.write_table(arrow, file)


def write_table(table: Table, path: Path, keep_formulas: bool = False) -> list[str]:
    """Write the table in the format that the name tells, and return notes for the summary."""
    if path.suffix in TEXT_TABLES:
        return _write_text(table, path, keep_formulas)
    if path.suffix == ".npy":
        columns = [table.numbers.get(index, column) for index, column in enumerate(table.columns)]
        numeric = [c.cast(pl.Float64).to_numpy() for c in columns if c.dtype.is_numeric()]
        np.save(path, np.column_stack(numeric))
        lost = len(columns) - len(numeric)
        return [f"left out {count(lost, 'column')} that .npy cannot hold"] if lost else []
    _write_parquet(table, path)
    return []

"""`votefield cluster` and `votefield density`, on tables as users save them."""

import csv
import datetime
import decimal
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import votefield as vf
from tests.command import refused, run

pytestmark = pytest.mark.usefixtures("in_empty_folder")

POINTS = np.array([[1.5, 2], [1200.25, -3.5], [1.75, 2.5], [1200.5, -3], [1, 2.25]])
LABELS = [0, 1, 0, 1, 0]
BODY = "a,1.5,2\nb,1200.25,-3.5\nc,1.75,2.5\nd,1200.5,-3\ne,1,2.25\n"
CLEAN = "name,x,y\n" + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
BARE = "".join(line[2:] for line in BODY.splitlines(True))
CLUSTER = "cluster in.csv --bandwidth 2 -o "


def save(text, name="in.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def cells(name="out.csv", **dialect):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "quoted decimal commas": "".join(
        '"' + line.replace(";", '","') + '"\n' for line in GERMAN.splitlines()
    ),
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u202f200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\nc", "\n\n  \n,,\nc").replace("\na", "\n\na") + ",,\n\n",
    "title": "Survey\n" + CLEAN,
    "title with a comma": "Survey, March\n\n" + CLEAN,
    "title with many commas": "Survey of 2024, sites A, B, C\n" + CLEAN,
    "padded title": "Survey;;\n;;\n" + GERMAN,
    "title over two columns": "Survey\nx,y\n" + BARE,
    "details": "Exported,2024-01-02,\nRows,5,\n" + CLEAN,
    "details over two columns": "Rows,5\nBy,Ann\n\nx,y\n" + BARE,
    "group names": "Who,Where,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "spaces": CLEAN.replace(",", " , "),
    "separator at each end": CLEAN.replace("\n", ",\n"),
    "separator after the data only": "name,x,y\n" + BODY.replace("\n", ",\n"),
    "stray separators": CLEAN.replace("2.5\n", "2.5,,,\n"),
    "quotes after spaces": CLEAN.replace("1.75", ' "1.75"'),
    "lined up": " x     y \n" + BARE.replace(",", "   ").replace("\n1.", "\n  1."),
    "labels with digits": "seat,x,y\n" + "".join("3" + row for row in BODY.splitlines(True)),
    "a column of text without a name": "x,y,\n" + BARE.replace("\n", ",a\n"),
    "no header": BARE,
    "no header but a comment": "# made by hand\n" + BARE.replace(",", " "),
    "no header and a class": BARE.replace("\n", ",setosa\n"),
    "no header and decimal commas": BARE.replace(",", ";").replace(".", ","),
    "pandas' numbered columns": "0,1\n" + BARE,
    "pandas' index": ",0,1\n" + "".join(f"{i},{r}" for i, r in enumerate(BARE.splitlines(True))),
    "identifiers": "Site ID,x,y\n"
    + "".join(f"{i}7,{r}" for i, r in enumerate(BARE.splitlines(True))),
    "postcodes": "zip,x,y\n" + "".join(f"0213{i},{r}" for i, r in enumerate(BARE.splitlines(True))),
    "a huge cell": CLEAN.replace("a,", '"' + "1 2," * 50_000 + '",'),
    "a year as a name": "name,x,2020\n" + BODY,
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_users_save_it_gives_the_clean_result(text):
    save(text)
    assert "2 clusters in 5 rows" in run(CLUSTER + "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), np.c_[POINTS, LABELS])


@pytest.mark.parametrize(
    ("text", "cause", "cure"),
    [
        (
            CLEAN.replace("1.75", "about 2"),
            "line 4: 'about 2' in 'x' is not a number",
            "--columns y",
        ),
        (CLEAN.replace("1.5", "n.d."), "line 2: 'n.d.' in 'x' is not a number", None),
        ('n,x\n"a\nb",1\n\nc,2\nd,inf\n', "line 6: 'inf' in 'x' is infinite", None),
        ("x,y\n$1,2\n$2,3\n", "line 2: '$1' in 'x'", None),
        ("x,y\n1 kg,2\n2 kg,3\n", "line 2: '1 kg' in 'x'", None),
        (
            CLEAN.replace("1.75", '"1,75"'),
            "'1,75' in 'x' is not a number with a decimal point",
            None,
        ),
        ("x;y\n1,234;5\n2,345;6\n", "may have decimals or thousands", "--decimal comma"),
        ("x\ty\n1.234\t5\n987\t6\n", "may have decimals or thousands", "--decimal comma"),
        ("x;y\n1.234;5\n987;6\n", "may have decimals or thousands", "--decimal point"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "does not name the columns", None),
        ("x\n1,5\n2,5\n", "if the commas are decimal", "--separator ;"),
        (CLEAN.replace("1.75", "1,75"), "line 4 has 4 cells", None),
        (CLEAN.replace("c,", '"c,'), "line 4 has a stray or unclosed quote", None),
        (CLEAN.replace("c,", '"Big" Al "C",'), "line 4 has a stray or unclosed quote", None),
        (CLEAN.replace("c,", r'"a \"b\" c",'), "line 4 has a stray or unclosed quote", None),
        ('"Survey\n' + CLEAN, "line 1 has an unclosed quote", "--header 2"),
        ("name,x,y\n\nq,tbd,tbd\n" + BODY, "whether line 1", None),
        ("x,y\nm,kg\n" + BARE, "A row of units", None),
        ("Survey, March\nx,y\n" + BARE, "--header", "--header 2"),
        ("name,2019,2020\n" + BODY, "whether line 1", "--header 1"),
        ("2019,2020\n" + BARE, "whether line 1", "--header 1"),
        (BODY, "whether line 1", "--header 0"),
        ("x,y,cluster\n1,2,0\n", "has a column 'cluster'", "--name again"),
        ("x,y\n1,\n,2\n", "every row", "--columns x"),
        ("a,b\nc,d\n", "no column of measurements among 'a', 'b'", None),
        ("x,y\n", "no rows of data", None),
        ("\n\n", "no rows", None),
        ("", "is empty", None),
        ("x," * 100_001, "over 100,000 columns", None),
    ],
    ids=lambda value: str(value)[:25],
)
def test_an_unclear_file_gets_its_cause_and_cure(text, cause, cure):
    save(text)
    assert cause in refused(CLUSTER + "out.csv")
    if cure:
        run(f"{CLUSTER} out.csv {cure}")


def test_the_library_s_refusal_names_the_column():
    save("x,year\n1,2020\n2,2020\n4,2020\n")
    assert "no spread in 'year'" in refused("density in.csv -o out.csv")


def test_one_bad_cell_far_down_is_found():
    save("x,y\n" + "1.5,2\n" * 5000 + "1.5,2O\n")
    assert "line 5002: '2O' in 'y'" in refused(CLUSTER + "out.csv")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x;y\n1,234;0,5\n2,000;1\n", [[1.234, 0.5], [2, 1]]),
        ("x;y\n1.234;0,5\n987;1\n", [[1234, 0.5], [987, 1]]),
        ('x,y\n"1,234",0.5\n987,1\n', [[1234, 0.5], [987, 1]]),
        ("x\ty\n1.234\t5\n2.000\t1\n", [[1.234, 5], [2, 1]]),
        ("x,y\n1.234,5\n2.000,1\n", [[1.234, 5], [2, 1]]),
    ],
)
def test_three_digits_after_a_mark_follow_the_rest_of_the_table(text, values):
    save(text)
    run(CLUSTER + "out.npy")
    np.testing.assert_array_equal(np.load("out.npy")[:, :2], values)


@pytest.mark.parametrize("missing", ["", " ", "NaN", "NA", "n/a", "#DIV/0!", "-"])
def test_a_row_with_a_missing_value_is_kept_and_counted(missing):
    save(CLEAN.replace("\nb", f"\nq,{missing},7\nb"))
    assert "used x, y; bandwidth 2; 1 row with a missing value; not used: name" in run(
        CLUSTER + "out.csv"
    )
    assert cells()[2] == ["q", missing, "7", "-1"]
    assert [row[-1] for row in cells()] == ["cluster", "0", "-1", "1", "0", "1", "0"]


def test_a_lone_column_tells_a_missing_value_from_a_blank_line():
    save('x\n1\n""\n\n1.5\n')
    run(CLUSTER + "out.csv")
    assert cells()[1:] == [["1", "0"], ["", "-1"], ["1.5", "0"]]


@pytest.mark.parametrize("label", ["Total", "Yhteensä"])
def test_a_row_of_totals_is_no_point(label):
    save("name,x,y\n" + BODY * 3 + "{},{},{}\n".format(label, *3 * POINTS.sum(axis=0)))
    assert "left out the last row as a total" in run(CLUSTER + "out.csv")
    assert [int(row[-1]) for row in cells()[1:]] == [*LABELS * 3, -1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_table_comes_back_in_its_own_spelling(encoding):
    lines = ["Größe;;zip;zip", "1,50;TRUE;007;", '+1,0e0;"a;""b""\nc";1e5 x; é ']
    save("".join(line + "\r\n" for line in lines), encoding=encoding)
    options = "" if encoding == "utf-8-sig" else f"--encoding {encoding}"
    if options:
        assert "--encoding" in refused(CLUSTER + "out.csv")
    run(f"{CLUSTER} out.csv --columns GRÖSSE {options}")
    expected = "".join(f"{a};{b}\r\n" for a, b in zip(lines, ["cluster", 0, 0], strict=True))
    assert Path("out.csv").read_bytes() == expected.encode(encoding)


def test_any_text_survives():
    @settings(max_examples=40)
    @given(
        st.lists(st.text('ab1 ,;"\n\té#', max_size=6), min_size=5, max_size=5),
        st.sampled_from(",;\t"),
    )
    def check(texts, separator):
        rows = [
            ["note", "x", "y"],
            *([t, str(x), str(y)] for t, (x, y) in zip(texts, POINTS, strict=True)),
        ]
        with open("in.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
        run(CLUSTER + "out.csv --columns x y")
        labels = ["cluster", *map(str, LABELS)]
        assert cells(delimiter=separator) == [[*r, c] for r, c in zip(rows, labels, strict=True)]

    check()


def test_text_does_not_become_a_formula():
    notes = ["=1+1", "@SUM(A1)", "-2+3", "-1e+5", "+44 20", "@ann", "-"]
    pl.DataFrame({"=A1": notes, "x": [-1.0] * 7}).write_parquet("in.parquet")
    line = "cluster in.parquet --bandwidth 2 --columns x -o out.csv"
    assert "put ' before 4 formulas" in run(line)
    assert [row[0] for row in cells()] == ["'=A1", "'=1+1", "'@SUM(A1)", "'-2+3", *notes[3:]]
    run(line + " --keep-formulas")
    assert [row[0] for row in cells()] == ["=A1", *notes]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_to_text_changes_no_cell(end):
    notes = ["+/+", "=A1", "@ann hi!", '"a\rb"', '"a\r\nb"']
    lines = ['"two\nlines",x', *(f"{note},1.5" for note in notes)]
    save("".join(line + end for line in lines))
    run(CLUSTER + "out.csv")
    added = ["cluster", *"00000"]
    expected = "".join(f"{a},{b}{end}" for a, b in zip(lines, added, strict=True))
    assert Path("out.csv").read_bytes() == expected.encode()


def test_text_to_parquet_loses_no_digit():
    save(f"zip,n,huge,x\n00501,{2**53 + 1},{2**70 + 1},1.5\n10001,2,3,2\n")
    run(CLUSTER + "out.parquet --columns zip n huge x")
    assert pl.read_parquet("out.parquet").row(0)[:4] == ("00501", 2**53 + 1, str(2**70 + 1), 1.5)


@pytest.mark.parametrize("separator", " ,")
def test_numpy_s_header_names_the_right_columns(separator):
    np.savetxt("in.csv", POINTS, delimiter=separator, header=separator.join("xy"))
    run(CLUSTER + "out.npy --columns x y")
    np.testing.assert_array_equal(np.load("out.npy"), np.c_[POINTS, LABELS])


def test_one_leading_zero_makes_no_identifier():
    save("x,y\n5,1\n07,2\n120,3\n")
    assert "used x, y;" in run(CLUSTER + "out.csv")


def test_a_comment_names_no_columns():
    save("# made by hand\n" + BARE.replace(",", " "))
    assert "used column 1, column 2;" in run(CLUSTER + "out.csv")


def test_a_total_above_other_footers_is_no_point():
    save(CLEAN + "Total,2405,0.25\nMean,481,0.05\nSource: survey\n")
    assert "left out the last 3 rows" in run(CLUSTER + "out.csv")
    assert [int(row[-1]) for row in cells()[1:]] == [*LABELS, -1, -1, -1]


def test_the_origin_is_not_the_total_of_centred_points():
    save("x\n" + "1\n-1\n" * 8 + "0\n")
    assert "in 17 rows" in run(CLUSTER + "out.csv")


def test_parquet_with_rare_types_and_identifiers_with_gaps():
    wide = pa.decimal256(50, 2)
    stored = pa.table(
        {
            "x": pa.array([decimal.Decimal("1.50"), None, decimal.Decimal(2)], wide),
            "time": pa.array([1, 2, 3], pa.timestamp("ms", "+05:30")),
            "prices": pa.array([[decimal.Decimal(1)]] * 3, pa.list_(wide)),
            "id": [1.0, 2.0, None],
            "site_id": pa.array(["1", "2", "3"]).dictionary_encode(),
        }
    )
    parquet.write_table(stored, "in.parquet")
    assert "used x;" in run("cluster in.parquet --bandwidth 2 -o out.parquet")
    expected = parquet.read_table("in.parquet").append_column("cluster", [[0, -1, 0]])
    assert parquet.read_table("out.parquet").to_pydict() == expected.to_pydict()
    assert "Write .parquet" in refused("cluster in.parquet --bandwidth 2 -o out.csv")


def test_names_are_drawn_as_text():
    save("$\\oops$,<b>高</b>\n" + BARE)
    run(CLUSTER + "out.csv --plot out.svg")
    assert "<b>" not in Path("out.svg").read_text(encoding="utf-8")


def test_parquet_keeps_its_types_and_metadata():
    table = pl.DataFrame(
        {
            "x": pl.Series([*POINTS[:, 0], None], dtype=pl.Float32),
            "y": [*map(str, POINTS[:, 1]), "1"],
            "day": [datetime.date(2024, 1, 2)] * 6,
            "tags": [[1, 2]] * 6,
            "__index_level_0__": [2**60 + 1] * 6,
        }
    )
    stored = table.to_arrow().replace_schema_metadata({"source": "survey"})
    parquet.write_table(stored, "in.parquet")
    assert "used x, y;" in run("cluster in.parquet --bandwidth 2 -o out.parquet")
    result = pl.read_parquet("out.parquet")
    assert result.drop("cluster").equals(table)
    assert result.drop("cluster").schema == table.schema
    assert result["cluster"].to_list() == [*LABELS, -1]
    assert parquet.read_schema("out.parquet").metadata == {b"source": b"survey"}
    assert "'tags' holds List" in refused("cluster in.parquet --bandwidth 2 -o out.csv")
    Path("cut.parquet").write_bytes(Path("in.parquet").read_bytes()[:-20])
    assert "cannot be read as Parquet" in refused("cluster cut.parquet -o out.csv")


@pytest.mark.parametrize("dtype", [">f8", "f2", "i2", "g", [("x", ">f4"), ("y", "i8")]])
def test_arrays_of_any_type_are_tables(dtype):
    np.save("in.npy", np.array(list(map(tuple, POINTS)), dtype))
    run("cluster in.npy --bandwidth 2 -o out.tsv")
    assert [int(row[2]) for row in cells("out.tsv", delimiter="\t")[1:]] == LABELS


def test_a_pickle_is_not_loaded():
    np.save("in.npy", np.array([{}, 1], object))
    assert "cannot be read as a NumPy array" in refused("cluster in.npy -o out.csv")


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    points, weights = (
        rng.normal(size=(300, 2)) + 8 * rng.integers(3, size=(300, 1)),
        rng.random(300),
    )
    pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "w": weights}).write_csv("in.csv")
    return points, weights


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"bandwidth": "scott", "blurring": True},
        {"bandwidth": 0.9, "kernel": "biweight", "prominence": 1},
    ],
)
def test_cluster_gives_the_library_s_result(sample, keywords):
    options = " ".join(f"--{name} {value}" for name, value in keywords.items()).replace("True", "")
    run(f"cluster in.csv -o out.parquet --weights w --modes modes.csv {options}")
    expected = vf.mean_shift(sample[0], weights=sample[1], **keywords)
    np.testing.assert_array_equal(pl.read_parquet("out.parquet")["cluster"], expected.labels)
    modes = pl.read_csv("modes.csv")
    np.testing.assert_array_equal(
        modes.select("x", "y", "size"), np.c_[expected.modes, expected.sizes]
    )


def test_density_at_the_rows_at_queries_and_on_a_grid(sample):
    points, weights = sample
    run("density in.csv -o out.csv --weights w --log --bandwidth 1 2")
    expected = vf.density(points, weights=weights, log=True, bandwidth=[1, 2])
    np.testing.assert_allclose(pl.read_csv("out.csv")["log_density"], expected, atol=2e-6)

    save("Y;X\n1,5;0\n;3\n", "at.csv")
    run("density in.csv -o out.csv --columns x y --queries at.csv")
    _, first, second = cells(delimiter=";")
    assert float(first[2].replace(",", ".")) == pytest.approx(vf.density(points, [[0, 1.5]])[0])
    assert "," in first[2]
    assert second == ["", "3", ""]

    grid = vf.density_grid(points, (4, 3), bounds=[(-10, 9), (0, 5)])
    for name in ("out.npz", "out.csv"):
        run(f"density in.csv -o {name} --columns x y --shape 4 3 --bounds -1e1 9 0 5")
    with np.load("out.npz") as stored:
        np.testing.assert_allclose(stored["values"], grid.values, atol=1e-7)
        np.testing.assert_array_equal(stored["axis_1"], [0, 2.5, 5])
    assert pl.read_csv("out.csv").row(1) == pytest.approx((-10, 2.5, grid.values[0, 1]), abs=1e-7)


@pytest.mark.parametrize("verb", ["density", "cluster"])
@pytest.mark.parametrize("columns", ["x", "x,y,w"])
def test_any_number_of_columns_can_be_drawn(sample, verb, columns):
    run(f"{verb} in.csv -o out.csv --columns {columns} --bandwidth 1 --plot out.png")
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")

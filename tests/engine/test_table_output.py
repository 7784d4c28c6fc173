"""Tables that come back with more columns, and new ones."""

import csv
import gzip
import io
import re
import zipfile
from pathlib import Path

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.worksheet.table import Table
from tests.engine.test_table_kinds import SHEET, edited, parquet, workbook

from nerlink import InputError
from nerlink.formats.table_files import AddedColumns, TableFile
from nerlink.formats.table_output import write_table, write_with_columns
from nerlink.formats.tables import cells_under, open_table, read_table
from nerlink.storage.out_files import new_file

CELLS = st.text('aé🎉 ,;|\t"\r\n', max_size=6)


def with_columns(path: Path, text: str = "x", encoding=None) -> bytes:
    """Each filled cell under `item` gets `text` and its row's number, halved."""
    file, out = TableFile(path, encoding=encoding), io.BytesIO()
    filled = cells_under(file, table := open_table(file, [("item",)]), ["Item"])
    added = AddedColumns(
        ["id", "p"], {number: [text, number / 2] for number, (cell,) in filled if cell}, ["p"]
    )
    write_with_columns(file, table, added, path, out)
    return out.getvalue()


@settings(derandomize=True)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), max_size=4),
    separator=st.sampled_from(",;\t|"),
    text=CELLS.filter(str.strip),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_csv_keeps_its_cells_and_gets_the_new_ones_beside_the_right_rows(
    write, rows, separator, text, encoding
):
    csv.writer(saved := io.StringIO(), delimiter=separator).writerows([("Item", "n"), *rows])
    written = with_columns(write("t.csv", saved.getvalue().encode(encoding)), text).decode(encoding)
    assert [row[:3] for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator)] == [
        ["Item", "n", "id"],
        *([item, other, text if item.strip() else ""] for item, other in rows),
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            '\ufeffMay orders\r\n\r\n"Item";n\r\n"a\nb"; 01\r\n;\r\n\r\nc',
            '\ufeffMay orders\r\n\r\n"Item";n;id;p\r\n"a\nb"; 01;x;2,0\r\n;;;\r\n\r\nc;;x;4,0',
        ),
        ("n,Item,n\n1,a,2,\nn,Item,n\n", "n,Item,n,,id,p\n1,a,2,,x,1.0\nn,Item,n,,,\n"),
        ("Item\nItem,n\na,1\n", "Item\nItem,n,id,p\na,1,x,1.5\n"),
        ('Item\n"a, b"\n', 'Item,id,p\n"a, b",x,1.0\n'),
        ("Item\na, b\n", "Item;id;p\na, b;x;1,0\n"),
    ],
    ids=["as saved", "ragged", "a title like the heading", "one column", "one column with a bare comma"],
)
def test_lines_only_grow(write, content, expected):
    assert with_columns(write("t.csv", content)).decode() == expected
    assert (
        gzip.decompress(with_columns(write("t.csv.gz", gzip.compress(content.encode())))).decode() == expected
    )


def test_an_encoding_is_kept_unless_it_lacks_a_letter(write):
    path = write("t.csv", "Item,n\ncafé,1\n".encode("cp1252"))
    assert with_columns(path, "€", "cp1252") == "Item,n,id,p\ncafé,1,€,1.0\n".encode("cp1252")
    assert with_columns(path, "Łódź", "cp1252") == "Item,n,id,p\ncafé,1,Łódź,1.0\n".encode("utf-8-sig")


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+A1", "-1+A1", " =A1"])
def test_no_text_is_written_as_a_formula(write, text):
    assert with_columns(write("t.csv", "Item,n\na,1"), text).decode().endswith(f",'{text},1.0")
    write_table(Path("new.xlsx"), new := io.BytesIO(), ["a", "b"], [["x", text]])
    for content in (with_columns(write("t.xlsx", workbook(A=[["Item"], ["a"]])), text), new.getvalue()):
        cell = openpyxl.load_workbook(io.BytesIO(content)).active["B2"]
        assert (cell.value, cell.data_type) == (text, "s")


def parts(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_workbook_that_a_spreadsheet_saved_keeps_all_that_it_had():
    path = Path(__file__).parents[2] / "examples/nursery.xlsx"
    before, after = parts(path.read_bytes()), parts(content := with_columns(path, "0071 <&>\x07"))
    (sheet,) = [name for name in before if before[name] != after[name]]
    assert list(before) == list(after)
    assert set(re.findall(rb"<c .*?</c>", before[sheet])) < set(re.findall(rb"<c .*?</c>", after[sheet]))
    orders = openpyxl.load_workbook(io.BytesIO(content), data_only=True)["Orders"]
    assert [[cell.value for cell in row] for row in orders["E1:G2"]] == [
        ["Total", "id", "p"],
        [78, "0071 <&> ", 1],
    ]
    assert orders["G1"].font.bold
    assert orders.auto_filter.ref == orders.dimensions == "A1:G13"


def test_new_cells_join_an_excel_table_and_take_the_place_of_empty_ones(write):
    blank = (None, "0.0")
    rows = [
        ["Title", None, None, "far"],
        ["Item", "Sum"],
        ["a", "=1+1", blank, None, blank],
        [None, 2],
        ["b"],
    ]
    book = openpyxl.load_workbook(io.BytesIO(workbook(A=rows)))
    book.active.add_table(Table(displayName="Orders", ref="A2:B5"))
    book.active.column_dimensions.group("C", "XFD", hidden=True)
    book.save(saved := io.BytesIO())
    sheet = openpyxl.load_workbook(io.BytesIO(with_columns(write("t.xlsx", saved.getvalue())))).active
    assert [row[:4] for row in sheet.values] == [
        ("Title", None, None, "far"),
        ("Item", "Sum", "id", "p"),
        ("a", "=1+1", "x", 1.5),
        (None, 2, None, None),
        ("b", None, "x", 2.5),
    ]
    table = sheet.tables["Orders"]
    assert (table.ref, table.autoFilter.ref, table.column_names) == (
        "A2:D5",
        "A2:D5",
        ["Item", "Sum", "id", "p"],
    )
    assert [sheet.column_dimensions[letter].hidden for letter in "CDE"] == [False, False, True]
    assert sheet["E3"].number_format == "0.0"


def test_a_sheet_with_prefixed_tags_and_no_places_as_some_programs_write_it(write):
    content = workbook(A=[["Item"], ["a", None, "a note"]])
    cells = lambda *texts: "".join(f'<x:c t="str"><x:v>{t}</x:v></x:c>' if t else "<x:c/>" for t in texts)  # noqa: E731
    sheet = (
        '<x:worksheet xmlns:x="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><x:sheetData>'
        f"<x:row>{cells('Item')}</x:row><x:row/>\n"
        f"<x:row>{cells('a', '', 'note')}</x:row></x:sheetData></x:worksheet>"
    )
    written = with_columns(write("t.xlsx", edited(content, parts(content)[SHEET], sheet.encode())))
    assert list(openpyxl.load_workbook(io.BytesIO(written)).active.values)[::2] == [
        ("Item", None, None, "id", "p"),
        ("a", None, "note", "x", 1.5),
    ]


def test_parquet_keeps_its_types(write):
    content = parquet(
        Item=["a", None, "Item"], n=pyarrow.array([[1], None, []], pyarrow.list_(pyarrow.int8()))
    )
    table = pyarrow.parquet.read_table(io.BytesIO(with_columns(write("t.parquet", content))))
    assert table.select(["Item", "n"]) == pyarrow.parquet.read_table(io.BytesIO(content))
    assert table.select(["id", "p"]).to_pydict() == {"id": ["x", None, "x"], "p": [0.5, None, 1.5]}


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.xlsx", "t.parquet"])
def test_a_new_table_is_read_back(tmp_path, name):
    with new_file(path := tmp_path / name, replace=False) as out:
        write_table(path, out, ["id", "n", "note"], [["0071", 2, 'a "b",\né_x0041_'], ["-5", 3, None]])
    assert [list(row.values()) for _, row in read_table(path, [("id",)], as_written=True)] == [
        ["0071", "2", 'a "b",\né_x0041_'],
        ["-5", "3", ""],
    ]


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(tmp_path):
    (path := tmp_path / "t.csv").write_text("old")
    path.chmod(0o600)
    with pytest.raises(InputError, match="exists already"), new_file(path, replace=False):
        pass
    with pytest.raises(KeyboardInterrupt), new_file(path, replace=True) as out:
        out.write(b"half")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    with new_file(path, replace=True) as out:
        out.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)

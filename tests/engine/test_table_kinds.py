"""Workbooks, Parquet, other encodings and ontologies, as entity files."""

import datetime
import decimal
import io
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import InputError, LimitError
from nerlink.entities import Entity, read_entities
from nerlink.formats import workbooks
from nerlink.formats.number_formats import shown_number
from nerlink.formats.table_files import TableFile
from nerlink.formats.tables import read_column

SHEET = "xl/worksheets/sheet1.xml"
HEADER = ["id", "name"]


def workbook(**sheets) -> bytes:
    """A cell may be a pair of its value and its format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(number, column, value).number_format = code
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(content: bytes, old: bytes, new: bytes) -> bytes:
    saved = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as book,
        zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        assert old in book.read(SHEET)
        for name in book.namelist():
            copy.writestr(name, book.read(name).replace(old, new) if name == SHEET else book.read(name))
    return saved.getvalue()


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (71, "0000", "0071"),
        (71071, "0000", "71071"),
        (0, "0000", "0000"),
        (4006381333931, "General", "4006381333931"),
        (4006381333931, "0.00E+00", "4006381333931"),
        (1.23456789012345e17, "General", "123456789012345000"),
        (123456789012345678, "@", "123456789012345678"),
        (71.0, "General", "71"),
        (0.1 + 0.2, "General", "0.3"),
        (1.1, "0.00", "1.10"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.0#", ".5"),
        (12345678, r"00000\-0000", "01234-5678"),
        (7, '"SKU-"000', "SKU-007"),
        (7, '"No. "General', "No. 7"),
        (1234, "#,##0;[Red]-#,##0", "1234"),
        (1234.5, r"#,##0.00\ [$€-407]", "1234.50 €"),
        (29, r'_("$"* #,##0.00_);_("$"* \(#,##0.00\)', "$29.00"),
        (0.125, "0.0%", "12.5%"),
        (-7, "000", "-7"),
        (1500, "0,", "1500"),
    ],
)
def test_a_number_is_read_as_its_cell_shows_it(value, code, shown):
    assert shown_number(value, code) == shown


@given(value=st.floats() | st.integers(), code=st.text('0#?.,;%"\\[]$_*-E ', max_size=8))
def test_any_format_gives_a_text_and_keeps_the_value(value, code):
    assert float(shown_number(value, code).plain) == pytest.approx(value, nan_ok=True) or abs(value) > 1e308


def test_a_sheet_as_people_keep_it(write):
    rows = [
        ["Our plants, May"],
        [],
        [None, "ID", "Name", "Popularity", "Since\n(date)", "Hardy"],
        [
            None,
            (71, "0000"),
            " Café_x000D_\nrose ",
            (1.234, '"$"0.0'),
            (datetime.date(2024, 2, 1), "d/m/yy"),
            True,
        ],
        [None, (None, "0000")],
        [None, "=B4+1", "Fern", None, None, None, None, "a note"],
    ]
    content = workbook(Plants=rows, Notes=[["Ask Jo"]], Hidden=[HEADER])
    with pytest.raises(InputError, match=r"e\.xlsx:6: a formula has no stored value"):
        list(read_entities(write("e.xlsx", content)))
    content = edited(content, b"</f><v />", b"</f><v>72</v>")
    content = edited(content, b'<dimension ref="A1:H6"', b'<dimension ref="A1"')
    assert list(read_entities(write("e.XLSX", content))) == [
        Entity(
            "0071",
            "Café\r\nrose",
            popularity=1.234,
            attributes={"Hardy": "TRUE", "Since (date)": "2024-02-01"},
        ),
        Entity("72", "Fern", attributes={"column 8": "a note"}),
    ]


def test_a_number_that_was_typed_as_an_ambiguous_text_is_refused(write):
    path = write("e.xlsx", workbook(A=[[*HEADER, "popularity"], [1, "a", "1.200"]]))
    with pytest.raises(InputError, match=r"e\.xlsx:2: popularity is '1\.200', which may be thousands"):
        list(read_entities(path))


def test_a_sheet_is_chosen_by_name_where_several_fit(write):
    path = write(
        "e.xlsx", workbook(Old=[HEADER, [1, "a"]], New=[HEADER, [2, "b"]], Hidden=[HEADER, [3, "c"]])
    )
    assert [next(read_entities(TableFile(path, sheet))).id for sheet in ("new", "Hidden")] == ["2", "3"]
    with pytest.raises(InputError, match="the sheets 'Old', 'New' all fit; choose one with --sheet"):
        next(read_entities(path))
    with pytest.raises(InputError, match="no sheet 'Newer'; it has 'Old', 'New', 'Hidden'"):
        next(read_entities(TableFile(path, "Newer")))
    with pytest.raises(InputError, match="sheet 'Old' seem to be 'id', 'name'; --sheet chooses 'New'"):
        next(read_entities(path, {"id": ["SKU"]}))


def test_a_workbook_past_a_limit_is_refused(write, monkeypatch):
    content = workbook(A=[HEADER, [1, "a"], [2, "b"]])
    with pytest.raises(LimitError, match=r"it unpacks to 8,0.* 100 times its size"):
        next(
            read_entities(
                write("e.xlsx", edited(content, b"</sheetData>", b" " * 8_000_000 + b"</sheetData>"))
            )
        )
    with pytest.raises(LimitError, match="over the limit of 1,048,576 rows"):
        list(read_entities(write("e.xlsx", edited(content, b'<row r="3"', b'<row r="99999999999"'))))
    monkeypatch.setattr(workbooks, "MAX_SHEET_CELLS", 5)
    with pytest.raises(LimitError, match=r"e\.xlsx:3: .* or 5 cells"):
        list(read_entities(write("e.xlsx", content)))


def parquet(**columns) -> bytes:
    pyarrow.parquet.write_table(pyarrow.table(columns), saved := io.BytesIO())
    return saved.getvalue()


def test_parquet_columns_of_any_type(write):
    content = parquet(
        ID=[71.0, 2.0**53],
        name=pyarrow.array(["Café", "name"]).dictionary_encode(),
        aliases=[["a", "b"], None],
        popularity=[1.234, float("nan")],
        price=pyarrow.array([19.99, None], "float32"),
        cost=[decimal.Decimal("1.10"), None],
        since=[datetime.date(2024, 2, 1), None],
        __index_level_0__=[5, 9],
    )
    attributes = {"cost": "1.10", "price": "19.99", "since": "2024-02-01"}
    assert list(read_entities(write("e.parquet", content))) == [
        Entity("71", "Café", aliases={"a": None, "b": None}, popularity=1.234, attributes=attributes),
        Entity("9007199254740992", "name"),
    ]


@settings(max_examples=40, derandomize=True)
@given(data=st.data())
@pytest.mark.parametrize(
    ("name", "content"),
    [("e.xlsx", workbook(A=[HEADER, [1, "a"]])), ("e.parquet", parquet(id=[1], name=["a"]))],
    ids=["workbook", "parquet"],
)
def test_a_damaged_file_is_read_or_named(write, name, content, data):
    place = data.draw(st.integers(0, len(content)))
    path = write(name, content[:place] + b"\xff" + content[place + data.draw(st.sampled_from([1, 9999])) :])
    try:
        assert len(list(read_entities(path))) == 1
    except InputError as error:
        assert str(error).startswith(f"{path}:")


def test_a_list_of_ids_in_any_kind_of_file(write):
    for name, content in [
        ("ids.xlsx", workbook(A=[[None, (71, "0000")], [], [None, "b"]])),
        ("ids.parquet", parquet(id=["0071", None, "b"])),
        ("ids.txt", "0071\r\nb\r\n".encode("utf-16")),
    ]:
        assert list(read_column(write(name, content))) == ["0071", "b"]
    with pytest.raises(InputError, match=r"ids\.xlsx:1: the row has 2 cells"):
        list(read_column(write("ids.xlsx", workbook(A=[HEADER]))))


def test_unicode_text_needs_no_flag_and_a_windows_csv_names_the_one_it_needs(write):
    text, expected = 'id\tname\r\n1\tTea\r\n2\t"Café, €"\r\n', [Entity("1", "Tea"), Entity("2", "Café, €")]
    assert list(read_entities(write("e.txt", text.encode("utf-16")))) == expected
    windows = write("e.csv", text.encode("cp1252"))
    assert list(read_entities(TableFile(windows, encoding="cp1252"))) == expected
    with pytest.raises(InputError, match=r"e\.csv:3: this is not UTF-8 text; .*--encoding cp1252"):
        list(read_entities(windows))


ONTOLOGY = r"""format-version: 1.2
name: not a term

[Term]
id: PD:1 ! the first
name: leaf spot\, black {source="x"} ! a comment
namespace: disease
def: "A \"spot\" on\nleaves! {Dark}." [PMID:1, a broken xref]
synonym: "black spot" EXACT []
exact_synonym: "Diplocarpon" []
is_a: PD:0 ! disease
[Term]
id: PD:2
name: obsolete blight
is_obsolete: true

[Term]
id: OTHER:9

[Typedef]
id: part_of
name: part of

[Term]
id: PD:3
name: 1,2-{bis}rust
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_ontology_gives_its_live_terms_with_their_synonyms(write, ending):
    aliases = dict.fromkeys(["black spot", "Diplocarpon"])
    assert list(read_entities(write("o.obo", ONTOLOGY.replace("\n", ending)))) == [
        Entity("PD:1", "leaf spot, black", 'A "spot" on leaves! {Dark}.', aliases, types=["disease"]),
        Entity("PD:3", "1,2-{bis}rust"),
    ]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("synonym: rust EXACT []", ":27: the text of a synonym must stand in quotes"),
        ("id: PD:4", ":27: the term has a second id"),
        ("[Term]\nid: PD:1\nname: again", ":27: the id 'PD:1' is also on line 4"),
    ],
)
def test_a_bad_term_is_named_with_its_line(write, more, words):
    with pytest.raises(InputError, match=f"o.obo{words}"):
        list(read_entities(write("o.obo", ONTOLOGY + more)))

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nerlink import InputError, LimitError
from nerlink.entities import Entity, read_entities
from nerlink.formats.columns import parse_columns
from nerlink.limits import MAX_ATTRIBUTES

COLUMNS = parse_columns(["id=sku", "Name=Product Title", "aliases=MPN", "aliases=EAN", "ignore=Cost"])
CELLS = st.text('a0 é🎉,;"\t\n=', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.lists(CELLS, min_size=7, max_size=7), min_size=1, max_size=3, unique_by=lambda r: r[0]),
    order=st.permutations(range(7)),
    separator=st.sampled_from(",;\t"),
)
def test_named_columns_feed_their_fields_and_others_become_attributes(write, rows, order, separator):
    headings, text = ["SKU", "Product Title", "MPN", "EAN", "Cost", "Unit Price", "name"], io.StringIO()
    csv.writer(text, delimiter=separator).writerows([row[n] for n in order] for row in [headings, *rows])
    lines = "\n".join(json.dumps({headings[n]: row[n] for n in order}) for row in rows)
    expected = [
        Entity(
            sku, title, "", {mpn: None, ean: None}, attributes={"Unit Price": price, "name": other}
        ).to_json()
        for sku, title, mpn, ean, _, price, other in rows
    ]
    for path in (write("e.csv", text.getvalue()), write("e.jsonl", lines)):
        assert [entity.to_json() for entity in read_entities(path, COLUMNS)] == expected


def test_several_columns_make_one_name_or_description(write):
    path = write("e.csv", "id,Brand,Model,Short,Long\n1,Tarnwick,XR-200,A charger,For two phones\n2,,Duo\n")
    columns = {"name": ["brand", "model"], "description": ["short", "long"]}
    assert list(read_entities(path, columns)) == [
        Entity("1", "Tarnwick XR-200", "A charger; For two phones"),
        Entity("2", "Duo"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "flags", "attributes"),
    [
        ("e.csv", 'id,name,"Price\n(EUR)"\n1,A,3\n', [], {"Price (EUR)": "3"}),
        ("e.csv", 'id,name,"Cost \r\n(EUR)"\r\n1,A,3\r\n', ["ignore=Cost (EUR)"], {}),
        ("e.csv", "id,,name,,\n1,x,A,y,\n", [], {"column 2": "x", "column 4": "y"}),
        ("e.csv", "id,,name,\n1,x,A,y\n", ["ignore=column 4"], {"column 2": "x"}),
        ("e.csv", ",id,name\n0,1,A\n", [], {}),
        ("e.csv", ",id,name\nnew,1,A\n", [], {"column 1": "new"}),
        ("e.csv", ",name\n1,A\n", ["id=column 1"], {}),
        ("e.csv", "id,name,Size\n1,A,S\n", ["show=*"], {"Size": "S"}),
        ("e.csv", "id,Item\n1,A\n", ["name=Item", "show=item"], {"Item": "A"}),
        ("e.csv", "id,Title\n1,A\n", ["show=Title"], {"Title": "A"}),
        ("e.jsonl", '{"id": 1, "name": "A", "attributes": {"a": 1}}', ["show=a"], {"a": "1"}),
        ("e.jsonl", '{"id": 1, "name": "A", "": "x"}', [], {"": "x"}),
        ("e.jsonl", '{"id": 1, "name": "A", "attributes": {"Cost": 2, "a": 1}}', ["ignore=cost"], {"a": "1"}),
    ],
)
def test_headings_may_be_wrapped_blank_or_nested(write, name, content, flags, attributes):
    entities = read_entities(write(name, content), parse_columns(flags))
    assert list(entities) == [Entity("1", "A", attributes=attributes)]


def test_attributes_are_text_and_are_read_back_from_a_kb_s_records(write):
    record = {"id": "1", "name": "A", "price": 9.5, "new": True, "sizes": ["S"], "none": None, "zero": 0}
    (entity,) = read_entities(write("e.jsonl", json.dumps(record)))
    assert entity.attributes == {"price": "9.5", "new": "true", "sizes": '["S"]', "zero": "0"}
    assert list(read_entities(write("e.jsonl", entity.to_json()))) == [entity]


@pytest.mark.parametrize(
    ("name", "content", "flags", "words"),
    [
        ("e.csv", "SKU,Item\n1,A", [], r"e\.csv:1: .* seem to be 'SKU', 'Item'; name your own with --column"),
        ("e.csv", "Export, December;\n;\nSKU;Item\n1;A", [], "seem to be 'SKU', 'Item';"),
        ("e.jsonl", '{"SKU": 1}', [], r"""e\.jsonl:1: the entity has no "id"; it has 'SKU'; name your own"""),
        ("e.csv", "SKU,Item\n1,A\n\n2", ["id=SKU", "name=Item"], r'e\.csv:4: the entity has no "name"$'),
        ("e.jsonl", '{"id": 1, "name": "A"}', ["types=Knd"], "no line has the key 'Knd'"),
        ("e.jsonl", '{"id": 1, "name": "A", "Cost": 2}', ["ignore=Cots"], "no line has the key 'Cots'"),
        ("e.csv", "id,name,Cost\n1,A,2", ["ignore=Cots"], "'cots'; its headings seem to be .*'Cost'"),
        ("e.csv", "id,name,Price\n1,A,2", ["show=Prize"], "'prize'; its headings seem to be .*'Price'"),
        ("e.jsonl", '{"id": 1, "name": "A", "Price": 2}', ["show=Prize"], "no line has the key 'Prize'"),
        ("e.csv", "", ["show=cost", "ignore=Cost"], "'Cost' cannot be both shown and ignored"),
        ("e.csv", "", ["ignore="], "write FIELD=HEADING"),
        ("e.csv", "", ["title=Item"], "cannot feed 'title'; choose among"),
        ("e.csv", "", ["id=A", "id=B"], "only one column can feed id"),
        ("e.csv", "", ["Item"], "write FIELD=HEADING"),
        ("e.xlsx", "PK", [], "no whole .xlsx workbook"),
        ("e.ods", "PK", [], "save it as .xlsx"),
    ],
)
def test_a_wrong_column_is_told_with_its_fix(write, name, content, flags, words):
    with pytest.raises(InputError, match=words):
        list(read_entities(write(name, content), parse_columns(flags)))


@pytest.mark.parametrize("more", [dict.fromkeys(range(MAX_ATTRIBUTES + 1), 1), {"manual": "x" * 100_000}])
def test_attributes_have_limits(write, more):
    with pytest.raises(LimitError, match=r"e\.jsonl:1: .*limit"):
        list(read_entities(write("e.jsonl", json.dumps({"id": 1, "name": "A", **more}))))

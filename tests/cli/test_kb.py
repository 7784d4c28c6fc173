import json
import shutil

import pytest

from nerlink.kb.folder import open_kb, read_entities_of, stored_version
from nerlink.model.files import DEFAULT_MODEL
from nerlink.storage.folders import checksum


def write_documents(path, *entities: str | None) -> None:
    mentions = [{"start": 4, "end": 10, "entity": entity} for entity in entities]
    path.write_text("\n".join(json.dumps({"text": "The boiler leaks.", "mentions": [m]}) for m in mentions))


def test_a_spreadsheet_becomes_a_kb(nerlink, linker, tmp_path):
    result = nerlink("kb build products.csv --out kb --url-prefix https://shop.test/")
    assert result == (0, "wrote 2 entities to kb\n", "")
    kb = open_kb(tmp_path / "kb", linker.model)
    assert [(entity.id, entity.ner_class, entity.url) for entity in map(kb.linked_entity, range(2))] == [
        ("k 1", "INST", "https://shop.test/k_1"),
        ("b2", "VEHI", "https://shop.test/b2"),
    ]


def test_labelled_documents_add_alias_counts(nerlink, linker, tmp_path):
    write_documents(tmp_path / "a.jsonl", "k 1", "k 1", None, "absent")
    write_documents(tmp_path / "b.jsonl", "k 1", "b2")
    status, _, errors = nerlink("kb build products.csv --out kb --labelled a.jsonl --labelled b.jsonl")
    assert (status, errors) == (0, "nerlink: 1 of 5 labelled links name an id that the KB lacks\n")
    assert open_kb(tmp_path / "kb", linker.model).tables.labelled.totals.tolist() == [3, 1]
    flags = "--given-mentions --candidates aliases --min-confidence 0 --format jsonl"
    _, output, _ = nerlink(f"link --kb kb --input b.jsonl {flags}")
    assert json.loads(output.splitlines()[0])["mentions"][0]["entity"] in ("k 1", "b2")


@pytest.mark.parametrize(
    ("content", "arguments", "words"),
    [
        (b"id,name\n1,A\n2,B\n1,C\n", "bad.csv", "bad.csv:4: the id '1' is also on line 2"),
        (b"id,name,ner_class\n1,A,gadget\n", "bad.csv", "bad.csv:2: ner_class is 'GADGET', and the model's"),
        (b"id,name\n1,Caf\xe9\n", "bad.csv", "bad.csv:2: this is not UTF-8 text"),
        (b"id,name,Cost\n1,A,2\n", "bad.csv --column ignore=Cots", "bad.csv:1: found no header row with"),
        (b"", "absent.csv", "absent.csv: No such file"),
        (b'{"text": 1}', "products.csv --labelled bad.csv", 'bad.csv:1: "text" is missing'),
        (b"", "products.csv --model kb", "kb is a knowledge base, not a model"),
    ],
)
def test_a_failed_build_says_why_in_one_line_and_keeps_the_old_kb(
    nerlink, tmp_path, content, arguments, words
):
    nerlink("kb build products.csv --out kb")
    (tmp_path / "bad.csv").write_bytes(content)
    before = {path: path.is_file() and checksum(path) for path in tmp_path.rglob("*")}
    status, output, errors = nerlink(f"kb build {arguments} --out kb")
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert errors.startswith(f"nerlink: {words}")
    assert {path: path.is_file() and checksum(path) for path in tmp_path.rglob("*")} == before


def test_a_kb_of_another_model_is_mended_by_the_command_that_its_refusal_gives(nerlink, tmp_path):
    other = shutil.copytree(DEFAULT_MODEL, tmp_path / "other model")
    with (other / "tokenizer.json").open("a") as file:
        file.write("\n")
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["files"]["tokenizer.json"] = checksum(other / "tokenizer.json")
    (other / "manifest.json").write_text(json.dumps(manifest))
    nerlink("kb build products.csv --out 'my kb'")

    link = "link Heron --kb 'my kb' --model 'other model'"
    status, _, errors = nerlink(link)
    assert status == 1
    assert nerlink(errors.partition("this one with: nerlink ")[2]) == (0, "wrote 2 entities to my kb\n", "")
    assert nerlink(link)[::2] == (0, "")


def test_reembedding_elsewhere_gives_the_same_kb(nerlink, linker, tmp_path):
    nerlink("kb build products.csv --out kb")
    assert nerlink("kb reembed kb --out copy") == (0, "wrote 2 entities to copy\n", "")
    assert open_kb(tmp_path / "copy", linker.model).version == open_kb(tmp_path / "kb", linker.model).version


def test_linking_stops_at_a_line_that_is_not_utf8_and_says_so(nerlink, tmp_path):
    nerlink("kb build products.csv --out kb")
    (tmp_path / "in.jsonl").write_bytes(b'{"id": 1.0, "text": "Heron"}\n{"text": "caf\xe9"}\n')
    status, output, errors = nerlink("link --kb kb --input in.jsonl --format jsonl")
    assert (status, json.loads(output)["id"]) == (1, "1")
    assert errors == (
        "nerlink: in.jsonl:2: this is not UTF-8 text; save it as UTF-8, "
        "or name its encoding, as in --encoding cp1252 for a western Windows\n"
    )
    output = nerlink("link --kb kb --input in.jsonl --format jsonl --encoding cp1252")[1]
    assert json.loads(output.splitlines()[1])["text"] == "café"


def test_a_daily_export_is_followed_with_no_flags_but_the_first_day_s(nerlink, tmp_path):
    def looked_up(name: str) -> list[dict]:
        return [json.loads(line) for line in nerlink(f"kb lookup kb '{name}' --format jsonl")[1].splitlines()]

    export = tmp_path / "export.csv"
    export.write_text("SKU,Item,Price\n0071,Heron Kettle,19\n0072,XR-200,7\n0073,Duo,5\n")
    nerlink("kb build export.csv --out kb --column id=SKU --column name=Item --url-prefix https://shop.test/")
    first = stored_version(tmp_path / "kb")

    export.write_text("Price;SKU;Item\n19;0071;Heron Kettle\n8;0072;XR-200\n9;0074;XR-300\n")
    assert nerlink("kb update kb --sync export.csv")[1].startswith("added 1, changed 1, deleted 1; kb has 3 ")
    (found,) = looked_up("xr200")
    assert (found["id"], found["matched"]) == ("0072", "name")
    assert {each.id: each.attributes for each in read_entities_of(tmp_path / "kb")}["0072"] == {"Price": "8"}
    assert looked_up("0074")[0]["url"] == "https://shop.test/0074"
    assert nerlink("kb lookup kb Duo")[0] == 1

    (tmp_path / "new.jsonl").write_text('{"id": "k", "name": "Kestrel", "aliases": {"heron": 12}}')
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbf0072\r\n\r\n72\r\n")
    columns = "--column id=id --column name=name"
    status, output, errors = nerlink(f"kb update kb --upsert new.jsonl {columns} --delete ids.txt")
    assert (status, errors) == (0, "nerlink: the KB lacks 1 of the ids to delete: '72'\n")
    assert output.startswith("added 1, changed 0, deleted 1; kb has 3 entities")
    assert [(each["id"], each["matched"], each["count"]) for each in looked_up("Heron")] == [
        ("k", "alias", 12),
        ("0071", "part of name", 0),
    ]
    assert nerlink("kb lookup kb heron --limit 1")[1].splitlines()[1].split()[:2] == ["k", "Kestrel"]

    export.write_text("SKU,Item\n")
    assert nerlink("kb update kb --upsert export.csv")[1].startswith("added 0, changed 0, deleted 0")
    assert (
        nerlink("kb update kb --sync export.csv")[2] == "nerlink: export.csv: there are no entities in it\n"
    )

    info = json.loads(nerlink("kb info kb --format json")[1])
    assert (info["entities"], info["meanings"], len(info["versions"])) == (3, "descriptions", 3)
    assert info["columns"] == {"id": ["SKU"], "name": ["Item"]}
    assert nerlink(f"kb rollback kb --to {first}")[1].startswith(f"kb has 3 entities in version {first}\n")
    *_, newest, _, oldest = nerlink("kb info kb")[1].splitlines()
    assert newest.endswith("rolled back") and oldest.startswith(first) and oldest.endswith("current")


def test_an_update_replaces_only_the_columns_of_the_fields_that_it_names(nerlink, tmp_path):
    def synced(content: str, flags: str = "") -> tuple[dict, str]:
        (tmp_path / "e.csv").write_text(content)
        errors = nerlink(f"kb update kb --sync e.csv {flags}")[2]
        return next(read_entities_of(tmp_path / "kb")).attributes, errors

    (tmp_path / "e.csv").write_text("SKU,name,MPN,Cost\n1,Heron,H1,5\n")
    nerlink("kb build e.csv --out kb --column id=SKU --column aliases=MPN --column ignore=Cost")
    assert synced("Item,name,MPN,Cost,Size\n1,Heron,H1,5,S\n", "--column id=Item") == ({"Size": "S"}, "")
    assert synced("Item,name,Size\n1,Heron,M\n", "--column aliases=") == ({"Size": "M"}, "")

    export = "Item,name,Cost,Size\n1,Heron,5,L\n"
    assert synced(export) == ({"Size": "L"}, "")
    attributes, errors = synced(export, "--column ignore=Cots")
    assert attributes == {"Size": "L"} and "found no header row" in errors
    assert synced(export, "--column ignore=Size") == (
        {"Cost": "5"},
        "nerlink: this did not ignore 'Cost', which was ignored before\n",
    )
    assert "the KB remembers 'id=Item', 'ignore=Size'" in synced("id,name\n1,Heron\n")[1]
    assert synced("id,name\n1,Heron\n", "--column id= --column ignore= --allow-deletes 1")[0] == {}
    assert json.loads(nerlink("kb info kb --format json")[1])["columns"] == {}
    assert "give one with --upsert or --sync" in nerlink("kb update kb --keep 2 --column ignore=Cost")[2]


def test_a_lookup_lists_last_the_names_that_hold_all_its_words(nerlink, tmp_path):
    def looked_up(name: str) -> list[tuple[str, str]]:
        lines = nerlink(f"kb lookup kb '{name}' --format jsonl")[1].splitlines()
        return [(each["id"], each["matched"]) for each in map(json.loads, lines)]

    names = ["Tarnwick XR-200 Wall Charger", "Charger for the XR200", "XR-200 Charger", "XR-300 Charger"]
    (tmp_path / "e.csv").write_text("id,name\n" + "".join(f"p{n},{name}\n" for n, name in enumerate(names)))
    nerlink("kb build e.csv --out kb")
    assert looked_up("xr200 charger") == [("p2", "name"), ("p0", "words"), ("p1", "words")]
    assert looked_up("chargers tarnwick") == [("p0", "words")]
    assert looked_up("xr200 kettle") == looked_up("?") == looked_up("") == []


@pytest.mark.parametrize(
    ("name", "kept_bytes"),
    [("entities.jsonl", -9), ("tables.names.keys.npy", -9), ("classes.numbers.npy", 0)],
)
def test_a_damaged_kb_is_told_with_its_file_and_its_fix(nerlink, tmp_path, name, kept_bytes):
    nerlink("kb build products.csv --out kb")
    (path,) = (tmp_path / "kb").rglob(name)
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:kept_bytes])
    for command in ("lookup kb b2", "info kb", "update kb --sync products.csv", "reembed kb"):
        status, output, errors = nerlink(f"kb {command}")
        assert (status, output, errors.count("\n")) == (1, "", 1)
        assert f"{name} is missing or damaged" in errors and errors.endswith("; build it again\n")
    assert nerlink("kb build products.csv --out kb")[0] == nerlink("kb info kb")[0] == 0


@pytest.mark.parametrize(
    "command",
    ["copy x y", "info x", "lookup x Heron", "rollback x", "update x --delete products.csv", "reembed x"],
)
def test_a_command_on_no_kb_says_so_and_makes_nothing(nerlink, tmp_path, command):
    assert nerlink(f"kb {command}") == (
        1,
        "",
        "nerlink: x is not a knowledge base: there is no such folder\n",
    )
    assert [path.name for path in tmp_path.iterdir()] == ["products.csv"]

"""How `nerlink finetune` reads labels, and which it sets aside."""

import random

import pytest
from tests.training.tiny import write_lines

from nerlink.entities import Entity
from nerlink.errors import InputError
from nerlink.kb.build.whole import build_kb
from nerlink.kb.labels import count_labels
from nerlink_training.tuning.labels import read_labels

ROWS = [(f'monitor 2{number}"', str(number % 3)) for number in range(10)] + [("a gift card", "")]


@pytest.fixture(scope="module")
def records(linker, tmp_path_factory):
    entities = [Entity(str(number), f"Item {number}") for number in range(3)]
    return build_kb(entities, tmp_path_factory.mktemp("labels") / "kb", linker.model).tables.records


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("pairs.csv", "text,entity", "{},{}"),
        ("pairs.csv", "\ufeffOur matches\r\n\r\nEntity ID;Note;Mention", "{1};;{0}"),
        ("pairs.tsv", "text\tentity", "{}\t{}"),
    ],
)
def test_each_row_of_a_table_is_one_whole_mention(records, tmp_path, name, header, row):
    (tmp_path / name).write_text("\n".join([header, *(row.format(*each) for each in ROWS)]), encoding="utf-8")
    labels = read_labels([tmp_path / name], None, records)
    read = {(each.text, *each.mentions) for each in labels.training + labels.dev}
    assert {(text, m.start, m.end, m.entity, m.is_nil) for text, m in read} == {
        (text, 0, len(text), entity or None, not entity) for text, entity in ROWS
    }


def test_ids_that_a_data_frame_wrote_as_decimals_are_found(records, tmp_path):
    rows = [f"{text},{entity and entity + '.0'}" for text, entity in [*ROWS, ("lamp", "7")]]
    (tmp_path / "pairs.csv").write_text("\n".join(["text,entity", *rows]))
    assert read_labels([tmp_path / "pairs.csv"], None, records).unknown_ids == ["7.0"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "title,sku\nlamp,1", "a.csv:1: found no header row with the columns 'text'"),
        ("a.csv", "text,entity\n,1", "a.csv:2: the row has an entity and no text"),
        ("a.csv", f"text,entity\n{'x' * 1001},1", "a.csv:2: the text is over the limit"),
        ("a.xlsx", "", "no whole .xlsx workbook"),
        ("a.tsv", "-DOCSTART- (1)\nOslo\tB\tOslo\tOslo\n", "such as 'Oslo', that is an id"),
    ],
    ids=["header", "no text", "long", "workbook", "a corpus with a table's suffix"],
)
def test_a_fault_is_named(records, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_labels([tmp_path / name], None, records)


@pytest.mark.parametrize("seed", range(20))
def test_every_label_is_kept_and_both_parts_have_links_however_few_the_documents(records, tmp_path, seed):
    generator, documents = random.Random(seed), [{"text": "Nothing here.", "mentions": []}] * (seed * 2)
    for _ in range(count := generator.choice([1, 2, 5, 10, 50])):
        text, mentions = "", []
        for _ in range(50 // count):
            text += generator.choice(["Then ", "It broke. The ", "\n", "🙂", ""])
            name = f"née {generator.randrange(99)}"
            mentions.append({"start": len(text), "end": len(text + name), "entity": str(len(text) % 3)})
            text += name
        documents.append({"text": f"{text} too.", "mentions": mentions})
    path = write_lines(tmp_path / "labels.jsonl", documents)

    labels = read_labels([path], None, records, seed=seed)

    expected = read_labels([path], path, records).dev
    assert count_labels(labels.training + labels.dev) == count_labels(expected)
    assert 5 <= count_labels(labels.dev).total() <= 20
    assert labels.training[-1].mentions

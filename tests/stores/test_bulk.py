"""`bulk` with its input and its output in a store, without Ray."""

import gzip
import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from tests.stores.conftest import KEY, SECRET

from nerlink.errors import InputError
from nerlink.storage.urls import StoreError, Url
from nerlink_bulk.output import Output
from nerlink_bulk.parts import Task, link_part
from nerlink_bulk.sources import find_sources, read_parts


@pytest.fixture
def folder(url, s3) -> Url:
    lines = b'{"id": "a", "text": "We flew to Lisbon."}\nnot JSON\n{"id": "b", "text": "We flew to Oslo."}\n'
    s3.pipe_file(f"{url}/day [1]/lines.jsonl.gz", gzip.compress(lines))
    pyarrow.parquet.write_table(
        pyarrow.table({"id": ["c"], "text": ["We flew to Paris."]}), table := io.BytesIO()
    )
    s3.pipe_file(f"{url}/table.parquet", table.getvalue())
    s3.pipe_file(f"{url}/_SUCCESS", b"")
    return Url(url.replace("s3://", f"s3://{KEY}:{SECRET}@"))


def run(linker, folder: Url) -> int:
    task = Task(Output(folder / "out"), part_rows=2)
    sources = find_sources([folder], task.output.folder)
    task.output.begin(task.settings(linker), sources)
    parts = [(name, each.path, rows) for each in sources for name, rows in read_parts(each, task.part_rows)]
    linked = sum(link_part(task, linker, *part) for part in parts if not task.output.has(part[0]))
    task.output.finish()
    return linked


def test_a_run_is_written_and_resumed_and_refuses_a_changed_input(linker, folder, url, s3):
    assert run(linker, folder) == 3
    parts = s3.glob(f"{url}/out/*.jsonl")
    documents = [json.loads(line) for part in parts for line in s3.cat_file(part).splitlines()]
    links = [(each["id"], each["mentions"][0]["entity"]) for each in documents]
    assert links == [("a", "Lisbon"), ("b", "Oslo"), ("c", "Paris")]
    (rejected,) = Output(folder / "out").rejected()
    assert (rejected["file"], rejected["line"]) == (f"s3://***@{url[5:]}/day [1]/lines.jsonl.gz", 2)
    assert s3.exists(f"{url}/out/_SUCCESS") and not s3.glob(f"{url}/out/.*")

    s3.rm_file(parts[1])
    assert run(linker, folder) == 1
    s3.pipe_file(f"{url}/day [1]/lines.jsonl.gz", gzip.compress(b'{"text": "Porto"}'))
    with pytest.raises(InputError, match="an input that has changed"):
        run(linker, folder)


def test_a_store_that_goes_away_is_not_taken_for_a_damaged_file(folder, relay, monkeypatch):
    sources, open_url = find_sources([folder], folder / "out"), Url.open

    def open_and_go_away(self, mode):
        file, relay.is_open = open_url(self, mode), False
        return file

    monkeypatch.setattr(Url, "open", open_and_go_away)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    assert len(sources) == 2
    for source in sources:
        relay.is_open = True
        with pytest.raises(StoreError):
            list(read_parts(source, 2))

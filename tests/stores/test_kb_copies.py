"""KBs and models, into a store and out of it."""

import json
import shutil
import threading
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tests.manual import command
from tests.stores.conftest import KEY, SECRET

from nerlink import Linker, NerlinkError
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.copy import copy_kb
from nerlink.kb.folder import read_entities_of, stored_version
from nerlink.kb.mirror import KbMirror
from nerlink.kb.versions.history import read_history
from nerlink.model.fetching import local_model
from nerlink.model.files import DEFAULT_MODEL
from nerlink.storage.urls import StoreError, Url
from nerlink_cli.main import main


@pytest.fixture
def in_memory() -> str:
    """Another kind of store, and a faster one, for what does not hang on the kind."""
    return f"memory://{uuid.uuid4().hex}/kb"


def ids_in(folder) -> list[str]:
    return [entity.id for entity in read_entities_of(folder)]


def test_a_kb_goes_in_and_out_with_its_history_and_old_versions_leave(kbs, url, s3, in_memory, tmp_path):
    for kb in kbs:
        assert copy_kb(kb, url).version == stored_version(kb)
    kept = [stored_version(kb) for kb in kbs[1:]]
    assert {path.split("/")[3] for path in s3.find(f"{url}/versions")} == set(kept)
    copy_kb(url, in_memory)
    copy_kb(in_memory, tmp_path / "back")
    assert [each.version for each in read_history(tmp_path / "back").versions] == kept
    assert ids_in(tmp_path / "back") == ["2"]


def test_another_kb_in_a_store_is_replaced_only_if_that_is_meant(kbs, in_memory, linker, tmp_path, capsys):
    build_kb([Entity("staff", "Ada Brook")], staff := tmp_path / "staff", linker.model)
    copy_kb(kbs[0], in_memory)
    files = Url(in_memory).files()
    assert main(["kb", "copy", str(staff), in_memory]) == 1
    assert f"{in_memory} holds another KB" in capsys.readouterr().err and Url(in_memory).files() == files
    assert main(["kb", "copy", in_memory, str(staff)]) == 1
    assert main(["kb", "copy", str(staff), in_memory, "--replace"]) == 0
    assert ids_in(KbMirror(Url(in_memory)).fetch()) == ["staff"]


def test_a_copy_that_is_cut_off_publishes_nothing_and_the_next_ends_it(kbs, in_memory, monkeypatch):
    copy_kb(kbs[0], in_memory)
    upload, mirror = Url.upload, KbMirror(Url(in_memory))

    def upload_all_but_one(self, file):
        if file.name == "entities.jsonl":
            raise StoreError("cut off")
        upload(self, file)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="cut off"):
        patch.setattr(Url, "upload", upload_all_but_one)
        copy_kb(kbs[1], in_memory)
    assert ids_in(mirror.fetch()) == ["0"]
    copy_kb(kbs[1], in_memory)
    assert ids_in(mirror.fetch()) == ["1"]


def test_of_two_writers_at_once_one_is_told_and_the_store_stays_whole(kbs, in_memory, monkeypatch):
    upload, rivals = Url.upload, [kbs[1]]

    def upload_beside_a_rival(self, file):
        if file.name == "entities.jsonl" and rivals:
            copy_kb(rivals.pop(), in_memory)
        upload(self, file)

    monkeypatch.setattr(Url, "upload", upload_beside_a_rival)
    with pytest.raises(NerlinkError, match="another process has written"):
        copy_kb(kbs[0], in_memory)
    assert ids_in(KbMirror(Url(in_memory)).fetch()) == ["1"]


def test_damage_in_the_store_is_refused_and_mended_and_so_is_damage_in_the_copy(kbs, in_memory):
    copy_kb(kbs[0], in_memory)
    folder = KbMirror(Url(in_memory)).fetch()
    version = copy_kb(kbs[1], in_memory).version
    records = Url(in_memory) / "versions" / version / "entities.jsonl"
    records.write_bytes(records.read_bytes().replace(b"Oslo", b"Olso"))
    with pytest.raises(NerlinkError, match=f"{records} is missing or damaged"):
        KbMirror(Url(in_memory)).fetch()
    assert ids_in(folder) == ["0"]
    copy_kb(kbs[1], in_memory)
    mirror = KbMirror(Url(in_memory))
    assert ids_in(mirror.fetch()) == ["1"]
    (folder / "versions" / version / "entities.jsonl").unlink()
    assert ids_in(mirror.fetch()) == ["1"]


def test_a_frozen_store_is_given_up_on(url, relay, monkeypatch):
    monkeypatch.setattr("nerlink.storage.urls._PATIENCE_SECONDS", 0.1)
    relay.is_frozen = True
    with pytest.raises(StoreError, match="did not answer in time"):
        KbMirror(Url(url)).fetch()


def test_a_plain_web_server_is_a_store_to_read_from(kbs):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=kbs[2])) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert ids_in(KbMirror(Url(f"http://127.0.0.1:{server.server_port}/?signature=1")).fetch()) == [
                "2"
            ]
        finally:
            server.shutdown()


def test_other_files_in_a_store_are_left_alone(kbs, url, s3):
    s3.pipe_file(f"{url}/notes.txt", b"mine")
    with pytest.raises(NerlinkError, match=r"holds notes\.txt"):
        copy_kb(kbs[0], url)
    assert len(s3.find(url)) == 1


def test_link_takes_its_model_and_its_kb_from_a_store(kbs, url, s3, capsys, tmp_path):
    places = {"my-kb": str(kbs[1]), "s3://bucket/kb": f"{url}/kb"}
    *words, source, target = command("docs/deploying.md", "nerlink kb copy")[1:]
    assert main([*words, places[source], places[target]]) == 0
    capsys.readouterr()
    s3.put(f"{DEFAULT_MODEL}/", f"{url}/model/", recursive=True)
    flags = ["--model", f"{url}/model", "--kb", f"own={url}/kb", "--format", "jsonl", "--min-confidence", "0"]
    assert main(["link", "We flew to Oslo.", *flags]) == 0
    assert [(m["kb"], m["entity"]) for m in json.loads(capsys.readouterr().out)["mentions"]] == [("own", "1")]

    s3.pipe_file(f"{url}/model/tokenizer.json", b"{}")
    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(NerlinkError, match=f"{url}/model/tokenizer.json is missing or damaged"):
        local_model(Url(f"{url}/model"))


def test_a_linker_takes_the_stores_new_version_when_asked(kbs, in_memory):
    copy_kb(kbs[0], in_memory)
    linker = Linker.load(kb=in_memory)
    assert not linker.refresh_kb()
    copy_kb(kbs[1], in_memory)
    assert linker.refresh_kb()
    assert linker.kb.version == stored_version(kbs[1])


def test_credentials_in_a_url_are_used_and_never_shown(kbs, url, capsys):
    right, wrong = (url.replace("s3://", f"s3://{KEY}:{secret}@") for secret in (SECRET, "wrongsesame/1"))
    assert main(["kb", "copy", str(kbs[0]), right]) == 0
    assert main(["bench", "--kb", wrong]) == main(["kb", "copy", f"{right}/missing", "memory://x"]) == 1
    printed = "".join(capsys.readouterr())
    assert printed.count(url.replace("s3://", "s3://***@")) == 3
    assert "sesame" not in printed and KEY not in printed


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("s3://bucket/a@b/kb/", "s3://bucket/a@b/kb"),
        ("nowhere://ann:se/sa@me@host/kb", "nowhere://***@host/kb"),
        ("nowhere://sesame@host/kb?signature=sesame", "nowhere://***@host/kb"),
        ("nowhere://host:1/kb?from=a@b&signature=sesame", "nowhere://***"),
    ],
)
def test_a_url_is_shown_without_its_secrets(written, shown):
    assert (str(Url(written)), repr(Url(written))) == (shown, f"Url({shown!r})")


def test_a_command_that_writes_a_folder_refuses_a_url(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        main(["kb", "build", "entities.csv", "--out", "s3://ann:sesame@bucket/kb"])
    printed = capsys.readouterr().err
    assert "nerlink kb copy" in printed and "sesame" not in printed
    assert not list(tmp_path.iterdir())

"""What `nerlink serve` starts with, and what stops it from starting."""

import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import pytest

from nerlink import Linker
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.model.files import DEFAULT_MODEL
from nerlink_cli.main import main
from nerlink_server.settings import ServerSettings


@pytest.fixture(autouse=True)
def served(monkeypatch) -> list:
    """The linker and settings of each start that got as far as serving."""
    starts = []
    monkeypatch.setattr(
        "nerlink_server.server.serve_until_signalled", lambda *given: starts.append(given[:2])
    )
    monkeypatch.setattr("os._exit", lambda _: None)
    monkeypatch.setenv("NERLINK_PORT", "0")
    return starts


@pytest.fixture
def loads(linker, monkeypatch) -> list:
    calls = []

    def load(*folders, **choices):
        calls.append((folders, choices))
        return Linker(linker.model, linker.kb, choices["defaults"])

    monkeypatch.setattr(Linker, "load", load)
    return calls


def refusal(capsys, *flags) -> str:
    assert main(["serve", *map(str, flags)]) == 1
    return capsys.readouterr().err


def test_every_setting_has_a_flag_and_a_variable(served, loads, monkeypatch, tmp_path):
    monkeypatch.setattr("nerlink_server.server.check_settings", lambda _: None)
    words = {"host": "::1", "nif_uris": "dbpedia", "otel_endpoint": "http://127.0.0.1:1", "token": "secret"}
    words |= {
        "allow_anonymous": True,
        "shared_encoder": True,
        "allow_host": "a.test",
        "allow_origin": "https://b.test",
    }
    paths = {name: tmp_path / name for name in ("tls_cert", "tls_key", "tls_client_ca", "token_file")}
    values = {each.name: number for number, each in enumerate(fields(ServerSettings), 1)} | words | paths
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if name != "token"]
    flags = [flag.removesuffix("=True") for flag in flags]
    assert main(["serve", *flags]) == 0
    for name, value in values.items():
        monkeypatch.setenv(f"NERLINK_{name.upper()}", f"{value}\n")
    assert main(["serve"]) == 0
    values |= {name: [values[name]] for name in ("allow_host", "allow_origin")}
    assert [settings for _, settings in served] == [
        ServerSettings(**values | {"token": None}),
        ServerSettings(**values),
    ]


def test_variables_set_the_model_and_the_options_and_flags_outrank_them(served, loads, monkeypatch, tmp_path):
    (tmp_path / "ids.txt").write_text("Lisbon\n")
    for name, value in {
        "KB": "kb",
        "DEVICE": "CPU",
        "TOP_K": "3",
        "MIN_CONFIDENCE": "0.9",
        "CLASS_FILTER": "True",
        "CLASSES": "per, org",
        "VOCABULARY": f"a={tmp_path}/ids.txt, b={tmp_path}/ids.txt",
        "HOST": "",
        "HTTP_PORT": "tcp://127.0.0.1:8080",
    }.items():
        monkeypatch.setenv(f"NERLINK_{name}", value)
    monkeypatch.setattr("nerlink.cores.usable_cores", lambda: 3)
    monkeypatch.setattr("nerlink_server.machine.usable_memory", lambda: 2 * 2**30)
    assert main(["serve", "--min-confidence=0"]) == 0
    ((folders, choices),), ((linker, settings),) = loads, served
    assert (folders, choices["device"], choices["threads"]) == ((None, {"": "kb"}), "cpu", 3)
    options = linker.defaults
    assert (options.top_k, options.min_confidence, options.class_filter) == (3, 0, True)
    assert (options.classes, linker.info.candidate_sets) == (("PER", "ORG"), ("a", "b"))
    assert settings == ServerSettings(port=0, workers=2)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("PORT", "eighty", "NERLINK_PORT is 'eighty'; it must be a whole number"),
        ("DEVICE", "gpu", "NERLINK_DEVICE is 'gpu'; it must be one of auto, cpu, cuda"),
        ("CLASS_FILTER", "maybe", "must be true or false"),
        ("VOCABULARY", "ids.txt", "NERLINK_VOCABULARY: expected NAME=FILE"),
        ("MAX_PENDING_REQUESTS", "0", "max_pending_requests is 0"),
        ("ALLOW_HOST", "*", "give one name"),
        ("ALLOW_ORIGIN", "app.test", "give one site"),
        ("TOKEN", "", "NERLINK_TOKEN is empty"),
        ("TOKEN", "a secret", "one word"),
        ("TLS_CLIENT_CA", " ", "NERLINK_TLS_CLIENT_CA is empty"),
    ],
)
def test_a_bad_variable_stops_the_start_before_loading(loads, capsys, monkeypatch, name, value, words):
    monkeypatch.setenv(f"NERLINK_{name}", value)
    message = refusal(capsys)
    assert words in message and "secret" not in message and not loads


def test_beyond_loopback_it_starts_only_with_a_token_or_when_told_to(served, loads, capsys, monkeypatch):
    monkeypatch.setattr("nerlink_server.server.check_can_listen", lambda *_: None)
    monkeypatch.setenv("NERLINK_HOST", "0.0.0.0")
    assert "--allow-anonymous" in refusal(capsys) and not loads
    assert main(["serve", "--allow-anonymous"]) == 0
    monkeypatch.setenv("NERLINK_TOKEN", "sesame")
    assert main(["serve"]) == 0
    assert len(served) == 2


def test_a_token_is_not_taken_on_the_command_line(capsys):
    with pytest.raises(SystemExit):
        main(["serve", "--token", "secret"])
    message = capsys.readouterr().err
    assert "use --token-file or NERLINK_TOKEN" in message and "secret" not in message


def test_a_failed_start_is_logged_as_json_too(capsys):
    line = json.loads(refusal(capsys, "--log-format=json", "--model=nowhere"))
    assert line["level"] == "error" and "nowhere" in line["message"]


@pytest.mark.parametrize("name", ["NERLINK_DEVICE", "NERLINK_HTTP_PORT"])
def test_a_bad_variable_is_logged_as_json_too(capsys, monkeypatch, name):
    monkeypatch.setenv("NERLINK_LOG_FORMAT", "json")
    monkeypatch.setenv(name, "nonsense")
    assert name in json.loads(refusal(capsys))["message"]


def truncate(path: Path) -> None:
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    "name", ["weights.safetensors", "mention_encoder.onnx", "tokenizer.json", "manifest.json"]
)
def test_a_truncated_model_is_named(capsys, tmp_path, name):
    folder = shutil.copytree(DEFAULT_MODEL, tmp_path / "model")
    truncate(folder / name)
    message = refusal(capsys, "--model", folder)
    assert name in message and str(folder) in message


@pytest.fixture
def with_loaded_model(linker, monkeypatch):
    monkeypatch.setattr("nerlink.linker.load_model", lambda *_, **__: linker.model)


def test_any_truncated_file_of_a_kb_is_named(linker, with_loaded_model, capsys, tmp_path):
    folder = tmp_path / "kb"
    build_kb(iter([Entity("oslo", "Oslo", "A city", {"Christiania": 3})]), folder, linker.model)
    files = [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size]
    assert len(files) > 1
    for path in files:
        whole = path.read_bytes()
        truncate(path)
        assert path.name in refusal(capsys, "--kb", folder)
        path.write_bytes(whole)
    assert main(["serve", f"--kb={folder}"]) == 0


def test_a_kb_of_another_model_is_refused_with_both_versions(linker, with_loaded_model, capsys, tmp_path):
    build_kb(
        iter([Entity("oslo", "Oslo")]), tmp_path / "kb", replace(linker.model, vectors_version="0123456789ab")
    )
    message = refusal(capsys, "--kb", tmp_path / "kb")
    assert "0123456789ab" in message and linker.model.vectors_version in message
    assert "is a model, not a knowledge base" in refusal(capsys, "--kb", DEFAULT_MODEL)

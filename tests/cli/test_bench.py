import json

import pytest

from nerlink_cli.main import main


def test_a_real_server_is_driven_and_its_answers_are_counted(tmp_path, capsys, linker):
    texts = ["We flew from Lisbon to Oslo.", "Kenya and Brazil signed the accord.", ""]
    corpus = tmp_path / "texts.jsonl"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    loads = ["--seconds", "0.5", "--clients", "2", "--rate", "12"]

    assert main(["bench", "--input", str(corpus), "--rounds", "1", *loads, "--format", "json"]) == 0

    speed = json.loads(capsys.readouterr().out)
    assert (speed["documents"], speed["entities"], speed["device"]) == (3, len(linker.kb), linker.info.device)
    mentions = sum(len(linker.link(text)) for text in texts)
    closed, fixed = speed["closed_loop"], speed["fixed_rate"]
    assert (closed["clients"], fixed["rate"], closed["refused"], fixed["refused"]) == (2, 12, 0, 0)
    for run in (speed, fixed):  # each sent every text equally often
        assert 3 * run["mentions_per_second"] / run["documents_per_second"] == pytest.approx(mentions)
    for run in (speed, closed, fixed):
        assert list(run["latency_milliseconds"]) == ["p50", "p95", "p99"]
        assert list(run["stage_milliseconds"]) == ["admit", "queue", "prepare", "encode", "finish"]


def test_a_server_that_cannot_start_gives_its_reason(tmp_path, capfd):
    assert main(["bench", "--kb", str(tmp_path / "absent")]) == 1
    assert "there is no such folder" in capfd.readouterr().err


@pytest.mark.parametrize("flag", ["--rounds=0", "--seconds=-1", "--clients=0", "--rate=0", "--rate=nan"])
def test_an_impossible_load_is_refused(capsys, flag):
    assert main(["bench", flag]) == 1
    assert f"{flag.partition('=')[0]} is " in capsys.readouterr().err

import json

import pytest

from nerlink_cli.main import main


def test_a_real_server_is_driven_and_its_answers_are_counted(tmp_path, capsys, linker):
    texts = ["We flew from Lisbon to Oslo.", "Kenya and Brazil signed the accord.", ""]
    corpus = tmp_path / "texts.jsonl"
    corpus.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    assert main(["bench", "--input", str(corpus), "--rounds", "1", "--format", "json"]) == 0

    speed = json.loads(capsys.readouterr().out)
    assert (speed["documents"], speed["entities"], speed["device"]) == (3, len(linker.kb), linker.info.device)
    mentions = 3 * speed["mentions_per_second"] / speed["documents_per_second"]
    assert mentions == pytest.approx(sum(len(linker.link(text)) for text in texts))


def test_a_server_that_cannot_start_gives_its_reason(tmp_path, capfd):
    assert main(["bench", "--kb", str(tmp_path / "absent")]) == 1
    assert "there is no such folder" in capfd.readouterr().err

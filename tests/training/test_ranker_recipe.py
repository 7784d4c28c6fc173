import runpy
from concurrent.futures import ThreadPoolExecutor

import yaml
from tests.training.tiny import same_weights

from nerlink.corpora import read_corpus
from nerlink.entities import read_entities
from nerlink.kb.build.whole import build_kb
from nerlink.linker import Linker
from nerlink_training.checkpoint import Checkpoint


def test_the_module_gives_a_model_a_new_ranker_that_links(world, tmp_path, monkeypatch):
    entities, news, dev = (world.folder / f"{name}.jsonl" for name in ("entities", "news", "dev"))
    corpora = [{"path": str(news), "views": 6, "counts": "labelled"}, {"path": str(dev), "is_dev": True}]
    lesson = {"name": "world", "entities": str(entities), "labelled": [str(news)], "corpora": corpora}
    recipe = {"fitting": {"epochs": 4, "learning_rate": 5e-3}, "min_confidence": 0.25, "lessons": [lesson]}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    arguments = [tmp_path / "recipe.yaml", "--model", world.model, "--out", tmp_path / "run"]
    monkeypatch.setattr("sys.argv", ["ranking", *map(str, arguments)])
    # Worker processes would each import PyTorch, and its settings would outlast the test.
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    for setting in ("set_num_threads", "set_flush_denormal"):
        monkeypatch.setattr(f"torch.{setting}", lambda _: None)

    monkeypatch.setattr("logging.basicConfig", lambda **_: None)

    runpy.run_module("nerlink_training.ranking", run_name="__main__")

    before, after = Checkpoint.load(world.model), Checkpoint.load(tmp_path / "run")
    assert same_weights(before, after, "graphs.mention_encoder")
    assert not same_weights(before, after, "graphs.ranker")
    assert after.settings.defaults.min_confidence == 0.25
    linker = Linker(after.model(), build_kb(read_entities(entities), tmp_path / "kb", after.model()))
    first = next(read_corpus(dev))
    assert [mention.entity.id for mention in linker.link(first.text)] == ["Ada Brook", "Marlow"]

"""Give a model a new ranker, fitted on many KBs.

    python -m nerlink_training.ranking RECIPE --out DIR [--model DIR] [--without LESSON...]

It writes a checkpoint for `nerlink export`. KBs and features are kept in DIR/work, so a second run only fits.
"""

import argparse
import logging
import multiprocessing
import pickle
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import torch

from nerlink.cores import usable_cores
from nerlink.kb.build.workers import use_one_core
from nerlink.kb.folder import open_kb
from nerlink.model.files import DEFAULT_MODEL
from nerlink.model.folder import load_model
from nerlink_training.checkpoint import Checkpoint
from nerlink_training.config import read_recipe
from nerlink_training.ranking.cases import Case
from nerlink_training.ranking.fitting import fit_rankers
from nerlink_training.ranking.lessons import corpus_cases, lesson_kb
from nerlink_training.ranking.recipe import RankerRecipe, matches
from nerlink_training.train import WORK

log = logging.getLogger("nerlink.train")


def refit(recipe: RankerRecipe, model_folder: Path | None, out: Path, without: Sequence[str] = ()) -> None:
    """The lessons that match a pattern of `without` are neither learned from nor chosen on."""
    work, model = out / WORK, load_model(model_folder, device="cpu")
    work.mkdir(parents=True, exist_ok=True)
    lessons = [each for each in recipe.all_lessons() if not matches(each.name, without)]
    corpora = [(lesson, corpus) for lesson in lessons for corpus in lesson.corpora]
    with ProcessPoolExecutor(usable_cores(), multiprocessing.get_context("spawn"), use_one_core) as pool:
        log.info("building %d KBs", len(lessons))
        folders = list(pool.map(partial(lesson_kb, model_folder=model_folder, work=work), lessons))
        log.info("reading %d corpora", len(corpora))
        cases_of = partial(corpus_cases, model_folder=model_folder, work=work, seed=recipe.seed)
        files = list(pool.map(cases_of, *zip(*corpora, strict=True)))
    opened = lru_cache(1)(partial(open_kb, model=model))
    kbs = {lesson.name: partial(opened, folder) for lesson, folder in zip(lessons, folders, strict=True)}
    training, dev = list[Case](), list[Case]()
    for (lesson, corpus), file in zip(corpora, files, strict=True):
        source = f"{lesson.name.rstrip('-0123456789')}/{corpus.path.name.partition('.')[0]}"
        cases = (
            replace(
                case, kb=kbs[lesson.name], weight=corpus.weight, nil_weight=corpus.nil_weight, source=source
            )
            for case in pickle.loads(file.read_bytes())
        )
        (dev if corpus.is_dev else training).extend(cases)
    torch.set_num_threads(1)  # its products are too small for more
    torch.set_flush_denormal(True)
    checkpoint = Checkpoint.load(model_folder or DEFAULT_MODEL)
    fit_rankers(checkpoint, training, dev, recipe.fitting, recipe.seed, is_new=True)
    checkpoint.update(defaults=replace(checkpoint.settings.defaults, min_confidence=recipe.min_confidence))
    checkpoint.save(out)


def main() -> None:
    parser = argparse.ArgumentParser(description="Give a model a new ranker, fitted on many KBs.")
    parser.add_argument("recipe", type=Path, metavar="RECIPE")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--model", type=Path, metavar="DIR", help="default: the packaged model")
    parser.add_argument(
        "--without", nargs="+", default=[], metavar="LESSON", help="names, or patterns of them"
    )
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    log.setLevel(logging.INFO)
    refit(read_recipe(arguments.recipe, RankerRecipe), arguments.model, arguments.out, arguments.without)


if __name__ == "__main__":
    main()

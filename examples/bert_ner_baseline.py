"""A baseline through the adapter: dslim/bert-base-NER finds names, and each gets its most frequent entity.

python examples/bert_ner_baseline.py ENTITIES --labelled TRAIN --gold TEST... --out DIR
python examples/bert_ner_baseline.py ENTITIES --labelled TRAIN --serve 8090
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from nerlink.corpora import read_corpus
from nerlink.entities import read_entities
from nerlink.errors import NerlinkError
from nerlink_evaluation.adapter import Adapter, CandidateTable, nif_server
from nerlink_evaluation.gold import corpus_name, read_gold, read_redirects
from nerlink_evaluation.predictions import write_predictions
from nerlink_evaluation.scores import score
from nerlink_evaluation.systems.running import run_system

MODEL = "dslim/bert-base-NER"
MAX_SUBWORDS = 256


class NameFinder:
    """Words in, word positions out, as a tagger trained on CoNLL-2003 expects."""

    def __init__(self, bfloat16: bool) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModelForTokenClassification.from_pretrained(MODEL).eval()
        self.bfloat16 = bfloat16

    def subwords(self, word: str) -> Iterator[tuple[str, tuple[int, int]]]:
        pieces = self.tokenizer(word, add_special_tokens=False, return_offsets_mapping=True)
        return zip(pieces.tokens(), pieces["offset_mapping"], strict=True)

    def __call__(self, words: list[str]) -> list[tuple[int, int]]:
        encoded = self.tokenizer(words, is_split_into_words=True, truncation=True, return_tensors="pt")
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            labels = self.model(**encoded).logits[0].argmax(-1).tolist()
        tags: dict[int, str] = {}
        for word, label in zip(encoded.word_ids(), labels, strict=True):
            if word is not None:
                tags.setdefault(word, self.model.config.id2label[label])  # a word's first piece decides
        spans: list[tuple[int, int]] = []
        for word, tag in tags.items():
            if tag.startswith("I-") and tags.get(word - 1, "O")[2:] == tag[2:]:
                spans[-1] = (spans[-1][0], word + 1)
            elif tag != "O":
                spans.append((word, word + 1))
        return spans


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("entities", type=Path, help="an entity file, whose aliases have counts")
    parser.add_argument("--labelled", type=Path, help="a training corpus that adds to the counts")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--gold", type=Path, nargs="+", help="score these, with tokenization on and off")
    task.add_argument("--serve", type=int, metavar="PORT", help="answer NIF requests on this loopback port")
    parser.add_argument("--redirects", type=Path, action="append", default=[])
    parser.add_argument("--out", type=Path, help="a folder for the predictions")
    parser.add_argument("--bfloat16", action="store_true", help="faster on a CPU that has it")
    return parser.parse_args()


def main(arguments: argparse.Namespace) -> None:
    table = CandidateTable()
    table.add_entities(read_entities(arguments.entities))
    if arguments.labelled:
        table.add_documents(read_corpus(arguments.labelled))
    finder = NameFinder(arguments.bfloat16)
    systems = {
        setting: Adapter(finder, "words", tokenize, finder.subwords, MAX_SUBWORDS, table)
        for setting, tokenize in (("conll-tokens", True), ("whitespace-tokens", False))
    }
    if arguments.serve:
        nif_server(systems["conll-tokens"], port=arguments.serve).serve_forever()
    redirects = read_redirects(*arguments.redirects)
    for path in arguments.gold:
        gold = read_gold(path)
        for setting, system in systems.items():
            answers = run_system(system, gold)
            name = f"bert-ner.{setting}.{corpus_name(path)}"
            if arguments.out:
                write_predictions(arguments.out / f"{name}.jsonl.gz", answers)
            links = score(gold, answers.predictions, redirects).micro
            print(
                f"{name}: precision {links.precision:.2f}, recall {links.recall:.2f}, F1 {links.f1:.2f}, "
                f"{len(answers.failures)} documents failed",
                flush=True,
            )


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except NerlinkError as error:
        sys.exit(str(error))

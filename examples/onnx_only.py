"""Mentions, classes and vectors from a model folder, with only onnxruntime, tokenizers and NumPy.

    python examples/onnx_only.py engine/nerlink/default_model "Angela Merkel flew to Lisbon."

docs/onnx.md describes each graph. This is for the default architecture, with a WordPiece tokenizer.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers

OUTSIDE, BEGIN, INSIDE = 0, 1, 2
SPECIAL_SHAPE, NAME_TOKENS, POOLED_TOKENS = 8, 12, 32


class Model:
    def __init__(self, folder):
        folder = Path(folder)
        self.settings = json.loads((folder / "manifest.json").read_bytes())["settings"]
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.encode_special_tokens = True  # a literal "[SEP]" is text
        self.encoder, self.span_encoder, self.classifier = (
            onnxruntime.InferenceSession(folder / f"{name}.onnx")
            for name in ("mention_encoder", "span_encoder", "ner_classifier")
        )

    def mentions(self, text):
        """Each has `start`, `end`, `text`, `ner_class`, `probabilities` by class, and `vector`."""
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        if not tokens.ids:
            return []
        states, topics, tags = self.read(tokens.ids, shapes_of(text, tokens.offsets))
        found = []
        for first, stop in tagged(tokens.word_ids, tags, self.settings["mention_threshold"]):
            start, end = tokens.offsets[first][0], tokens.offsets[stop - 1][1]
            spans = np.concatenate([states[first:stop][:POOLED_TOKENS].mean(axis=0), topics[first]])[None]
            name = self.tokenizer.encode(text[start:end].lower(), add_special_tokens=False).ids
            names = np.array([(name + [0] * NAME_TOKENS)[:NAME_TOKENS]], np.int64)
            ((vector,),) = self.span_encoder.run(None, {"spans": spans, "names": names})
            ((logits,),) = self.classifier.run(None, {"spans": spans})
            found.append(
                {
                    "start": start,
                    "end": end,
                    "text": text[start:end],
                    "ner_class": self.settings["classes"][logits.argmax()],
                    "probabilities": softmax(logits),
                    "vector": vector,
                }
            )
        return found

    def read(self, ids, shapes):
        """For each token: its state, the mean state of its window, and its tags' probabilities."""
        size, lead, overlap = (self.settings[f"{name}_tokens"] for name in ("window", "lead", "overlap"))
        opening, closing = (
            [(self.settings["special_tokens"][key], SPECIAL_SHAPE)] for key in ("first", "last")
        )
        tokens, rest = list(zip(ids, shapes, strict=True)), len(ids) - overlap
        count = 1 if len(ids) <= size - 2 else math.ceil(rest / (size - lead - overlap - 3))
        parts = []
        for number in range(count):
            start, end = rest * number // count, rest * (number + 1) // count + overlap
            before = opening + (tokens[:lead] + closing if number else [])
            own_ids, own_shapes = np.array(before + tokens[start:end] + closing, np.int64).T[:, None]
            inputs = {"ids": own_ids, "shapes": own_shapes, "mask": np.ones_like(own_ids)}
            (states,), (logits,) = self.encoder.run(None, inputs)
            # Two windows share the tokens that both have read, half and half.
            kept = slice(
                len(before) + (overlap // 2 if number else 0),
                -1 - ((overlap + 1) // 2 if number < count - 1 else 0),
            )
            topics = np.broadcast_to(states.mean(axis=0), states.shape)
            parts.append((states[kept], topics[kept], softmax(logits[kept])))
        return [np.concatenate(each) for each in zip(*parts, strict=True)]


def shapes_of(text, offsets):
    """1 if a token starts with a capital, plus 2 if it ends with one, plus 4 if it touches the one before."""
    earlier_ends = [-1, *(end for _, end in offsets)]
    return [
        text[start].isupper() + 2 * text[end - 1].isupper() + 4 * (start <= earlier_end)
        for (start, end), earlier_end in zip(offsets, earlier_ends, strict=False)
    ]


def tagged(word_ids, tags, threshold):
    """The token range of each name. A word goes by its first token."""
    ranges = []
    for token, word in enumerate(word_ids):
        follows = bool(ranges) and ranges[-1][1] == token
        if token and word == word_ids[token - 1]:
            is_named = joins = follows
        else:
            is_named = 1 - tags[token, OUTSIDE] > threshold
            joins = follows and tags[token, INSIDE] >= tags[token, BEGIN]
        if is_named and joins:
            ranges[-1][1] = token + 1
        elif is_named:
            ranges.append([token, token + 1])
    return ranges


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"usage: {sys.argv[0]} MODEL_FOLDER TEXT")
    for mention in Model(sys.argv[1]).mentions(sys.argv[2]):
        print(
            *(mention[key] for key in ("start", "end", "text", "ner_class")), mention["vector"][:3], sep="\t"
        )

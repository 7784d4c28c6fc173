import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import InputError, LimitError, Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kernels import lib
from nerlink.limits import MAX_SPAN_CHARS, MAX_SPANS, MAX_TEXT_CHARS, MAX_TOP_K
from nerlink.model.encoded import EncodedText
from nerlink.pipeline.setting import Setting
from nerlink.pipeline.stages import link_texts

FILLER = "The members then went through the next item on the list. "
RANKED = LinkOptions(top_k=3, min_confidence=0)
REQUESTS = [
    ("Jordan beat Chad in the final.", None),
    ("", None),
    ("🎉 Cafe\u0301 in Zurich [SEP]\r\n", [(11, 17)]),
    ("Kenya", [(0, 5)]),
    ("Merkel met the World Health Organization (WHO). Angela Merkel thanked the WHO.", None),
    ("Merkel spoke.", None),
    ("Kenya and Brazil signed the accord in Lisbon, said a minister from Peru.", None),
    (f"We met in Oslo. {FILLER * 20}Then we flew to Nairobi.", None),
]


def spans_of(mentions) -> list[tuple[int, int]]:
    return [(mention.start, mention.end) for mention in mentions]


@pytest.fixture(scope="module")
def alone(linker):
    return [linker.link(text, spans, RANKED) for text, spans in REQUESTS]


@pytest.fixture(scope="module")
def encoded(linker):
    jobs = [linker.prepare(*request) for request in REQUESTS]
    return [EncodedText(job.tokens, job.windows, linker.encode(job.windows)) for job in jobs]


@settings(max_examples=8)
@given(chosen=st.lists(st.sampled_from(range(len(REQUESTS))), min_size=2, max_size=6))
def test_an_answer_is_the_same_alone_and_in_any_batch(linker, alone, assert_same_mentions, chosen):
    jobs = [linker.prepare(*REQUESTS[number], RANKED) for number in chosen]
    encoded = iter(linker.encode([window for job in jobs for window in job.windows]))
    for number, job in zip(chosen, jobs, strict=True):
        assert_same_mentions(linker.finish(job, [next(encoded) for _ in job.windows]), alone[number])


@settings(max_examples=12)
@given(chosen=st.lists(st.sampled_from(range(len(REQUESTS))), min_size=2, max_size=40))
def test_the_stages_answer_a_batch_as_they_do_each_text(linker, alone, encoded, assert_same_mentions, chosen):
    setting = Setting(linker.model, linker.kb, linker.resolve(RANKED))
    answers = link_texts(setting, [encoded[each] for each in chosen], [REQUESTS[each][1] for each in chosen])
    for number, answer in zip(chosen, answers, strict=True):
        assert_same_mentions(answer, alone[number])


def test_a_given_name_keeps_its_meaning_beside_a_tagged_one(model, tmp_path, assert_same_mentions):
    rows = [Entity(str(n), name) for n, name in enumerate(["Greek salad", "Olive oil", "Roman bread", "Tea"])]
    linker = Linker(model, build_kb(rows, tmp_path / "kb", model))
    jobs = [linker.prepare("We flew to Athens on Monday."), linker.prepare("Athens", [(0, 6)])]
    texts = [EncodedText(job.tokens, job.windows, linker.encode(job.windows)) for job in jobs]
    _, answer = link_texts(Setting(model, linker.kb, linker.resolve(RANKED)), texts, [None, [(0, 6)]])
    assert_same_mentions(answer, linker.link("Athens", [(0, 6)], RANKED))


def test_threads_share_a_linker(linker, alone, assert_same_mentions):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda request: linker.link(*request, RANKED), REQUESTS * 2))
    for answer, expected in zip(answers, alone * 2, strict=True):
        assert_same_mentions(answer, expected)


def test_link_many_reads_nothing_ahead_with_batches_of_one(linker):
    texts = iter(["Rain fell in Madrid.", "unread"])
    assert next(linker.link_many(texts, batch_size=1)) == linker.link("Rain fell in Madrid.")
    assert list(texts) == ["unread"]


@pytest.mark.parametrize("text", ["", "\n \n\t", "\u200b\0"])
def test_blank_text_has_no_mentions(linker, text):
    assert linker.link(text) == []


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("The order came from Nokia/Ericsson and Apple Inc.", [(20, 25), (26, 34), (39, 48)]),
        ("Lisbon", [(1, 3), (2, 6)]),
        ("She joined the Bank of England.", [(23, 30), (15, 30), (15, 19)]),
        (" \t\n", [(0, 1), (1, 3)]),
        (" Oslo  ", [(0, 1), (5, 7)]),
        ("Lisbon", []),
    ],
    ids=["punctuation", "inside tokens", "nested and unsorted", "blank text", "blank spans", "none"],
)
def test_given_spans_get_one_answer_each_in_their_order(linker, text, spans):
    assert spans_of(linker.link(text, spans)) == spans


def test_a_repeated_span_gets_the_same_answer_again(linker):
    text, spans = "Lisbon and Oslo", [(0, 6), (11, 15)]
    lisbon, oslo = linker.link(text, spans)
    assert linker.link(text, [*spans, (0, 6)]) == [lisbon, oslo, lisbon]


def test_given_spans_may_cross_windows(linker):
    text = FILLER * (linker.model.settings.window_tokens // 10)
    job = linker.prepare(text)
    seam = job.windows[1].owned.start
    spans = [(job.tokens.starts[seam - 1], job.tokens.ends[seam]), (300, 300 + MAX_SPAN_CHARS)]
    spans.append((len(text) - 6, len(text)))
    assert spans_of(linker.link(text, spans)) == spans


def test_mentions_of_several_passages_keep_their_own_candidates(small):
    names = ["Heron", "Marlow", "Boiler"] * (lib.PASSAGE_MENTIONS // 3 + 1)
    text = "".join(f"{name:8}" for name in names)
    spans = [(8 * number, 8 * number + len(name)) for number, name in enumerate(names)]
    mentions = small.link(text, spans, LinkOptions(candidates="aliases", top_k=5))
    expected = [{"town", "club"} if name == "Marlow" else {"kettle", "bicycle"} for name in names]
    assert [{candidate.entity.id for candidate in m.candidates} for m in mentions] == expected


@pytest.mark.parametrize("span", [(-1, 2), (2, 2), (3, 2), (0, 7), (0.5, 2), ("0", "2"), (None, 2)])
def test_an_impossible_span_is_refused_without_quoting_the_text(linker, span):
    with pytest.raises(InputError, match=r"^span 2 ") as raised:
        linker.link("Secret", [(0, 6), span])
    assert "Secret" not in str(raised.value)


def test_spans_may_be_an_array(linker):
    assert spans_of(linker.link("Lisbon and Oslo", np.array([[0, 6], [11, 15]]))) == [(0, 6), (11, 15)]


def test_bytes_are_refused(linker):
    with pytest.raises(InputError, match="must be a str, not bytes"):
        linker.link(b"Lisbon")


@pytest.mark.parametrize(
    ("limit", "request_of"),
    [
        (MAX_TEXT_CHARS, lambda size: ("Oslo".rjust(size), [(size - 4, size)])),
        (MAX_SPANS, lambda size: ("Oslo", [(0, 4)] * size)),
        (MAX_SPAN_CHARS, lambda size: ("🎉" * size, [(0, size)])),
    ],
    ids=["text", "spans", "span"],
)
def test_limits_just_under_at_and_over(linker, limit, request_of):
    for text, spans in map(request_of, (limit - 1, limit)):
        assert spans_of(linker.link(text, spans)) == spans
    with pytest.raises(LimitError, match=f"limit (is|of) {limit:,}"):
        linker.link(*request_of(limit + 1))


@pytest.mark.parametrize("top_k", [1, 5, MAX_TOP_K - 1, MAX_TOP_K])
def test_top_k_gives_distinct_entities_in_falling_order(linker, top_k):
    text, spans = "The ferry reached Georgia at dawn.", [(18, 25)]
    options = LinkOptions(top_k=top_k, min_confidence=0, class_filter=False, class_decoding="off")
    (mention,) = linker.link(text, spans, options)
    ids = [candidate.entity.id for candidate in mention.candidates]
    confidences = [candidate.confidence for candidate in mention.candidates]
    records = linker.kb.tables.records
    assert min(top_k, 5) <= len(set(ids)) == len(ids) <= top_k
    assert [c.entity.name for c in mention.candidates] == [records[row].name for row in records.rows_of(ids)]
    assert confidences == sorted(confidences, reverse=True) and sum(confidences) <= 1 + 1e-5
    assert (mention.entity, mention.confidence) == (mention.candidates[0].entity, confidences[0])
    assert linker.link(text, spans, replace(options, top_k=0)) == [replace(mention, candidates=())]


def test_min_confidence_parts_a_link_from_nil(small):
    def link(least: float):
        return small.link("Heron", [(0, 5)], LinkOptions(min_confidence=least, top_k=10))[0]

    best = link(0)
    assert link(best.confidence) == best
    nil = link(np.nextafter(best.confidence, 1))
    assert (nil.entity, nil.ner_class, nil.candidates) == (None, nil.predicted_class, best.candidates)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"top_k": MAX_TOP_K + 1}, LimitError, f"the limit is {MAX_TOP_K}"),
        ({"top_k": -1}, InputError, "at least 0"),
        ({"class_top_k": 0}, InputError, "at least 1"),
        ({"class_top_k": 10**30}, LimitError, "the limit is 1,000"),
        ({"classes": ["PER"] * 1_001}, LimitError, "the limit is 1,000"),
        ({"min_confidence": 1.01}, InputError, "between 0 and 1"),
        ({"class_threshold": float("nan")}, InputError, "between 0 and 1"),
        ({"candidates": "some"}, InputError, "all, aliases, none"),
        ({"class_decoding": "on"}, InputError, "off, soft, hard"),
        ({"markup": "html"}, InputError, "auto, markdown, none"),
        ({"classes": "PER"}, InputError, "not one string"),
        ({"classes": ("CITY",)}, InputError, "among PER"),
        ({"candidate_set": "absent"}, InputError, "none were loaded"),
    ],
)
def test_a_bad_option_is_refused_with_what_is_allowed(small, options, error, words):
    with pytest.raises(error, match=words):
        small.link("", options=LinkOptions(**options))


def test_a_request_overrides_the_linker_which_overrides_the_model(model, small):
    linker = Linker(model, small.kb, LinkOptions(top_k=4, min_confidence=0.9, class_filter=True))
    resolved = linker.resolve(LinkOptions(min_confidence=0, class_filter=False))
    expected = replace(model.settings.defaults, top_k=4, min_confidence=0, class_filter=False, markup="auto")
    assert resolved == expected


def test_serving_imports_no_training_library(small_kb):
    code = (
        "import sys, nerlink, nerlink_cli.main, nerlink_server.server\n"
        "nerlink.Linker.load(kb=sys.argv[1]).link('Heron', [(0, 5)])\n"
        "print(*sorted({'onnxruntime', 'faiss', 'torch', 'transformers'} & set(sys.modules)))"
    )
    ran = subprocess.run([sys.executable, "-c", code, small_kb], capture_output=True, text=True)
    assert ran.stdout.split() == ["faiss", "onnxruntime"], ran.stderr

"""A spaCy component, found by its entry point: `nlp.add_pipe("nerlink")`."""

from typing import Any

from spacy.language import Language
from spacy.pipeline import Pipe

# What spaCy's English models call numbers. They are no names, and a KB has namesakes for many.
_NUMBER_LABELS = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]

# spaCy writes these to disk with the pipeline, so a token is not among them.
_DEFAULTS: dict[str, Any] = {
    "link_ents": False,
    "skip_labels": _NUMBER_LABELS,
    "options": {},
    "model": None,
    "kb": None,
    "small": False,
    "target": None,
    "tls": None,
    "allow_plaintext_token": False,
    "timeout": None,
}


@Language.factory(
    "nerlink",
    default_config=_DEFAULTS,
    assigns=[
        "doc.ents",
        "token.ent_iob",
        "token.ent_type",
        "token.ent_kb_id",
        "doc._.nerlink",
        "span._.nerlink",
    ],
)
def make_component(
    nlp: Language,
    name: str,
    link_ents: bool,
    skip_labels: list[str],
    options: dict[str, Any],
    model: str | None,
    kb: str | dict[str, str | None] | None,
    small: bool,
    target: str | list[str] | None,
    tls: bool | dict[str, str] | None,
    allow_plaintext_token: bool,
    timeout: float | None,
) -> Pipe:
    # spaCy imports every entry point for every pipeline, and most need no gRPC.
    from nerlink_spacy.backends import InProcess, OnServer
    from nerlink_spacy.component import Component

    if target is None:
        _refuse("without a target", tls=tls, allow_plaintext_token=allow_plaintext_token, timeout=timeout)
        return Component(name, InProcess(options, model, kb, small), link_ents, skip_labels)
    _refuse("with a target; give it to `nerlink serve`", model=model, kb=kb, small=small)
    backend = OnServer(options, target, tls, allow_plaintext_token, timeout)
    return Component(name, backend, link_ents, skip_labels)


def _refuse(case: str, **settings: object) -> None:
    for setting, value in settings.items():
        if value:
            raise ValueError(f"nerlink: {setting} has no effect {case}")

"""Reads an OBO ontology's terms as entities.

Only the few tags that name a term are parsed. Published ontologies break the grammar in others, and a
whole parser refuses them for it.
"""

import re
from collections.abc import Iterator
from typing import Any

from nerlink.errors import InputError
from nerlink.formats.table_files import TableFile

_SYNONYM_TAGS = ("synonym", "exact_synonym", "narrow_synonym", "broad_synonym", "related_synonym")
_FIELD_OF_TAG = {"id": "id", "name": "name", "namespace": "types", "is_obsolete": "is_obsolete"}
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_COMMENT = re.compile(r"\s!(?:\s|$)")
_QUALIFIERS = re.compile(r"\s\{[^\s{}=]++=[^{}]*+\}$")
_ESCAPE = re.compile(r"\\(.)")


def read_terms(file: TableFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """By their first lines. Obsolete terms are left out, and so are imported ones that have no name here."""
    for number, term in _stanzas(file):
        if term.pop("is_obsolete", "").lower() != "true" and term.get("name"):
            yield number, term


def _stanzas(file: TableFile) -> Iterator[tuple[int, dict[str, Any]]]:
    start, term = 0, dict[str, Any]()
    for number, line in file.lines():
        tag, _, value = map(str.strip, line.partition(":"))
        if tag.startswith("["):
            if start:
                yield start, term
            start, term = number * tag.lower().startswith("[term]"), {"aliases": []}
        elif start and tag in _FIELD_OF_TAG:
            plain = _QUALIFIERS.sub("", _COMMENT.split(value, 1)[0].rstrip())
            if term.setdefault(_FIELD_OF_TAG[tag], _unescaped(plain)) != _unescaped(plain) and tag == "id":
                raise InputError(f"{file}:{number}: the term has a second id; start each one with [Term]")
        elif start and (tag == "def" or tag in _SYNONYM_TAGS):
            if not (quoted := _QUOTED.match(value)):
                raise InputError(f"{file}:{number}: the text of a {tag} must stand in quotes")
            if tag == "def":
                term["description"] = _unescaped(quoted[1])
            else:
                term["aliases"].append(_unescaped(quoted[1]))
    if start:
        yield start, term


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: " " if escape[1] in "ntW" else escape[1], text).strip()

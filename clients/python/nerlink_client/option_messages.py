"""LinkOptions to and from their message. Both directions raise ValueError for an unknown choice."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from nerlink_client.requests import LinkOptions
from nerlink_client.v1 import linker_pb2 as pb

_ENUM_VALUES: dict[str, dict[str, int]] = {
    "candidates": {
        "all": pb.CANDIDATE_MODE_ALL,
        "aliases": pb.CANDIDATE_MODE_ALIASES,
        "none": pb.CANDIDATE_MODE_NONE,
    },
    "class_decoding": {
        "off": pb.CLASS_DECODING_OFF,
        "soft": pb.CLASS_DECODING_SOFT,
        "hard": pb.CLASS_DECODING_HARD,
    },
    "markup": {"auto": pb.MARKUP_AUTO, "markdown": pb.MARKUP_MARKDOWN, "none": pb.MARKUP_NONE},
}


def options_message(*layers: LinkOptions) -> pb.LinkOptions:
    """The later layers lie over the earlier ones."""
    values: dict[str, Any] = {
        field.name: value
        for layer in layers
        for field in fields(LinkOptions)
        if (value := getattr(layer, field.name)) is not None
    }
    for name, numbers in _ENUM_VALUES.items():
        if name in values:
            values[name] = _look_up(name, numbers, values[name])
    if "classes" in values:
        values["classes"] = pb.ClassList(names=listed_strings("classes", values["classes"]))
    if "kbs" in values:
        values["kbs"] = listed_strings("kbs", values["kbs"])
    if "where" in values:
        values["where"] = _where_message(values["where"])
    return pb.LinkOptions(**values)


def read_options(message: pb.LinkOptions) -> LinkOptions:
    values: dict[str, Any] = {field.name: value for field, value in message.ListFields()}
    for name, numbers in _ENUM_VALUES.items():
        if number := values.pop(name, 0):
            values[name] = _look_up(name, {value: word for word, value in numbers.items()}, number)
    if "classes" in values:
        values["classes"] = tuple(message.classes.names)
    if "kbs" in values:
        values["kbs"] = tuple(message.kbs)
    if "where" in values:
        values["where"] = {heading: tuple(message.where[heading].values) for heading in sorted(message.where)}
    return LinkOptions(**values)


def listed_strings(name: str, strings: Iterable[str]) -> list[str]:
    if isinstance(strings, str):
        raise ValueError(f"{name} must be a sequence of strings, not one string")
    listed = list(strings) if isinstance(strings, Iterable) else None
    if listed is None or not all(isinstance(each, str) for each in listed):
        raise ValueError(f"{name} must be a sequence of strings")
    return listed


def _where_message(where: object) -> dict[str, pb.ValueList]:
    """A lone value stands for a list of one."""
    if not isinstance(where, Mapping):
        raise ValueError("where must map headings to their allowed values")
    return {
        heading: pb.ValueList(
            values=[each] if isinstance(each, str) else listed_strings("where's values", each)
        )
        for heading, each in where.items()
    }


def _look_up(option: str, table: dict[Any, Any], key: object) -> Any:
    if key not in table:
        raise ValueError(f"{option} must be one of {', '.join(_ENUM_VALUES[option])}")
    return table[key]

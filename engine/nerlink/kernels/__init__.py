"""The pipeline's loops and the int8 encoder, in C, and the way to call them. Each has an `interface.h`."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nerlink.kernels._interface import ffi

__all__ = ["Struct", "column_names", "ffi", "lib", "run"]

lib: Any = ffi.dlopen(str(Path(__file__).with_name("_kernels.so")))

_DTYPES = {
    "_Bool": np.dtype(bool),
    "float": np.dtype(np.float32),
    **{f"{kind}{bits}_t": np.dtype(f"{kind}{bits}") for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}
_Plan = list[tuple[str, Any, Any, Any]]
"""For each field or argument: its name, and either its array's C type and dtype, or its struct's plan."""


class Struct:
    """A C struct, filled from `fields` and then from `source`'s attributes. It keeps its arrays alive."""

    def __init__(self, kind: str, source: object = None, **fields: object) -> None:
        pointer, plan = _layout(kind)
        self._alive: list[Any] = []
        self.pointer = ffi.new(pointer, _converted(plan, _fields_of(plan, source, fields), self._alive))


def run(function: str, *arguments: object) -> Any:
    """Without the GIL. An input array may have any type; one that is written must have the declared one."""
    call, plan = _signature(function)
    return call(*_converted(plan, arguments, []))


@functools.cache
def column_names(kind: str) -> tuple[str, ...]:
    """Of a struct of floats. A dot follows the group, and underscores join the rest."""

    def names(ctype: Any) -> list[str]:
        return [
            f"{name}_{inner}" if inner else name
            for name, field in ctype.fields
            for inner in (names(field.type) if field.type.kind == "struct" else [""])
        ]

    return tuple(f"{group}.{name}" for group, field in ffi.typeof(kind).fields for name in names(field.type))


@functools.cache
def _layout(kind: str) -> tuple[Any, _Plan]:
    return ffi.typeof(f"{kind} *"), _step("", ffi.typeof(kind))[-1]


@functools.cache
def _signature(function: str) -> tuple[Any, _Plan]:
    call = getattr(lib, function)
    return call, [_step("", each) for each in ffi.typeof(call).args]


def _step(name: str, ctype: Any) -> tuple[str, Any, Any, Any]:
    if ctype.kind == "struct":
        return name, None, None, [_step(inner, field.type) for inner, field in ctype.fields]
    if ctype.kind != "pointer":
        return name, None, None, None
    # Records, such as words and rows of columns, have no dtype here, and pass as they are.
    array = ffi.typeof("char[]" if ctype.item.kind == "void" else f"{ffi.getctype(ctype.item)}[]")
    return name, array, _DTYPES.get(ctype.item.cname), None


def _fields_of(plan: _Plan, source: Any, given: Mapping[str, object]) -> list[Any]:
    return [
        given[name] if name in given else len(source) if name == "count" else getattr(source, name)
        for name, _, _, _ in plan
    ]


def _converted(plan: _Plan, values: Sequence[Any], alive: list[Any]) -> list[Any]:
    """`alive` gains what must live as long as the C values."""
    converted = []
    for (_, array, dtype, inner), value in zip(plan, values, strict=True):
        if type(value) is Struct:
            alive.append(value)
            value = value.pointer[0] if inner else value.pointer
        elif array is not None:
            value = ffi.NULL if value is None else ffi.from_buffer(array, np.ascontiguousarray(value, dtype))
        elif inner:
            value = _converted(inner, _fields_of(inner, value, {}), alive)
        converted.append(value)
    alive.append(converted)
    return converted

"""The pipeline's loops and the int8 encoder, in C, and the way to call them. Each has an `interface.h`."""

import functools
from collections.abc import Callable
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
_Convert = Callable[[Any, list[Any]], Any]
"""Makes a C value, and adds what must live as long as that to the list."""


class Struct:
    """A C struct, filled from `fields` and then from `source`'s attributes. It keeps its arrays alive."""

    def __init__(self, kind: str, source: object = None, **fields: object) -> None:
        pointer, converters = _layout(kind)
        self._alive: list[Any] = []
        self.pointer = ffi.new(pointer, _filled(converters, source, fields, self._alive))


def run(function: str, *arguments: object) -> Any:
    """Without the GIL. An input array may have any type; one that is written must have the declared one."""
    call, converters = _signature(function)
    alive: list[Any] = []
    return call(*[convert(each, alive) for convert, each in zip(converters, arguments, strict=True)])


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
def _layout(kind: str) -> tuple[Any, dict[str, _Convert]]:
    return ffi.typeof(f"{kind} *"), _field_converters(ffi.typeof(kind))


@functools.cache
def _signature(function: str) -> tuple[Any, list[_Convert]]:
    call = getattr(lib, function)
    return call, [_converter(each) for each in ffi.typeof(call).args]


def _field_converters(ctype: Any) -> dict[str, _Convert]:
    return {name: _converter(field.type) for name, field in ctype.fields}


def _filled(converters: dict[str, _Convert], source: Any, fields: dict[str, Any], alive: list[Any]) -> Any:
    return [
        convert(
            fields[name] if name in fields else len(source) if name == "count" else getattr(source, name),
            alive,
        )
        for name, convert in converters.items()
    ]


def _converter(ctype: Any) -> _Convert:
    if ctype.kind == "struct":
        converters = _field_converters(ctype)

        def to_struct(value: Any, alive: list[Any]) -> Any:
            if not isinstance(value, Struct):
                return _filled(converters, value, {}, alive)
            alive.append(value)
            return value.pointer[0]

        return to_struct
    if ctype.kind != "pointer":
        return lambda value, _: value
    # Records, such as words and rows of columns, are laid out as their structs and pass as they are.
    dtype = _DTYPES.get(ctype.item.cname)

    def to_pointer(value: Any, alive: list[Any]) -> Any:
        if value is None:
            return ffi.NULL
        if isinstance(value, Struct):
            return value.pointer
        alive.append(pointer := ffi.from_buffer(target, np.ascontiguousarray(value, dtype)))
        return pointer

    target = ffi.typeof("char[]" if ctype.item.kind == "void" else f"{ffi.getctype(ctype.item)}[]")
    return to_pointer

"""Writes a number as a spreadsheet's cell shows it, so that the id 71 under the format `0000` is `0071`."""

import functools
import math
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext

from nerlink.formats.table_files import Number

_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\[\]]*\]|General|.', re.DOTALL | re.IGNORECASE)
_DIGITS = ("0", "#", "?")
_LONGEST_FORMAT = 255


def shown_number(value: float, code: str = "General") -> Number:
    """Whole numbers keep every digit, and thousands are not grouped: that depends on the reader's country.

    Negative numbers, and formats with conditions, exponents, fractions or scaling give the plain number.
    """
    is_whole = isinstance(value, int) or value.is_integer()
    number = Decimal(repr(value).removesuffix(".0") if is_whole else f"{value:.15g}")
    plain = f"{number:f}"
    tokens = _first_section(code) if 0 <= value < math.inf else ()
    if any(token in _DIGITS for token in tokens):
        return Number(_filled(tokens, number).strip(), plain)
    return Number("".join(plain if t == "General" else _literal(t) for t in tokens).strip() or plain, plain)


@functools.lru_cache(maxsize=1024)
def _first_section(code: str) -> tuple[str, ...]:
    tokens = [t.title() if t.lower() == "general" else t for t in _TOKEN.findall(code[:_LONGEST_FORMAT])]
    tokens = tokens[: [*tokens, ";"].index(";")]
    is_scaled = any(
        t == "," and after not in _DIGITS for t, after in zip(tokens, [*tokens[1:], ""], strict=False)
    )
    if is_scaled or any(t in ("E", "e", "/", "@") or t.startswith(("[<", "[>", "[=")) for t in tokens):
        return ()
    return tuple(token for token in tokens if token != ",")


def _filled(tokens: tuple[str, ...], number: Decimal) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point + 1 :]
    with localcontext(rounding=ROUND_HALF_UP):
        digits = f"{number * 100 if '%' in tokens else number:.{sum(t in _DIGITS for t in after)}f}"
    whole, _, fraction = digits.partition(".")
    # Digits take their places from the point outwards. Those left over stand in the first place.
    wholes, decimals = list(whole.lstrip("0")), list(fraction.rstrip("0")[::-1])
    left = [_placed(token, wholes) for token in before[::-1]][::-1]
    left.insert(next((n for n, token in enumerate(before) if token in _DIGITS), point), "".join(wholes))
    return "".join([*left, *tokens[point : point + 1], *(_placed(token, decimals) for token in after)])


def _placed(token: str, digits: list[str]) -> str:
    if token not in _DIGITS:
        return _literal(token)
    return digits.pop() if digits else token.strip("#?")


def _literal(token: str) -> str:
    if token[0] == '"':
        return token[1:-1]
    if token[0] == "\\":
        return token[1:]
    if token.startswith("[$"):  # a currency's sign, and its country
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token

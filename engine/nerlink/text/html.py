"""Finds the HTML in a text that may be a page, a fragment, or prose with a stray `<`."""

import re
from collections import Counter
from collections.abc import Iterator

from nerlink.text.edits import BREAK, Edit


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_INLINE = _names(
    "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span strike"
    " strong sub time tt u var wbr"
)
# A footnote's mark or an icon is no part of the word beside it.
_SPACING = _names("img sup")
# In these a browser shows a line break of the source as a space.
_FLOWING = _names(
    "address article aside blockquote body button caption center dd details div dl dt fieldset figcaption"
    " figure footer form h1 h2 h3 h4 h5 h6 header html label legend li main nav ol option p section summary"
    " table td th title tr ul"
)
_PREFORMATTED = _names("pre textarea")
_HIDDEN = _names("iframe noembed noframes noscript script style template")
_VOID = _names("area base br col embed hr img input link meta source track wbr")
# The tokenizer reads no tag after one of these until it is closed.
_RAW = _HIDDEN | _names("textarea title")
_KNOWN = _INLINE | _SPACING | _FLOWING | _PREFORMATTED | _HIDDEN | _VOID | _names("head tbody tfoot thead")
# The attributes that have no value. Other bare words are prose, as in `a<b then x=2 and c>d`.
_FLAGS = _names(
    "allowfullscreen async autofocus autoplay checked compact controls crossorigin defer disabled download"
    " hidden itemscope loop multiple muted nomodule noshade novalidate nowrap open readonly required selected"
)

# No alternative reads past the next `<`, which keeps the search linear.
_OPENING = re.compile(
    r"""<(?:
        (?P<declaration>!--|!doctype|!\[(?:end)?if|\?xml|\?php)
      | /(?P<closed>[a-z][\w:.-]*+)\s*+>
      | (?P<name>[a-z][\w:.-]*+)(?P<words>(?:\s++[\w:@.-]++)*+)\s*+
        (?:(?P<sure>/>|=\s*+["'])|(?P<unquoted>=[^<>]*+)?>)
    )?""",
    re.IGNORECASE | re.VERBOSE,
)
_REST_OF_TAG = re.compile(r"[^<>]*+>")
_ATTRIBUTE = re.compile(r"""([^\s=>]++)\s*+(=\s*+(?:"[^"]*+"?|'[^']*+'?|\S*+))?""")
_CDATA_MARK = re.compile(r"<!\[CDATA\[|\]\]>")
# Without its semicolon any other escape is more likely text, as in "?id=1&copy=2".
_SLOPPY_ESCAPE = re.compile(r"&(?:amp|nbsp|quot|lt|gt|#\d+)(?![\w=])")
_READ_AS = {"\xa0": " ", "\xad": "", "\u200b": ""}
_SPACE = re.compile(r"\s+")


def html_edits(text: str) -> Iterator[Edit]:
    """What turns `text` into its visible text."""
    from turbohtml import TokenType, tokenize  # slow to import, and most texts have no markup

    depths: Counter[frozenset[str]] = Counter()
    end, last_shown, last_closed = 0, " ", None
    for token in tokenize(
        _masked(text), resolve_references=False, capture_source=True, capture_attributes=False
    ):
        source, tag = token.source or token.data or "", token.tag
        start, end = end, end + len(source)
        if token.type is TokenType.TEXT and not depths[_HIDDEN]:
            if depths[_FLOWING] and not depths[_PREFORMATTED]:
                yield from _collapsed_spaces(text, start, end, last_shown)
            last_shown = text[end - 1]
            last_closed = None
            continue
        if depths[_HIDDEN]:
            shown = ""
        elif token.type is TokenType.CHARACTER_REFERENCE:
            is_escape = source.endswith(";") or _SLOPPY_ESCAPE.match(text, start)
            shown = _READ_AS.get(token.data or "", token.data or "") if is_escape else source
        elif tag == last_closed and _starts_next_item(tag, last_shown, text[end : end + 1]):
            shown = BREAK
        else:
            shown = _shown_for(tag, last_shown, text[end : end + 1])
        if shown != source:
            yield start, end, shown
        last_shown = shown[-1:] or last_shown
        last_closed = tag if token.type is TokenType.END_TAG else None
        for group in (_HIDDEN, _FLOWING, _PREFORMATTED):
            if tag in group:
                depths[group] = max(0, depths[group] + (-1 if last_closed else 1))
    if end < len(text):  # cut off inside a tag
        yield end, len(text), ""


def _masked(text: str) -> str:
    """A copy of the same length, in which only real markup has a `<`, and whose tokens add up to it."""
    closed = {match["closed"].lower() for match in _OPENING.finditer(text) if match["closed"]}
    last_comment_end = text.rfind("-->")

    def mask(match: re.Match[str]) -> str:
        is_open_comment = match["declaration"] == "!--" and match.start() > last_comment_end
        if not _is_markup(match, closed) or (is_open_comment and not closed and _is_spoken_of(match)):
            return f"_{match[0][1:]}"
        # Under another name, an element that is left open does not swallow the text after it.
        name = (match["name"] or "").lower()
        is_left_open = name in _RAW and name not in closed and name not in ("script", "style")
        is_empty = name in _RAW and text.endswith("/>", 0, _end_of(match))
        return f"<z{match[0][2:]}" if is_left_open or is_empty or name in ("plaintext", "xmp") else match[0]

    masked = _OPENING.sub(mask, text.replace("\r", " "))
    if "<![CDATA[" not in text:
        return masked
    # A feed's CDATA holds text. Its marks become comments.
    letters = list(masked)
    for mark in _CDATA_MARK.finditer(text):
        letters[mark.start() : mark.end()] = f"<!{' ' * (len(mark[0]) - 3)}>"
    return "".join(letters)


def _is_markup(opening: re.Match[str], closed: set[str]) -> bool:
    """Not so `List<String>`, `<Main Street>` or `a<b and c>d`."""
    if not opening["name"]:
        return bool(opening["declaration"] or opening["closed"])
    name = opening["name"].lower()
    if name in closed:
        return True
    if opening["sure"] == "/>":
        return True
    if name in _RAW and _is_spoken_of(opening):
        return False
    if opening["sure"] or opening["unquoted"]:
        attributes = _ATTRIBUTE.findall(opening.string, opening.end("name"), opening.end())
        is_prose = any(not value and key.isalpha() and key.lower() not in _FLAGS for key, value in attributes)
        return name in _VOID or not is_prose
    return opening["name"] in _VOID if opening["words"] else name in _KNOWN


def _end_of(opening: re.Match[str]) -> int:
    """The opening stops at a tag's first quote."""
    rest = _REST_OF_TAG.match(opening.string, opening.end() - 1)
    return (rest or opening).end()


def _is_spoken_of(opening: re.Match[str]) -> bool:
    """As in "the <script> tag". Left open, it would hide the rest of the text."""
    text, start, end = opening.string, opening.start(), _end_of(opening)
    return text.endswith(tuple(" `(\"'“‘"), 0, start) and text.startswith(tuple(" .,:;?`)\"'”’"), end)


def _starts_next_item(tag: str | None, last_shown: str, following: str) -> bool:
    """Of a menu's links, or of labels side by side. Editors cut words into spans too, not at a capital."""
    if tag == "a":
        return not last_shown.isspace()
    return tag in _INLINE and last_shown.islower() and following.isupper()


def _shown_for(tag: str | None, last_shown: str, following: str) -> str:
    if tag is None or tag in _INLINE or tag in _HIDDEN:
        return ""
    if tag in _SPACING:
        return "" if last_shown.isspace() or following.isspace() else " "
    # After a hyphen it may be inside a word, which the reading of lines decides.
    return "\n" if tag == "br" and last_shown == "-" else BREAK


def _collapsed_spaces(text: str, start: int, end: int, last_shown: str) -> Iterator[Edit]:
    for space in _SPACE.finditer(text, start, end):
        before = text[space.start() - 1] if space.start() > start else last_shown
        if before.isspace():
            yield *space.span(), ""
        elif space[0] != " ":
            breaks = space[0].count("\n")
            parts_paragraphs = breaks > 1 and start < space.start() and space.end() < end
            if not parts_paragraphs:
                yield *space.span(), "\n" if breaks and before == "-" else " "

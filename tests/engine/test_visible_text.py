"""Markup and lines are read as a reader sees them."""

import sys
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nerlink import InputError
from nerlink.limits import MAX_TEXT_CHARS
from nerlink.text.english import is_ordinary
from nerlink.text.visible import read_visible


def seen(text: str, markup: str = "auto") -> str:
    """With a bar wherever a name must end."""
    visible = read_visible(text, None, markup, is_ordinary).text
    return visible.strip().replace("\n\n", "|").replace("\t", "|")


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        (
            "Johnson &amp; Johnson, &#201;vry, &#x1F389;, New&nbsp;York",
            "Johnson & Johnson, Évry, 🎉, New York",
        ),
        ("Marks &amp Spencer, Harrow&shy;gate, &amp;lt;b&amp;gt;", "Marks & Spencer, Harrowgate, &lt;b&gt;"),
        ("Angela <EM>Mer</EM><wbr>kel<!-- Oslo -->", "Angela Merkel"),
        ("<a title='Oslo > Lima' href=x>Rome</a>", "Rome"),
        ("<style>b{font:Georgia}</style>Rome<script>a<b;'<p>Oslo'</script>.", "Rome."),
        ("<template><p>Oslo</p></template>Rome<noscript><img alt=Lima></noscript>", "Rome"),
        ("<tr><td>Siemens<td>Toyota</tr>Nokia<br/>Sony<h1>Acer", "Siemens|Toyota|Nokia|Sony|Acer"),
        ("<a href=a>Siemens</a><a href=b>Toyota</a>", "Siemens|Toyota"),
        ("<p>\r\n\tAngela\r\n\t<b> Merkel</b> of Harrow-\n  gate</p>", "Angela Merkel of Harrowgate"),
        ("Harrow-<br>gate", "Harrowgate"),
        ("<pre>Siemens\nToyota</pre>", "Siemens|Toyota"),
        ("<b>Siemens</b>\nMarks &amp; Spencer\nToyota", "Siemens|Marks & Spencer|Toyota"),
        ("Rome<sup>1</sup> H<sub>2</sub>O", "Rome 1 H2O"),
        ("<?xml version='1.0'?><to>Oslo</to><to><![CDATA[<b>Lima</b>]]></to>", "Oslo|Lima"),
        ("if x<y then <b>Rome</b> &amp; Oslo", "if x<y then Rome & Oslo"),
        ('Rome<iframe src="a">Oslo', "Rome|Oslo"),
        ('Rome <a href="/Oslo', "Rome"),
        ("<p>Rome<script>go('Oslo')", "Rome"),
        ("<p>Rome<script type='module'>go('Oslo')", "Rome"),
        ('<script src="a.js"/><p>Rome</p><svg><style/></svg>Lima<script>Oslo</script>', "Rome|Lima"),
        ('<td nowrap align=left title="to Oslo">Rome <my-widget title=Paris>', "Rome"),
        ("<span>Siemens</span><span>Toy</span><span>ota</span>", "Siemens|Toyota"),
    ],
)
def test_html_is_read_as_its_visible_text(text, visible):
    assert seen(text) == visible
    assert "<" in seen(text, "none") or "&" in seen(text, "none")


@pytest.mark.parametrize(
    "text",
    [
        "a < b, a<b and c>d, x <3 y, p<q",
        "AT&T, R&D; Q&A, ?id=1&copy=2&lt=3, &nosuch;",
        "Jo <jo@example.org> and <https://example.org/a?b=c>",
        "List<String> on <Main Street> for <Angela Merkel>",
        "Take a<b then x=2 for Toyota, and c>d for Oslo",
        'Price<a and b="x in Lisbon',
        "The <script> tag broke in Lisbon",
        'Paste <script src="x.js"> into the page, said Microsoft',
        "A stray `<style>` or (<script>) broke it in Lisbon",
        "Comments start with <!-- in Lisbon",
        "**Angela** _Merkel_",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert seen(text) == text


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        ("Évry 🎉 **Angela** _Merkel_ ~~of~~ `New York`", "Évry 🎉 Angela Merkel of New York"),
        ('[Angela](https://a.test/Oslo "Lima") [Merkel][1]\n\n[1]: /Rome', "Angela Merkel"),
        ("Rome![Oslo *Lima*](a.png)", "Rome"),
        ("# Siemens\nToyota\n- [x] Nokia\n- Sony  \nAcer", "Siemens|Toyota|Nokia|Sony|Acer"),
        ("| Siemens | Toyota |\n|-|-|\n| Nokia | Sony |", "Siemens|Toyota|Nokia|Sony"),
        ("> We spoke to Angela\n> Merkel about it.", "We spoke to Angela Merkel about it."),
        ("AT&amp;T <i>Labs</i> \\<b> `<i>&amp;` C\\#", "AT&T Labs <b> <i>&amp; C#"),
        ("<div>\nRome\n<script>\n'Oslo'\n</script>\n</div>", "Rome"),
    ],
)
def test_markdown_is_read_as_its_visible_text(text, visible):
    assert seen(text, "markdown") == visible


@pytest.mark.parametrize(
    "text",
    [
        "We flew to New\nYork last week.",
        "I love New\r\nYork",
        "Angela\nMerkel visited Warsaw.",
        "We met Angela\nMerkel in Berlin yesterday afternoon.",
        "Massachusetts Institute of\nTechnology",
        "The board said that it had given the whole of the contract to Harrowgate\nLogistics.",
        "The firm said on Monday that it would ship every machine with Windows\n95. Shares rose.",
    ],
)
def test_a_wrap_is_a_space(text):
    assert seen(text) == " ".join(text.split())


@pytest.mark.parametrize(
    "text",
    [
        "Siemens\nToyota",
        "aspirin\ribuprofen",
        "Bank of America\r\nSamsung Electronics\r\nNokia",
        "lung cancer\nbreast cancer\nasthma",
        "Copied to\nOskar Lindqvist\nFatima Noor\nWei Zhang",
        "Best regards,\nOskar Lindqvist\nHarrowgate Logistics Ltd.",
        "From: Oskar Lindqvist\nTo: Fatima Noor",
        "- we called Siemens\n- Toyota called us.",
        "Massachusetts Institute of Technology, Cambridge\nStanford University\nUniversity of Oslo",
        "Results of Siemens\nToyota said on Monday that it would buy more parts from the firm this year.",
        "Siemens AA-\nToyota A+",
    ],
)
def test_a_line_of_its_own_ends_a_name(text):
    assert seen(text) == "|".join(text.splitlines())


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        ("Siemens     Toyota\nNew York    Oslo", "Siemens|Toyota|New York|Oslo"),
        ("We like New   York.", "We like New   York."),
        ("sold by\tSiemens\nToyota sold it.\tyes", "sold by|Siemens|Toyota sold it.|yes"),
        ("Oslo\r\n \r\nLima", "Oslo|Lima"),
        ("> We spoke to Angela\n> Merkel about it.\nThanks", "> We spoke to Angela Merkel about it.|Thanks"),
        ("We spoke to Angela\n\tMerkel about it.", "We spoke to Angela Merkel about it."),
    ],
)
def test_cells_and_margins(text, visible):
    assert seen(text) == visible


@pytest.mark.parametrize(
    "word",
    ["Harrow|gate", "Chur|chill", "Liver|pool", "Consoli|dated", "Mün|chen", "UNIVER|SITY", "can|cer"],
)
def test_a_hyphen_that_only_breaks_a_word_goes(word):
    assert seen(word.replace("|", "-\r\n  ")) == seen(word.replace("|", "\xad\n")) == word.replace("|", "")


@pytest.mark.parametrize(
    "word",
    [
        *("Rolls|Royce", "ROLLS|ROYCE", "XR|200", "London|based", "Oslo|born", "TNF|alpha", "e|mail"),
        *("beta|blocker", "Stoke|on-Trent"),
    ],
)
def test_a_hyphen_of_the_word_stays(word):
    assert seen(word.replace("|", "-\n")) == word.replace("|", "-")


def test_the_texts_own_spelling_decides_a_hyphen():
    assert seen("Ban Ki-moon, or Ki-\nmoon") == "Ban Ki-moon, or Ki-moon"
    assert seen("PowerPoint, or Power-\nPoint") == "PowerPoint, or PowerPoint"


@pytest.mark.parametrize("width", [24, 32, 50, 72, 100])
def test_prose_wrapped_at_any_width_reads_as_before(width):
    text = (
        "The London-based insurer said on Monday that Angela Merkel and Samsung Electronics had agreed to"
        " meet in New York, where Rolls-Royce Holdings will show the engine it built for Air New Zealand."
    )
    assert seen(textwrap.fill(text, width)) == text


def test_half_a_surrogate_pair_is_refused_with_its_offset_as_sent():
    with pytest.raises(InputError, match="surrogate pair at offset 9"):
        seen("<b title=\ud83c>Lisbon</b>", "markdown")


SCRAPS = ["<", ">", "</", "<b", "<p>", "</p>", "<script>", "</script>", "<title>", "<!--", "-->", "<![CDATA["]
SCRAPS += [
    "]]>",
    "<?xml",
    "<!doctype",
    ' a="',
    '"',
    "&",
    "&amp;",
    "&amp",
    "&#",
    "&#0;",
    "&notit;",
    "</>",
    "\0",
]
SCRAPS += [
    "\r",
    "\n",
    "\n",
    "\t",
    " ",
    "   ",
    "-",
    "*",
    "`",
    "[",
    "](",
    ")",
    "![",
    "|",
    "|-|",
    "\\",
    "# ",
    "\ufeff",
]
SCRAPS += ["Oslo", "gate", "é", "🎉", "\u2028", "\xad"]


@settings(max_examples=200)
@given(
    text=st.lists(st.sampled_from(SCRAPS), min_size=1, max_size=25).map("".join),
    markup=st.sampled_from(["auto", "markdown", "none"]),
    data=st.data(),
)
def test_any_markup_keeps_letters_in_place_and_gives_each_span_a_place(text, markup, data):
    visible = read_visible(text, None, markup, is_ordinary)
    places = visible.as_sent([(at, at + 1) for at in range(len(visible.text))])
    assert list(places) == sorted(places)
    for character, (start, end) in zip(visible.text, places, strict=True):
        assert 0 <= start < end <= len(text)
        assert text[start:end] == character or character.isspace() or text[start] == "&"

    span = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
    spans = data.draw(st.lists(span, min_size=1, max_size=4))
    visible = read_visible(text, spans, markup, is_ordinary)
    assert visible.as_sent(visible.spans) == spans
    for (start, end), sent in zip(visible.spans, spans, strict=True):
        assert 0 <= start < end <= len(visible.text)
        assert {c for c in visible.text[start:end] if c.isalpha()} <= set(text[slice(*sent)])


def steps_to_read(text: str, markup: str) -> int:
    steps = 0

    def count(*_):
        nonlocal steps
        steps += 1

    sys.setprofile(count)
    try:
        seen(text, markup)
    finally:
        sys.setprofile(None)
    return steps


HOSTILE = ["<div><b>", "<a ", '<a b="', "<!--", "<b x=", "&a", "[a](", "*a _b ", "> ", "a-\n", "a   b\n"]


@pytest.mark.parametrize("unit", HOSTILE)
def test_work_grows_in_step_with_nested_or_unclosed_markup(unit):
    for markup in ("auto", "markdown"):
        assert steps_to_read(unit * 800, markup) <= 4.1 * steps_to_read(unit * 200, markup)


@pytest.mark.parametrize(
    ("unit", "markup"), [("<div><b>", "auto"), ("<a ", "auto"), ("<b x=", "auto"), ("[a](", "markdown")]
)
def test_a_name_is_read_after_nested_or_unclosed_markup_at_the_size_limit(unit, markup):
    text = unit * ((MAX_TEXT_CHARS - 20) // len(unit)) + " <i>Lisbon</i>"
    visible = read_visible(text, None, markup, is_ordinary)
    start = visible.text.index("Lisbon")
    assert visible.as_sent([(start, start + 6)]) == [(len(text) - 10, len(text) - 4)]

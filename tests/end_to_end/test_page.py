"""The page at `/`, in Chromium, against the real server."""

import shutil
from functools import partial
from urllib.request import urlopen

import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect, sync_playwright

from nerlink import Linker, LinkOptions
from nerlink.entities import Entity
from nerlink.kb.build.whole import build_kb
from nerlink.kb.correct import correct_kb, read_corrections_file
from nerlink.kb.corrections import Correction
from nerlink.limits import MAX_TEXT_CHARS
from nerlink.pipeline.explain import PARTS
from nerlink_server.background import BackgroundServer
from nerlink_server.settings import ServerSettings

TEXT = "🎉 We flew from Lisbon to Georgia.\n\n  👩‍👩‍👧 There we met Zorblat Quuxington."
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>&amp;</b>"
URL_OF_CITY = {
    "Lisbon": "javascript:document.title='run'//https://",
    "Oslo": "data:text/html,<b>",
    "Vienna": "//localhost/",
    "Madrid": 'HTTPS://localhost/"><b>',
}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(require):
    program = require(shutil.which("chromium-headless-shell") or shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a server's page. Afterwards checks that no script failed, and that nothing else was asked."""
    page = browser.new_page()
    problems, requests, origins = [], [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda m: "Failed to load resource" in m.text or problems.append(m.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(server):
        origins.append(f"{server.http_url}/")
        page.goto(server.http_url)
        return page

    yield open_page
    page.close()
    assert problems == []
    assert all(url.startswith(tuple(origins)) for url in requests)


def submit(page, text):
    page.get_by_label("Text", exact=True).fill(text)
    page.get_by_role("button", name="Link", exact=True).click()


def link(page, text):
    submit(page, text)
    expect(page.locator("#linked")).to_be_visible()
    assert page.locator("#linked").text_content() == text
    return page.locator(".mention")


def facts(page):
    terms = page.locator("#details > dl > dt").all_text_contents()
    return dict(zip(terms, page.locator("#details > dl > dd").all_text_contents(), strict=True))


def test_names_show_with_their_classes_links_and_candidates(visit, server, linker):
    page = visit(server)
    names = link(page, TEXT)
    mentions = linker.link(TEXT, options=LinkOptions(top_k=5, explain=True))
    assert names.all_text_contents() == ["Lisbon", "Georgia", "Zorblat Quuxington"]
    assert [name.get_attribute("data-class") for name in names.all()] == [m.ner_class for m in mentions]
    colours = names.evaluate_all("names => names.map(name => getComputedStyle(name).borderColor)")
    assert colours[0] == colours[1] != colours[2]
    expect(page.get_by_role("status")).to_have_text("3 names, 2 linked")

    names.nth(1).click()
    georgia = mentions[1]
    expect(page.locator("h2 a")).to_have_attribute("href", georgia.entity.url)
    assert float(facts(page)["Confidence"].rstrip("%")) == pytest.approx(100 * georgia.confidence, abs=0.2)
    assert len(georgia.candidates) > 1
    assert page.locator(".candidate bdi").all_text_contents() == [c.entity.name for c in georgia.candidates]

    explanation = georgia.candidates[0].explanation
    page.locator("summary").first.click()
    sources, nearest, score = page.locator("details[open] dd").all_inner_texts()[-3:]
    assert (sources, nearest) == (", ".join(explanation.sources), explanation.matched_name)
    assert float(score.split()[0]) == pytest.approx(explanation.score, abs=0.1)
    assert set(page.locator("details[open] th").all_inner_texts()) == set(explanation.parts)

    page.locator(".nil").click()
    expect(page.locator("#details h2")).to_have_text("No link")
    assert link(page, "it rained all day.").count() == 0
    expect(page.locator("#details")).to_be_hidden()


def test_the_keyboard_is_enough(visit, server):
    page = visit(server)
    focused, press = page.locator(":focus"), page.keyboard.press
    expect(focused).to_have_id("text")
    page.keyboard.insert_text(TEXT)
    press("Control+Enter")
    expect(page.locator("#linked")).to_be_visible()
    press("Tab")
    steps = [
        ("Tab", "Lisbon"),
        ("ArrowLeft", "Lisbon"),
        ("End", "Zorblat Quuxington"),
        ("ArrowLeft", "Georgia"),
    ]
    for key, name in steps:
        press(key)
        expect(focused).to_have_text(name)
        assert facts(page)["In the text"] == name
    press("Tab")
    expect(page.locator("h2 a")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        press(key)
    expect(page.locator("details dl").first).to_be_visible()


def test_classes_that_differ_and_the_parts_of_a_score_are_explained(visit, server):
    parts = dict.fromkeys(PARTS, 0.1) | {"prior": -2.5, "name": 4}
    explanation = {"sources": ["a", "b"], "matched_name": MARKUP, "score": 1.5, "parts": parts}

    def with_known_explanation(route):
        assert route.request.post_data_json["options"]["explain"]
        answer = route.fetch().json()
        answer["mentions"][0] |= {"found_by": ["tagger", "name"], "predicted_class": "ORG"}
        answer["mentions"][0]["candidates"][0]["explanation"] = explanation
        route.fulfill(json=answer)

    page = visit(server)
    page.route("**/v1/link", with_known_explanation)
    names = link(page, TEXT)
    assert facts(page)["Found by"] == "tagger, name"
    assert facts(page)["Class"] == "LOC the entity's own, which wins"
    assert facts(page)["Class by context"] == "ORG a guess from the text alone"
    page.locator("summary").first.click()
    *_, sources, nearest, score = page.locator("details[open] dd").all_inner_texts()
    assert (sources, nearest) == ("a, b", MARKUP)
    assert score.startswith("+1.5 log odds")
    rows = [row.split("\t") for row in page.locator("details[open] tr").all_inner_texts()]
    assert [row[:2] for row in rows[:2]] == [["name", "+4.0"], ["prior", "-2.5"]]
    assert {name for name, _, meaning in rows if meaning} == set(PARTS)
    names.last.click()
    assert "Class by context" not in facts(page)


@pytest.mark.parametrize("clicks_first", [False, True])
def test_pasting_replaces_the_sample_but_not_the_users_text(visit, server, clicks_first):
    page = visit(server)
    page.context.grant_permissions(["clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('Oslo. ')")
    if clicks_first:
        page.locator("#text").click()
    for expected in ("Oslo. ", "Oslo. Oslo. "):
        page.keyboard.press("ControlOrMeta+v")
        expect(page.locator("#text")).to_have_value(expected)


def test_an_answer_is_marked_while_the_text_differs_from_it(visit, server):
    page = visit(server)
    stale, field = page.get_by_text("Out of date"), page.locator("#text")
    link(page, TEXT)
    expect(stale).to_be_hidden()
    field.press("x")
    expect(stale).to_be_visible()
    field.press("Backspace")
    expect(stale).to_be_hidden()
    field.press("x")
    link(page, "We flew to Oslo.")
    expect(stale).to_be_hidden()


def test_a_server_that_hangs_can_be_cancelled_and_is_given_up(visit, gated, start_gated):
    page = visit(start_gated(http_port=0))
    page.clock.install()
    status, cancel = page.get_by_role("status"), page.get_by_role("button", name="Cancel")
    for stop in (cancel.click, lambda: page.keyboard.press("Escape")):
        submit(page, TEXT)
        with page.expect_event("requestfailed"):
            stop()
        expect(status).to_have_text("Cancelled")
        expect(cancel).to_be_hidden()

    submit(page, TEXT)
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("alert")).to_have_text("The server did not answer within 30 seconds.")
    expect(cancel).to_be_hidden()

    submit(page, TEXT)
    page.locator("#text").fill("It was changed meanwhile.")
    gated.gate.set()
    expect(page.get_by_text("Out of date")).to_be_visible()


def test_a_chosen_name_and_the_top_of_its_details_are_in_view(visit, server):
    is_uncovered = """target => {
        const { left, right, top, bottom } = target.getBoundingClientRect();
        const topmost = [top + 1, bottom - 1].map(y => document.elementFromPoint((left + right) / 2, y));
        return topmost.every(each => target.contains(each));
    }"""
    page = visit(server)
    for width, height in ((1200, 500), (375, 667), (667, 375)):
        page.set_viewport_size({"width": width, "height": height})
        names = link(page, "We flew from Lisbon to Georgia.\n\n" * 12)
        # A finger does not scroll a name into view before it taps.
        steps = [partial(names.nth(number).dispatch_event, "click") for number in (3, 9, 23)]
        steps += [partial(names.first.press, key) for key in ("ArrowUp", "Home", "ArrowDown", "End")]
        for step in (lambda: None, *steps):
            step()
            assert page.locator("[aria-current]").evaluate(is_uncovered)
            assert page.locator("#details h2").evaluate(is_uncovered)
            page.locator("#details").evaluate("panel => panel.scrollTo(0, 1000)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_markup_stays_text_and_only_web_addresses_become_links(visit, linker, tmp_path):
    entities = [
        Entity(f"{MARKUP}{n}", f"{city} {MARKUP}", aliases={city: 100}, url=url, attributes={MARKUP: MARKUP})
        for n, (city, url) in enumerate(URL_OF_CITY.items())
    ]
    kb = build_kb(entities, tmp_path / "kb", linker.model, columns={"show": ["*"]})
    # Names that are mostly markup mean nothing to the ranker, so each city gets only its own entity.
    own = Linker(linker.model, kb, defaults=LinkOptions(min_confidence=0, candidates="aliases"))
    with BackgroundServer(own, ServerSettings(port=0, http_port=0)) as server:
        page = visit(server)
        names = link(page, f"We flew from Lisbon to Oslo, then from Vienna to Madrid.\n{MARKUP}")
    for city in URL_OF_CITY:
        names.get_by_text(city).click()
        expect(page.locator("#details h2")).to_have_text(f"{city} {MARKUP}")
        assert facts(page)[MARKUP] == MARKUP
        assert page.locator("h2 a").count() == (city == "Madrid")
        assert {a.get_attribute("href") for a in page.locator("a").all()} <= {URL_OF_CITY["Madrid"]}
        assert page.locator("img, b").count() == 0
    assert page.title() == "nerlink"


ODD_IDS = ("0071", "=1+1 <b>&amp; _x0041_", "12345678901234567890")


@pytest.fixture
def two_kbs(linker, tmp_path):
    firms = [Entity(id_, "Lisbon", description="A city", aliases={"Lisbon": 100}) for id_ in ODD_IDS]
    folders = {"firms": tmp_path / "firms", "world": tmp_path / "world"}
    world = [Entity(name.lower(), name, aliases={name: 100}) for name in ("Lisbon", "Oslo")]
    kbs = {
        name: build_kb(entities, folders[name], linker.model)
        for name, entities in (("firms", firms), ("world", world))
    }
    return Linker(linker.model, kbs, LinkOptions(min_confidence=0, candidates="aliases"), folders)


def test_kbs_are_chosen_and_each_gets_its_corrections_as_text(visit, two_kbs, tmp_path):
    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def download(kb):
        with page.expect_download() as started:
            press(f"Download corrections-{kb}.xlsx")
        started.value.save_as(path := tmp_path / started.value.suggested_filename)
        assert {cell.data_type for row in load_workbook(path).active for cell in row} <= {"s", "inlineStr"}
        return {each.text: each.entity for _, each in read_corrections_file(path)}

    text = "We flew from Lisbon to Oslo."
    with BackgroundServer(two_kbs, ServerSettings(port=0, http_port=0)) as server:
        page = visit(server)
        expect(page.get_by_role("checkbox", checked=True)).to_have_value("firms")
        link(page, text)
        assert facts(page)["Knowledge base"] == "firms"
        for id_ in ODD_IDS:
            press(f"Pick Lisbon ({id_})")
            assert download("firms") == {"Lisbon": id_}

        page.get_by_role("checkbox", name="world").check()
        expect(page.get_by_text("Out of date")).to_be_visible()
        press("Ask world earlier")
        names = link(page, text)
        assert facts(page)["Knowledge base"] == "world"
        press("Pick Lisbon (0071)")
        names.last.click()
        press("Wrong: never link this text")
        expect(page.locator(".corrected")).to_have_count(2)
        assert (download("firms"), download("world")) == ({"Lisbon": "0071"}, {"Lisbon": "", "Oslo": ""})
        press("Undo Oslo")
        expect(page.locator(".corrected")).to_have_text("Lisbon")
        assert download("world") == {"Lisbon": ""}

        for kb, folder in two_kbs.kb_folders.items():
            correct_kb(folder, read_corrections_file(tmp_path / f"corrections-{kb}.xlsx"))
        two_kbs.refresh_kb()
        link(page, text)
        assert (facts(page)["Id"], facts(page)["Confidence"]) == ("0071", "100.0%")
        for box in page.get_by_role("checkbox").all():
            box.uncheck()
        submit(page, text)
        expect(page.get_by_role("alert")).to_have_text("Choose a knowledge base.")
        expect(page.locator("#corrections")).to_be_visible()


def test_any_text_reads_back_from_a_downloaded_workbook(visit, server, tmp_path):
    texts = [
        "=A1",
        "@a",
        "+1",
        "-1",
        "'a",
        "1/2",
        "TRUE",
        "#N/A",
        "a\r\nb\tc",
        "a\x0cb",
        "_x0041_",
        "東🎉",
        MARKUP,
    ]
    written = visit(server).evaluate(
        """async rows => {
            const { workbook } = await import("./page/workbook.js");
            return [...new Uint8Array(await workbook(rows).arrayBuffer())];
        }""",
        [["text", "entity"], *zip(texts, texts, strict=True)],
    )
    (path := tmp_path / "corrections.xlsx").write_bytes(bytes(written))
    assert [each for _, each in read_corrections_file(path)] == list(map(Correction, texts, texts))


def test_a_token_is_asked_for_and_not_stored(visit, guarded):
    page = visit(guarded)
    field, alert = page.get_by_label("Token"), page.get_by_role("alert")
    expect(field).to_be_hidden()
    submit(page, TEXT)
    expect(alert).to_have_text("This server needs a token.")
    for token, words in (("wrong", "does not accept"), ("sésame 東", "ASCII"), (" sesame ", "")):
        expect(field).to_be_focused()
        page.keyboard.insert_text(token)
        page.keyboard.press("Enter")
        expect(page.locator("#error")).to_contain_text(words)
    expect(page.locator(".mention")).to_have_count(3)
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert page.url == f"{guarded.http_url}/"


def test_failures_are_told_and_the_text_is_kept(visit, linker):
    with BackgroundServer(linker, ServerSettings(port=0, http_port=0)) as server:
        page = visit(server)
        alert = page.get_by_role("alert")
        submit(page, " \n")
        expect(alert).to_have_text("There is no text to link.")
        submit(page, "a" * (MAX_TEXT_CHARS + 1))
        expect(alert).to_contain_text(f"{MAX_TEXT_CHARS:,}")
        link(page, TEXT)
        expect(alert).to_be_hidden()
    submit(page, "We flew to Oslo.")
    expect(alert).to_have_text("The server cannot be reached.")
    expect(page.locator("#result")).to_be_hidden()
    expect(page.locator("#text")).to_have_value("We flew to Oslo.")


def test_the_policy_allows_nothing_inline_or_from_elsewhere(server):
    with urlopen(server.http_url) as response:
        directives = [each.split() for each in response.headers["Content-Security-Policy"].split(";")]
    assert ["default-src", "'none'"] in directives
    assert {value for _, *values in directives for value in values} == {"'none'", "'self'", "'script'"}

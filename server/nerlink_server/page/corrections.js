// Collects corrections in the browser, and gives each KB's as a file for `nerlink kb correct`.

import { actionButton, byId, classed, element } from "./elements.js";
import { workbook } from "./workbook.js";

// By the text's key: { text, pick, rows }. `pick` is a candidate, or null for no link, and `rows` has
// what each KB must be told for that.
const corrections = new Map();
const unsavedKbs = new Set();

export const changes = new EventTarget();

// A KB keeps one correction for all the ways to space and capitalise a name, but "apple" is not "Apple".
const keyOf = (text) => `${text === text.toLowerCase()} ${text.toLowerCase().replace(/\s+/g, " ")}`;
export const kbOf = (entity) => entity.kb ?? "";

export function correctionOf(mention) {
  return corrections.get(keyOf(mention.text));
}

export function correct(mention, pick) {
  const rows = new Map();
  // A KB that gave the wrong answer must let go of the text, before a later one can link it.
  if (!pick || pick.isOutranked) rows.set(kbOf(mention), [mention.text, "", ""]);
  if (pick) rows.set(kbOf(pick), [mention.text, pick.entity, pick.name]);
  corrections.set(keyOf(mention.text), { text: mention.text, pick, rows });
  for (const kb of rows.keys()) unsavedKbs.add(kb);
  changed();
}

export function undo({ text }) {
  corrections.delete(keyOf(text));
  changed();
}

addEventListener("beforeunload", (event) => {
  if ([...unsavedKbs].some((kb) => ofKb(kb).length)) event.preventDefault();
});

function ofKb(kb) {
  return [...corrections.values()].filter(({ rows }) => rows.has(kb));
}

function changed() {
  const kbs = new Set([...corrections.values()].flatMap(({ rows }) => [...rows.keys()]));
  byId("correction-files").replaceChildren(...[...kbs].map(fileSection));
  byId("corrections").hidden = kbs.size === 0;
  changes.dispatchEvent(new Event("change"));
}

function fileSection(kb) {
  const file = kb ? `corrections-${kb}.xlsx` : "corrections.xlsx";
  const items = ofKb(kb).map((correction) => {
    const [text, id, name] = correction.rows.get(kb);
    const meaning = id ? [" means ", element("bdi", name), ...(id === name ? [] : [" (", element("bdi", id), ")"])] : [" is never linked"];
    const words = element("span", element("q", element("bdi", text)), ...meaning);
    return element("li", words, actionButton("Undo", () => undo(correction), `Undo ${text}`));
  });
  const command = classed("quiet", "p", "Then run ", element("code", `nerlink kb correct DIR ${file}`));
  const controls = classed("controls", "div", actionButton(`Download ${file}`, () => download(kb, file)), command);
  return element("div", ...(kb ? [element("h3", kb)] : []), element("ul", ...items), controls);
}

function download(kb, file) {
  const table = [["text", "entity", "entity_name"], ...ofKb(kb).map(({ rows }) => rows.get(kb))];
  const href = URL.createObjectURL(workbook(table));
  Object.assign(element("a"), { href, download: file }).click();
  unsavedKbs.delete(kb);
}

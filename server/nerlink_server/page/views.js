// Turns mentions into elements.

import { correct, correctionOf, kbOf, undo } from "./corrections.js";
import { actionButton, classed, element } from "./elements.js";

const HUE_OF_CLASS = new Map([["PER", 45], ["ORG", 215], ["LOC", 135], ["EVE", 330], ["MEDIA", 275]]);
const MEANING_OF_PART = new Map([
  ["base", "what a candidate gets that stands out in nothing"],
  ["name", "how well the names agree"],
  ["description", "the entity's other words in the text"],
  ["vector", "how near the model puts the two"],
  ["meaning", "how alike they are in meaning"],
  ["class", "how well the entity's class fits"],
  ["prior", "how often this name means it, and its fame"],
  ["document", "the text's other names"],
  ["detection", "whether the words read as a name here"],
]);

export function mentionButton(text, mention) {
  const button = coloured(element("button", text), mention.ner_class);
  button.tabIndex = -1;
  button.className = mention.entity === null ? "mention nil" : "mention";
  button.title = mention.entity === null ? "No link" : `${mention.name}, ${percent(mention.confidence)}`;
  return button;
}

export function mentionDetails(mention) {
  const isNil = mention.entity === null;
  const classesDiffer = mention.predicted_class !== mention.ner_class;
  const facts = [
    ["In the text", mention.text],
    ["Id", mention.entity],
    ["Knowledge base", mention.kb],
    ["Class", classesDiffer ? noted(mention.ner_class, "the entity's own, which wins") : mention.ner_class],
    ["Class by context", classesDiffer && noted(mention.predicted_class, "a guess from the text alone")],
    [isNil ? "Not in the knowledge base" : "Confidence", percent(mention.confidence)],
    ["Found by", mention.found_by?.join(", ")],
  ];
  const parts = [element("h2", isNil ? "No link" : entityName(mention)), factList(facts), ...verdict(mention)];
  if (mention.attributes) parts.push(element("h3", "Attributes"), factList(Object.entries(mention.attributes)));
  if (mention.candidates?.length) {
    const items = mention.candidates.map((candidate) => candidateItem(candidate, mention));
    parts.push(element("h3", "Candidates"), element("ol", ...items));
  }
  return parts;
}

function verdict(mention) {
  const correction = correctionOf(mention);
  if (correction) {
    const words = correction.pick ? ["Corrected to ", element("bdi", correction.pick.name)] : ["Marked as never to be linked"];
    return [classed("verdict", "p", element("strong", ...words), actionButton("Undo", () => undo(correction)))];
  }
  if (mention.entity === null) return [];
  return [classed("verdict", "p", actionButton("Wrong: never link this text", () => correct(mention, null)))];
}

function candidateItem(candidate, mention) {
  const bar = Object.assign(element("meter"), { value: candidate.confidence, ariaHidden: "true" });
  const label = coloured(classed("class", "span", candidate.ner_class), candidate.ner_class);
  const pick = actionButton("Pick", () => correct(mention, candidate), `Pick ${candidate.name} (${candidate.entity})`);
  const picked = correctionOf(mention)?.pick;
  pick.disabled = picked?.entity === candidate.entity && kbOf(picked) === kbOf(candidate);
  const row = classed("candidate", "div", entityName(candidate), label, bar, classed("number", "span", percent(candidate.confidence)), pick);

  // Namesakes may differ in nothing but the id.
  const marks = [candidate.kb, candidate.entity !== candidate.name && candidate.entity].filter(Boolean);
  const facts = [["URL", candidate.url], ...Object.entries(candidate.attributes ?? {})];
  const more = element("details", element("summary", marks.join(": ") || "More"));
  more.append(...(candidate.explanation ? explained(facts, candidate.explanation) : [factList(facts)]));
  return element("li", row, more);
}

function explained(facts, { sources, matched_name, score, parts }) {
  const signed = (number) =>
    number.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });
  const reasons = [
    ["Proposed by", sources.join(", ")],
    ["Nearest name", matched_name],
    ["Score", noted(signed(score), "log odds against no link; the sum of these parts")],
  ];
  const rows = Object.entries(parts)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .map(([name, part]) =>
      element("tr", element("th", name), classed("number", "td", signed(part)), element("td", MEANING_OF_PART.get(name) ?? "")),
    );
  return [factList([...facts, ...reasons]), element("table", ...rows)];
}

function noted(value, note) {
  return element("span", value, " ", element("small", note));
}

function entityName({ name, url }) {
  // A KB's URL can be anything, javascript: included.
  if (!/^https?:\/\//i.test(url ?? "")) return element("bdi", name);
  return Object.assign(element("a", element("bdi", name)), { href: url, target: "_blank", rel: "noreferrer" });
}

function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return element("dl", ...known.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
}

function coloured(target, nerClass) {
  // A model may have classes of its own. Each gets a colour that stays the same.
  const hashed = [...nerClass].reduce((hue, letter) => (hue * 37 + letter.codePointAt(0)) % 360, 0);
  target.style.setProperty("--hue", HUE_OF_CLASS.get(nerClass) ?? hashed);
  target.dataset.class = nerClass;
  return target;
}

function percent(probability) {
  return `${(100 * probability).toFixed(1)}%`;
}

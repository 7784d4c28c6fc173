// Shows an answer, and keeps track of the chosen name.

import { changes, correctionOf } from "./corrections.js";
import { byId } from "./elements.js";
import { mentionButton, mentionDetails } from "./views.js";

const details = byId("details");

let mentions = [];
let buttons = [];
let chosen = 0;

export function showAnswer(answer, precedence) {
  mentions = answer.mentions;
  for (const { entity, kb, candidates } of mentions) {
    for (const each of candidates) each.isOutranked = entity !== null && precedence.indexOf(kb) < precedence.indexOf(each.kb);
  }
  buttons = mentions.map((mention) => mentionButton(answer.text.slice(mention.start, mention.end), mention));
  const pieces = new DocumentFragment();
  let end = 0;
  mentions.forEach((mention, position) => {
    buttons[position].addEventListener("click", () => choose(position));
    pieces.append(answer.text.slice(end, mention.start), buttons[position]);
    end = mention.end;
  });
  pieces.append(answer.text.slice(end));
  byId("linked").replaceChildren(pieces);
  markCorrected();

  const named = Object.entries(answer.kb_versions ?? {}).filter(([name]) => name);
  const kbs = named.map((pair) => pair.join(" ")).join(", ") || `knowledge base ${answer.kb_version}`;
  byId("versions").textContent = `Model ${answer.model_version}, ${kbs}`;
  details.hidden = byId("hint").hidden = mentions.length === 0;
  byId("result").hidden = false;
  if (mentions.length) choose(0);
}

byId("linked").addEventListener("keydown", (event) => {
  const [previous, next, last] = [chosen - 1, chosen + 1, buttons.length - 1];
  const moves = { ArrowLeft: previous, ArrowUp: previous, ArrowRight: next, ArrowDown: next, Home: 0, End: last };
  const position = moves[event.key];
  if (!buttons[position] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  buttons[position].focus({ preventScroll: true });
  choose(position);
});

changes.addEventListener("change", () => {
  if (!mentions.length) return;
  markCorrected();
  // The button that was pressed is about to go, and the keyboard would lose its place.
  if (details.contains(document.activeElement)) buttons[chosen].focus({ preventScroll: true });
  fillDetails();
});

// Only the chosen name is a Tab stop, so that its details come next however many names there are.
function choose(position) {
  if (buttons[chosen]) Object.assign(buttons[chosen], { tabIndex: -1, ariaCurrent: null });
  chosen = position;
  Object.assign(buttons[chosen], { tabIndex: 0, ariaCurrent: "true" });
  fillDetails();
  // Their scroll margins say how much room each needs.
  for (const each of [details.firstElementChild, buttons[chosen]]) each.scrollIntoView({ block: "nearest" });
}

function fillDetails() {
  details.replaceChildren(...mentionDetails(mentions[chosen]));
  details.scrollTop = 0;
}

function markCorrected() {
  mentions.forEach((mention, position) => buttons[position].classList.toggle("corrected", !!correctionOf(mention)));
}

// Sends the text, and says how that goes.

import { byId } from "./elements.js";
import { chosenKbs, offerKbs } from "./kbs.js";
import { showAnswer } from "./result.js";
import { TokenError, info, link } from "./server.js";

const textArea = byId("text");
const token = () => byId("token").value.trim();
const question = () => JSON.stringify([textArea.value, chosenKbs()]);

let pending = new AbortController();
let answered = null;
let knowsKbs = false;

function selectSample() {
  if (textArea.value === textArea.defaultValue) textArea.select();
}

// Also on pasting, as the click before it has undone the selection.
selectSample();
textArea.addEventListener("paste", selectSample);
learnKbs();

byId("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  pending.abort();
  const { signal } = (pending = new AbortController());
  byId("result").hidden = true;
  byId("error").textContent = "";
  setStatus("Linking…", true);
  try {
    const [asked, kbs] = [question(), chosenKbs()];
    const answer = await link(textArea.value, kbs, token(), signal);
    setStatus(summary(answer.mentions));
    answered = asked;
    markStale();
    showAnswer(answer, kbs ?? Object.keys(answer.kb_versions ?? {}));
    learnKbs(); // a token may have come
  } catch (error) {
    if (signal.aborted) return; // it was cancelled, or a later text has taken its place
    setStatus("");
    byId("error").textContent = error.message;
    if (error instanceof TokenError) askForToken();
  }
});

byId("form").addEventListener("input", markStale);
byId("cancel").addEventListener("click", cancel);

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("form").requestSubmit();
  if (event.key === "Escape" && !byId("cancel").hidden) cancel();
});

async function learnKbs() {
  const known = knowsKbs ? null : await info(token()).catch(() => null); // linking tells what is wrong
  if (!known || knowsKbs) return;
  offerKbs(known.kbs.map(({ name }) => name), known.defaults.kbs);
  knowsKbs = true;
}

function cancel() {
  pending.abort();
  setStatus("Cancelled");
}

function setStatus(words, isWaiting = false) {
  if (document.activeElement === byId("cancel")) byId("submit").focus();
  byId("cancel").hidden = !isWaiting;
  byId("status").textContent = words;
}

function markStale() {
  byId("stale").hidden = answered === question();
}

function askForToken() {
  byId("token-field").hidden = false;
  byId("token").focus();
  byId("token").select();
}

function summary(mentions) {
  const [all, linked] = [mentions, mentions.filter(({ entity }) => entity !== null)].map(({ length }) => length.toLocaleString("en"));
  return `${all} ${mentions.length === 1 ? "name" : "names"}, ${linked} linked`;
}

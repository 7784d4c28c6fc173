"use strict";
// Everything from the corpus goes into the page as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PAGE_SIZE = 10;
let waiting = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function correction(mark, slice) {
  const bounds = mark.kinds.includes("incorrect_mention");
  const entity = !bounds || mark.kinds.includes("incorrect_entity");
  const notes = [];
  if (mark.predicted && entity) notes.push(element("del", {}, mark.predicted[2]));
  if (mark.gold && bounds) notes.push(element("ins", {}, "“" + slice(mark.gold[0], mark.gold[1]) + "”"));
  if (mark.gold && entity) notes.push(element("ins", {}, mark.gold[2]));
  return notes;
}

function highlighted(text, marks) {
  const characters = Array.from(text); // offsets count code points, and a JavaScript string does not
  const slice = (start, end) => characters.slice(start, end).join("");
  const edges = new Set([0, characters.length, ...marks.flatMap((mark) => [mark.start, mark.end])]);
  const cuts = [...edges].sort((a, b) => a - b);
  const paragraph = element("p", { tabIndex: 0 });
  // Marks can overlap, so the text is cut at every edge and each piece takes the worst mark over it.
  cuts.slice(1).forEach((end, index) => {
    const over = marks.filter((mark) => mark.start <= cuts[index] && end <= mark.end);
    const errors = over.filter((mark) => mark.kinds.length);
    const piece = slice(cuts[index], end);
    if (!over.length) return paragraph.append(piece);
    const worst = errors[0] ?? over[0];
    const title = worst.kinds.map((kind) => data.labels[kind]).join(", ") || worst.predicted[2];
    paragraph.append(element("mark", { className: worst.shownKind ?? "correct", title }, piece));
    paragraph.append(...errors.filter((mark) => mark.end === end).flatMap((mark) => correction(mark, slice)));
  });
  return paragraph;
}

function showMore() {
  for (const item of waiting.splice(0, PAGE_SIZE)) {
    const tally = item.errors + " wrong or missed, " + (item.marks.length - item.errors) + " correct";
    const status = element("span", {}, item.failure ? "failed: " + item.failure : tally);
    const header = element("header", {}, element("strong", {}, item.id), status);
    byId("list").append(element("article", {}, header, highlighted(item.text, item.marks)));
  }
  byId("more").hidden = !waiting.length;
}

function showDocuments() {
  const corpus = data.corpora[byId("corpus").selectedIndex];
  const run = corpus.runs[byId("run").selectedIndex];
  const chosen = [...document.querySelectorAll("#kinds :checked")].map((box) => box.value);
  const wanted = byId("search").value.toLowerCase();
  waiting = corpus.documents
    .map((source, index) => {
      const marks = run.marks[index]
        .map(([kinds, predicted, gold]) => {
          const [start, end] = predicted ?? gold;
          return { kinds, predicted, gold, start, end, shownKind: kinds.find((kind) => chosen.includes(kind)) };
        })
        .filter((mark) => mark.shownKind || !mark.kinds.length);
      const errors = marks.filter((mark) => mark.shownKind).length;
      return { ...source, marks, errors, failure: run.failures[index] };
    })
    .filter((item) => (item.id + "\n" + item.text).toLowerCase().includes(wanted))
    .sort((a, b) => b.errors - a.errors);
  const withErrors = waiting.filter((item) => item.errors).length;
  byId("count").textContent = waiting.length + " documents, " + withErrors + " with such errors";
  byId("list").replaceChildren();
  showMore();
}

function showRuns() {
  const kept = byId("run").value;
  const runs = data.corpora[byId("corpus").selectedIndex].runs;
  byId("run").replaceChildren(...runs.map((run) => new Option(run.name, run.name, false, run.name === kept)));
}

for (const [kind, label] of Object.entries(data.labels)) {
  const box = element("input", { type: "checkbox", value: kind, checked: true });
  byId("kinds").append(element("label", {}, box, " ", element("mark", { className: kind }, label)));
}
byId("corpus").append(...data.corpora.map((corpus) => new Option(corpus.name)));
byId("corpus").addEventListener("input", showRuns);
byId("choices").addEventListener("input", showDocuments);
byId("choices").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", showMore);
showRuns();
showDocuments();

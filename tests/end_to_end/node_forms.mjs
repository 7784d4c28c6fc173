// What plain JavaScript passes either takes effect, or throws a TypeError that names it.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { Client, LinkOptions, Markup } from "nerlink-client";

const TEXT = "🎉 Angela Merkel flew to Lisbon.";
const [start, end] = [TEXT.indexOf("Lisbon"), TEXT.length - 1];
const client = new Client(process.env.TARGET);
after(() => client.close());

/** The mentions from each way to give these fields. */
async function linkEachWay(fields, text = TEXT) {
  const { givenSpans, spans, context, ...options } = fields;
  const responses = [
    await client.link(text, fields),
    await client.link({ text, ...fields }),
    await client.link({ text, givenSpans, spans, context, options }),
    ...(await client.linkBatch([{ text, givenSpans, spans }], { context, ...options })),
  ];
  for await (const response of client.linkMany([{ text, givenSpans, spans }], { context, options }))
    responses.push(response);
  return responses.map(({ mentions }) => mentions);
}

test("classes filter", async () => {
  for (const classes of [["PER"], "PER", new Set(["PER"]), { names: ["PER"] }]) {
    for (const mentions of await linkEachWay({ classes })) {
      assert.deepEqual(
        mentions.map(({ entity }) => entity?.id),
        ["Angela Merkel", undefined],
      );
    }
  }
});

test("given spans are linked", async () => {
  const found = (await client.link(TEXT)).mentions.slice(1);
  for (const spans of [[{ start, end }], [[start, end]], { spans: [{ start, end }] }, found]) {
    for (const mentions of await linkEachWay({ givenSpans: spans })) {
      assert.deepEqual(
        mentions.map(({ text }) => text),
        ["Lisbon"],
      );
    }
  }
  assert.equal((await client.link(TEXT, { spans: [[start, end]] })).mentions.length, 1);
  assert.deepEqual((await client.link(TEXT, { spans: [] })).mentions, []);
});

test("options have either spelling, and a text's own lie over the shared ones", async () => {
  for (const fields of [{ topK: 2 }, { top_k: 2, explain: false, markup: null }]) {
    for (const [{ candidates, foundBy }] of await linkEachWay(fields, "The ferry reached Georgia.")) {
      assert.deepEqual([candidates.length, foundBy], [2, []]);
    }
  }
  const [{ mentions }] = await client.linkBatch([{ text: TEXT, topK: 1 }], { topK: 2, explain: true });
  assert.deepEqual([mentions[1].candidates.length, mentions[1].foundBy.length > 0], [1, true]);
});

test("KBs, filters and descriptions are chosen", async () => {
  const south = [{ "sold in": "south" }, { "sold in": { values: ["south"] } }, new Map([["sold in", ["south"]]])];
  for (const where of south) {
    const options = { kbs: "shop", where, descriptions: true, minConfidence: 0 };
    const entities = [
      ...(await linkEachWay({ ...options, spans: [[4, 16]] }, "The Heron Kettle broke.")).map(([{ entity }]) => entity),
      ...(await client.searchEntities("her", options)),
    ];
    assert.deepEqual(
      entities.map(({ qid, kb, description }) => [qid, kb, description]),
      Array(6).fill(["Q902", "shop", "A copper kettle"]),
    );
  }
});

test("context is read but not answered", async () => {
  for (const name of ["Hillary Clinton", "Bill Clinton"]) {
    for (const mentions of await linkEachWay({ context: `${name} spoke first.` }, "🎉 Clinton said so later.")) {
      assert.deepEqual(
        mentions.map(({ start, entity }) => [start, entity.name]),
        [[3, name]],
      );
    }
  }
});

test("a batch and a look-up keep each item in its place", async () => {
  const responses = await client.linkBatch([TEXT, { id: 7, text: TEXT, topK: -1 }, ""]);
  assert.deepEqual(
    responses.map(({ id, error, mentions }) => [id, error?.reason ?? mentions.length]),
    [
      ["0", 2],
      ["7", "INVALID_INPUT"],
      ["2", 0],
    ],
  );
  const entities = await client.getEntities(["half \ud83c", "Q902", "none", "k1"], { kbs: ["shop"] });
  assert.deepEqual(
    entities.map((entity) => entity?.id),
    [undefined, "k2", undefined, "k1"],
  );
  assert.equal((await client.searchEntities("S", { limit: 4 })).length, 4);
});

test("a choice is a word, a member or its name", async () => {
  const text = "We flew to <!-- Lisbon --> Oslo.";
  assert.equal((await client.link(text)).mentions.length, 1);
  for (const markup of ["none", Markup.MARKUP_NONE, "MARKUP_NONE"]) {
    assert.equal((await client.link(text, { markup })).mentions.length, 2);
  }
});

test("the generated messages may be sent back", async () => {
  for (const options of [(await client.info()).defaults, LinkOptions.create()]) {
    assert.equal((await client.link({ text: TEXT, options })).mentions.length, 2);
  }
});

test("any other form is named", async () => {
  for (const [call, message] of [
    [() => client.link(TEXT, { explain: "false" }), /settings.explain must be true or false, not a string/],
    [() => client.link({ text: TEXT, options: { topk: 3 } }), /request.options.topk is unknown; there are .*topK/],
    [() => client.link({ text: TEXT, title: "" }), /request.title is unknown/],
    [() => client.link(TEXT, { topK: "3" }), /settings.topK must be a whole number/],
    [() => client.link(TEXT, { topK: 1, top_k: 2 }), /topK is given twice/],
    [() => client.link(TEXT, { topK: 1, options: { topK: 2 } }), /topK is given twice/],
    [() => client.link(TEXT, { minConfidence: NaN }), /minConfidence must be a number, not NaN/],
    [() => client.link(TEXT, { markup: "html" }), /markup must be one of auto, markdown, none/],
    [() => client.link(TEXT, { classes: { PER: true } }), /classes must be an array/],
    [() => client.link(TEXT, { classes: {} }), /classes must be an array/],
    [() => client.link(TEXT, { spans: [{ begin: 0, end: 2 }] }), /spans\[0\].start must be a whole number/],
    [() => client.link(TEXT, { spans: [0, 2] }), /spans\[0\] must be { start, end } or \[start, end\]/],
    [() => client.link(TEXT, { where: { shop: undefined } }), /where.shop must be an array/],
    [() => client.link(TEXT, { where: "shop=north" }), /where must be an object/],
    [() => client.link(TEXT, { context: ["a", "b"] }), /context must be a string, not an array/],
    [() => client.link(TEXT, [[0, 2]]), /settings must be an object, not an array/],
    [() => client.link(TEXT, new Map([["topK", 3]])), /settings must be an object/],
    [() => client.link(TEXT, {}, { topK: 3 }), /link takes two arguments/],
    [() => client.link({ id: "1" }), /request.text must be a string, not undefined/],
    [() => client.link([TEXT]), /request must be a string, or an object with a text, not an array/],
    [() => client.linkBatch(TEXT), /use link for one/],
    [() => client.linkBatch([TEXT, 7]), /requests\[1\] must be a string/],
    [() => client.linkMany({ text: TEXT }).next(), /requests must be an array/],
    [() => client.getEntities("Lisbon"), /ids must be an array/],
    [() => client.searchEntities("Lisb", 3), /settings must be an object, not 3/],
    [() => new Client(undefined, { allowPlaintextToken: "false" }), /allowPlaintextToken must be true or false/],
    [() => new Client(undefined, { retry: { attempts: 0 } }), /retry.attempts must be from 1/],
    [() => new Client({ target: "localhost:1" }), /target must be/],
    [() => new Client(undefined, { token: "open\nsesame" }), /^the token must be one word of printable ASCII$/],
  ]) {
    await assert.rejects(async () => call(), { name: "TypeError", message });
  }
});

test("a text that is too large for gRPC fails alone", async () => {
  const outcomes = [];
  for await (const { error } of client.linkMany(["a".repeat(2 ** 24), TEXT])) outcomes.push(error?.reason);
  assert.deepEqual(outcomes, ["LIMIT_EXCEEDED", undefined]);
});

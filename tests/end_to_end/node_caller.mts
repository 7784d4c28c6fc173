// Uses the package by its name, as a caller would. It is compiled strictly, and then run.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { credentials } from "@grpc/grpc-js";
import { Client, type LinkResponse, OffsetUnit } from "nerlink-client";

const TEXT = "🎉 The ferry reached Georgia.";
const start = TEXT.indexOf("Georgia");
const [ca, own] = [readFileSync("ca.pem"), readFileSync("own.pem")];
const client = new Client(process.env.TARGET, { credentials: credentials.createSsl(ca, own, own), token: "sesame" });
after(() => client.close());

async function collect(responses: AsyncIterable<LinkResponse>, into = new Map<string, LinkResponse>()) {
  for await (const response of responses) into.set(response.id, response);
  return into;
}

test("given spans count UTF-16 units, and options arrive", async () => {
  const givenSpans = { spans: [{ start, end: start + 7 }] };
  const [mention] = (await client.link({ text: TEXT, givenSpans, options: { topK: 2 } })).mentions;
  assert.deepEqual([mention.text, mention.start, mention.candidates.length], ["Georgia", start, 2]);
  // @ts-expect-error: the types know that a mention may have no entity
  assert.ok(mention.entity.id);
});

test("the natural forms have types", async () => {
  const [{ mentions }] = await client.linkBatch([{ text: TEXT, spans: [[start, start + 7]] }], {
    classes: ["LOC"],
    markup: "none",
  });
  const [entity] = await client.getEntities([mentions[0].entity!.id], { timeoutMs: 60_000 });
  assert.deepEqual(entity, mentions[0].entity);
  // @ts-expect-error: a string is no switch
  await assert.rejects(client.link(TEXT, { explain: "false" }), TypeError);
});

test("another unit can be chosen", async () => {
  const { mentions } = await client.link({ text: TEXT, offsetUnit: OffsetUnit.OFFSET_UNIT_CODE_POINTS });
  assert.equal(mentions[0].start, start - 1);
});

test("info tells the limits", async () => {
  assert.ok((await client.info()).limits!.maxTextChars >= 500_000);
});

test("a bad request and a passed deadline reject", async () => {
  await assert.rejects(client.link({ text: TEXT, options: { topK: -1 } }), { code: 3 });
  await assert.rejects(client.link(TEXT, { deadline: Date.now() - 1 }), { code: 4 });
  await assert.rejects(client.link({ text: TEXT, options: { topK: 1.5 } }), /int32/);
  // @ts-expect-error: a number is no text
  await assert.rejects(client.link(7), TypeError);
});

test("a stream goes on after a text that fails", async () => {
  const bad = { id: "bad", text: TEXT, options: { topK: -1 } };
  const responses = await collect(client.linkMany([bad, ...Array<string>(100).fill(TEXT)]));
  assert.equal(responses.size, 101);
  assert.equal(responses.get("bad")!.error!.reason, "INVALID_INPUT");
  assert.equal(responses.get("100")!.mentions[0].text, "Georgia");
});

test("a source's error comes after the answers before it", async () => {
  async function* source() {
    yield TEXT;
    throw new RangeError();
  }
  const responses = new Map<string, LinkResponse>();
  await assert.rejects(collect(client.linkMany(source()), responses), RangeError);
  assert.deepEqual([...responses.keys()], ["0"]);
});

test("leaving the loop closes an endless source", async () => {
  let noteClosed: () => void;
  const closed = new Promise<void>((resolve) => (noteClosed = resolve));
  function* endless() {
    try {
      for (;;) yield TEXT;
    } finally {
      noteClosed();
    }
  }
  for await (const _ of client.linkMany(endless())) break;
  await closed;
  assert.equal((await client.link(TEXT)).mentions.length, 1);
});

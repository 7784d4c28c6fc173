// The Node client, behind relays to a real server that can be counted, cut and frozen.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { test } from "node:test";

import { Client, LinkError } from "nerlink-client";

const TEXT = "The ferry reached Lisbon.";
const BRIEF = { attempts: 2, streamAttempts: 3, firstDelayMs: 10 };
const PATIENT = { attempts: 1000, streamAttempts: 1000, firstDelayMs: 20, maxDelayMs: 100 };
const DOCUMENTS = Array.from({ length: 40 }, (_, n) => ({ id: `doc-${n % 7}`, text: " ".repeat(n) + TEXT }));

/** `state` is "up", "down" (connections are dropped) or "frozen" (they stay open, and nothing passes). */
async function startRelay(t, state = "up") {
  const sockets = [];
  const drop = () => sockets.splice(0).forEach((socket) => socket.destroy());
  const relay = { state, texts: 0, set: (state) => (relay.state = state) === "down" && drop() };
  const listener = createServer((caller) => {
    if (relay.state === "down") return caller.destroy();
    const server = connect(Number(process.env.TARGET.split(":")[1]), "127.0.0.1");
    sockets.push(caller, server);
    caller.on("data", (bytes) => (relay.texts += bytes.toString("latin1").split(TEXT).length - 1));
    for (const [from, to] of [
      [caller, server],
      [server, caller],
    ]) {
      from.on("data", (bytes) => relay.state === "up" && to.write(bytes)).on("error", () => {});
    }
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => (drop(), listener.close()));
  return Object.assign(relay, { target: `127.0.0.1:${listener.address().port}` });
}

function connectTo(t, target, settings) {
  const client = new Client(target, settings);
  t.after(() => client.close());
  return client;
}

/** Checks that each document has its own answer, once and in order. */
async function linkThrough(client, fault) {
  const answers = [];
  for await (const { id, mentions } of client.linkMany(DOCUMENTS, { lookAhead: 8 })) {
    if (answers.push([id, mentions[0].start]) === 5) fault();
  }
  assert.deepEqual(
    answers,
    DOCUMENTS.map(({ id, text }) => [id, text.indexOf("Lisbon")]),
  );
}

test("every call gives up, and says so", async (t) => {
  const { target } = await startRelay(t, "down");
  const client = connectTo(t, target, { retry: BRIEF });
  const message = new RegExp(`cannot reach ${target}.*gave up after attempt 2`);
  for (const call of [
    () => client.info(),
    () => client.link(TEXT),
    () => client.linkBatch([TEXT]),
    () => client.linkMany([TEXT]).next(),
    () => client.getEntities(["Lisbon"]),
    () => client.searchEntities("Lisb"),
  ]) {
    await assert.rejects(call, { name: "LinkError", code: 14, message });
  }
  const once = connectTo(t, target, { retry: false }).link(TEXT);
  await assert.rejects(once, (error) => error instanceof LinkError && !error.message.includes("gave up"));
});

test("retries end within the timeout", async (t) => {
  const retry = { firstDelayMs: 200_000, maxDelayMs: 200_000 };
  const client = connectTo(t, (await startRelay(t, "down")).target, { retry, timeoutMs: 50_000 });
  await assert.rejects(client.link(TEXT), /no time was left after attempt 1/);
});

test("a bad request is sent once", async (t) => {
  const relay = await startRelay(t);
  await assert.rejects(connectTo(t, relay.target).link(TEXT, { topK: -1 }), { code: 3, reason: "INVALID_INPUT" });
  assert.equal(relay.texts, 1);
});

test("calls take the targets in turn, and pass over a dead one within one attempt", async (t) => {
  const relays = [await startRelay(t), await startRelay(t)];
  const client = connectTo(t, relays.map(({ target }) => target).join(", "), { retry: { attempts: 1 } });
  for (let n = 0; n < 4; n++) await client.link(TEXT);
  assert.deepEqual(
    relays.map(({ texts }) => texts),
    [2, 2],
  );
  relays[0].set("down");
  for (let n = 0; n < 4; n++) await client.link(TEXT);
  assert.equal(relays[1].texts, 6);
});

test("calls spread over all addresses of one target", async (t) => {
  const relays = [await startRelay(t), await startRelay(t)];
  const client = connectTo(t, `ipv4:${relays.map(({ target }) => target)}`);
  for (let n = 0; !relays.every(({ texts }) => texts > 1); n++) {
    assert.ok(n < 200);
    await client.link(TEXT);
  }
});

test("a stream outlasts a restart", async (t) => {
  const relay = await startRelay(t);
  await linkThrough(connectTo(t, relay.target, { retry: PATIENT }), () => {
    relay.set("down");
    setTimeout(() => relay.set("up"), 100);
  });
});

test("a stream gives up on a server that stays away", async (t) => {
  const relay = await startRelay(t);
  const stream = linkThrough(connectTo(t, relay.target, { retry: BRIEF }), () => relay.set("down"));
  await assert.rejects(stream, { code: 14, message: /the stream broke off: .*gave up after attempt 3/ });
});

test("a frozen server loses its stream, and then its share of the calls", async (t) => {
  const relays = [await startRelay(t), await startRelay(t)];
  const client = connectTo(
    t,
    relays.map(({ target }) => target),
    { keepaliveMs: 1000, retry: PATIENT },
  );
  await linkThrough(client, () => relays.find(({ texts }) => texts).set("frozen"));
  for (let n = 0; n < 4; n++) assert.equal((await client.link(TEXT)).mentions.length, 1);
});

test("a stream reads only so far ahead, and its timeout holds while its source is silent", async (t) => {
  const client = connectTo(t, process.env.TARGET);
  let read = 0;
  function* endless() {
    for (;;) yield `Day ${read++}.`;
  }
  for await (const { id } of client.linkMany(endless(), { lookAhead: 4 })) if (id === "2") break;
  assert.ok(read <= 2 + 4);
  async function* silent() {
    await new Promise(() => {});
  }
  await assert.rejects(client.linkMany(silent(), { timeoutMs: 50 }).next(), { code: 4 });
});

test("closing a client ends its retries", async (t) => {
  const client = connectTo(t, (await startRelay(t, "down")).target, { retry: PATIENT });
  const call = client.link(TEXT);
  client.close();
  await assert.rejects(call, { code: 1 });
});

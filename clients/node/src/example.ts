// Links texts over one stream, and prints each name with its class and its entity.
//
//   npm run example -- [HOST:PORT [TEXT...]]

import { Client } from "./index.js";

const [target, ...given] = process.argv.slice(2);
const texts = given.length ? given : ["🎉 We flew from Lisbon to Oslo."];

let client: Client | undefined;
try {
  client = new Client(target, {
    token: process.env.NERLINK_TOKEN,
    allowPlaintextToken: process.env.NERLINK_ALLOW_PLAINTEXT_TOKEN === "true",
  });
  for await (const response of client.linkMany(texts, { timeoutMs: 60_000 })) {
    if (response.error) {
      console.error(`text ${response.id}: ${response.error.message}`);
      process.exitCode = 1;
    }
    const text = texts[Number(response.id)];
    for (const { start, end, nerClass, entity } of response.mentions) {
      console.log([response.id, text.slice(start, end), nerClass, entity?.id ?? "-"].join("\t"));
    }
  }
} catch (error) {
  console.error(String(error));
  process.exitCode = 1;
} finally {
  client?.close();
}

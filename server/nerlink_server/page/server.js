// Calls the server, and words its failures.

export class TokenError extends Error {}

const LEAST_SECONDS = 30;
const CHARACTERS_A_SECOND = 2000;

export function info(token) {
  return call("v1/info", {}, token, new AbortController().signal, LEAST_SECONDS);
}

export async function link(text, kbs, token, signal) {
  if (!text.trim()) throw new Error("There is no text to link.");
  if (kbs?.length === 0) throw new Error("Choose a knowledge base.");
  // JavaScript slices strings by UTF-16 units.
  const body = JSON.stringify({ text, offset_unit: "utf16", options: { top_k: 5, explain: true, kbs } });
  const seconds = LEAST_SECONDS + Math.floor(text.length / CHARACTERS_A_SECOND);
  return call("v1/link", { method: "POST", body }, token, signal, seconds);
}

async function call(path, request, token, signal, seconds) {
  if (/[^!-~]/.test(token)) throw new TokenError("A token is one word of printable ASCII.");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), 1000 * seconds);
  let response, answer;
  try {
    response = await fetch(path, { ...request, headers, signal: AbortSignal.any([signal, late.signal]) });
    answer = await response.json();
  } catch {
    if (late.signal.aborted) throw new Error(`The server did not answer within ${seconds} seconds.`);
    if (!response) throw new Error("The server cannot be reached.");
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 401) {
    throw new TokenError(token ? "The server does not accept this token." : "This server needs a token.");
  }
  if (response.ok && answer?.model_version) return answer;
  // A proxy may answer in HTML.
  throw new Error(`Not linked: ${answer?.error?.message ?? `unreadable answer with status ${response.status}`}.`);
}

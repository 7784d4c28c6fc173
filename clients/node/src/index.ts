export { Client, type ClientSettings, type SharedFields } from "./client.js";
export { LinkError } from "./errors.js";
export * from "./generated/linker.js";
export type { CallSettings, Options, Request, TextFields } from "./requests.js";
export type { Retry } from "./retries.js";

import { type CallOptions, type ChannelCredentials, type ServiceError } from "@grpc/grpc-js";

import { Connection, type ConnectionSettings } from "./connection.js";
import {
  between,
  boolean,
  int32,
  listOf,
  number,
  type Reader,
  type Readers,
  record,
  refuse,
  string,
  strings,
} from "./forms.js";
import { type Entity, type GetInfoResponse, LinkerServiceService, type LinkResponse } from "./generated/linker.js";
import {
  type CallSettings,
  checkMany,
  FOR_ANY_TEXT,
  FOR_ONE_TEXT,
  optionsMessage,
  type Request,
  requestMessage,
  sizeError,
  type TextFields,
  WITH_OPTIONS,
  type WithOptions,
} from "./requests.js";
import { Attempts, DEFAULT_RETRY, type Retry } from "./retries.js";
import { LinkStream } from "./stream.js";

export interface ClientSettings extends ConnectionSettings {
  /** The default of every call but `linkMany`. */
  timeoutMs?: number;
  /** `false` tries once. */
  retry?: Partial<Retry> | false;
}

/** What holds for each text that does not say otherwise. */
export type SharedFields = Omit<TextFields, "id" | "givenSpans" | "spans">;

const count = between(1, Infinity, int32);
const delay = between(0, 3_600_000);
const readRetry = record<Retry>({ attempts: count, streamAttempts: count, firstDelayMs: delay, maxDelayMs: delay });
const readSettings = record<ClientSettings>({
  // Not `instanceof`, which fails if the caller has another copy of grpc-js.
  credentials: (value, name) =>
    "_isSecure" in Object(value) ? (value as ChannelCredentials) : refuse(name, "gRPC's ChannelCredentials", value),
  token: string,
  allowPlaintextToken: boolean,
  keepaliveMs: between(1_000, 86_400_000),
  timeoutMs: number,
  retry: (value, name) => value !== false && readRetry(value, name),
});

const unchecked: Reader<never> = (value) => value as never;
const CALL: Readers<CallSettings> = {
  timeoutMs: number,
  deadline: (value, name) => number(value instanceof Date ? value.getTime() : value, name),
  host: string,
  parent: unchecked,
  propagate_flags: int32,
  credentials: unchecked,
  interceptors: unchecked,
  interceptor_providers: unchecked,
};

/**
 * Calls one server, or several in turn. Offsets count UTF-16 units, so `text.slice(start, end)` is the name.
 * A failed call rejects with a `LinkError`, and an argument of the wrong form with a `TypeError`.
 */
export class Client {
  readonly #connection: Connection;
  readonly #retry: Retry | false;
  readonly #timeoutMs?: number;

  /** `target` is HOST:PORT, or several as an array or with commas. */
  constructor(target: string | readonly string[] = "127.0.0.1:50051", settings: ClientSettings = {}) {
    const { retry, timeoutMs, ...others } = readSettings(settings, "settings");
    this.#connection = new Connection(typeof target === "string" ? target : strings(target, "target"), others);
    this.#retry = retry !== false && { ...DEFAULT_RETRY, ...retry };
    this.#timeoutMs = timeoutMs;
  }

  /** Links one text. */
  async link(request: Request, settings: TextFields & CallSettings = {}): Promise<LinkResponse> {
    // Python's `link(text, spans, options)` invites this.
    if (arguments.length > 2) throw new TypeError("link takes two arguments");
    const given = record({ ...FOR_ONE_TEXT, ...CALL })(settings, "settings");
    return this.#call(LinkerServiceService.linkText, requestMessage(request, "request", given), given);
  }

  /**
   * Links many texts over one stream, and yields a response for each, in their order. Its `id` is the position
   * from 0 unless given. A text that fails has an `error`. `requests` is read at most `lookAhead` (64) past the last
   * response taken. A stream that breaks is opened again. Leaving the loop cancels the stream.
   */
  async *linkMany(
    requests: Iterable<Request> | AsyncIterable<Request>,
    settings: SharedFields & CallSettings & { lookAhead?: number } = {},
  ): AsyncGenerator<LinkResponse> {
    checkMany(requests, "linkMany", true);
    const given = record({ ...FOR_ANY_TEXT, ...CALL, lookAhead: count })(settings, "settings");
    async function* messages() {
      let position = 0;
      for await (const request of requests)
        yield requestMessage(request, `requests[${position}]`, given, String(position++));
    }
    yield* new LinkStream(this.#attempts(given)).responses(messages(), given.lookAhead ?? 64);
  }

  /** The responses of `linkMany` from one call, for at most the server's `maxBatchDocuments` texts. */
  async linkBatch(requests: Iterable<Request>, settings: SharedFields & CallSettings = {}): Promise<LinkResponse[]> {
    checkMany(requests, "linkBatch", false);
    const given = record({ ...FOR_ANY_TEXT, ...CALL })(settings, "settings");
    const documents = Array.from(requests, (each, at) => requestMessage(each, `requests[${at}]`, given, String(at)));
    return (await this.#call(LinkerServiceService.linkBatch, { documents, options: undefined }, given)).documents;
  }

  /** The entity of each id or QID, in their order; undefined where there is none. */
  async getEntities(ids: Iterable<string>, settings: WithOptions & CallSettings = {}): Promise<(Entity | undefined)[]> {
    const given = record({ ...WITH_OPTIONS, ...CALL })(settings, "settings");
    const request = { ids: listOf(string)(ids, "ids"), options: optionsMessage(given) };
    const { entities, unknownIds } = await this.#call(LinkerServiceService.getEntities, request, given);
    const [found, unknown] = [entities.values(), new Set(unknownIds)];
    // Half of a surrogate pair is sent, and comes back, as U+FFFD.
    return request.ids.map((id) => (unknown.has(Buffer.from(id).toString()) ? undefined : found.next().value));
  }

  /** At most `limit` (10) entities with a name that starts with `prefix`, the best first. */
  async searchEntities(
    prefix: string,
    settings: WithOptions & CallSettings & { limit?: number } = {},
  ): Promise<Entity[]> {
    const given = record({ ...WITH_OPTIONS, ...CALL, limit: count })(settings, "settings");
    const request = { prefix: string(prefix, "prefix"), limit: given.limit ?? 0, options: optionsMessage(given) };
    return (await this.#call(LinkerServiceService.searchEntities, request, given)).entities;
  }

  async info(settings: CallSettings = {}): Promise<GetInfoResponse> {
    return this.#call(LinkerServiceService.getInfo, {}, record(CALL)(settings, "settings"));
  }

  close(): void {
    this.#connection.close();
  }

  async #call<Sent, Answer>(
    method: { path: string; requestSerialize(request: Sent): Buffer; responseDeserialize(body: Buffer): Answer },
    request: Sent,
    given: CallSettings,
  ): Promise<Answer> {
    const body = method.requestSerialize(request);
    const tooLarge = sizeError(body.length);
    if (tooLarge) throw tooLarge;
    const attempts = this.#attempts(given.deadline === undefined ? { timeoutMs: this.#timeoutMs, ...given } : given);
    for (;;) {
      try {
        return await attempts.start(
          (stub, metadata, options) =>
            new Promise<Answer>((resolve, reject) => {
              const settle = (error: ServiceError | null, answer?: Answer) =>
                error ? reject(error) : resolve(answer!);
              stub.makeUnaryRequest(
                method.path,
                () => body,
                method.responseDeserialize,
                body,
                metadata,
                options,
                settle,
              );
            }),
        );
      } catch (failure) {
        await attempts.recoverFrom(failure);
      }
    }
  }

  #attempts(given: CallSettings): Attempts {
    const options: CallOptions = Object.fromEntries(Object.entries(given).filter(([key]) => key in CALL));
    const deadline = Math.min(Number(given.deadline ?? Infinity), Date.now() + (given.timeoutMs ?? Infinity));
    return new Attempts(this.#connection, this.#retry, { ...options, deadline });
  }
}

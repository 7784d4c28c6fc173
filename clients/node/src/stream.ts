// A stream of texts that outlasts its connections.

import { type ClientDuplexStream, status } from "@grpc/grpc-js";

import { LinkError } from "./errors.js";
import { LinkRequest, LinkResponse } from "./generated/linker.js";
import { sizeError } from "./requests.js";
import type { Attempts } from "./retries.js";

type Call = ClientDuplexStream<LinkRequest, LinkResponse>;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A text that is read and not yet yielded. Its id on the wire is its position, as the caller's ids may repeat. */
interface Item {
  id: string;
  request: LinkRequest;
  response?: LinkResponse;
}

export class LinkStream {
  readonly #attempts: Attempts;
  readonly #items = new Map<string, Item>();
  #call?: Call;
  #callFailure?: { cause: unknown };
  #sourceFailure?: { cause: unknown };
  #hasSourceEnded = false;
  #isStopped = false;
  #onProgress = () => {};
  #onRoom = () => {};

  constructor(attempts: Attempts) {
    this.#attempts = attempts;
  }

  /** One response for each request, in their order. An error of the source comes after the responses before it. */
  async *responses(source: AsyncIterable<LinkRequest>, lookAhead: number): AsyncGenerator<LinkResponse> {
    void this.#feed(source, lookAhead);
    try {
      while (this.#items.size || !this.#hasSourceEnded) {
        const [first] = this.#items.values();
        if (first?.response) {
          yield { ...first.response, id: first.id };
          this.#items.delete(first.request.id);
          this.#onRoom();
        } else if (!first) await this.#nextItem();
        else if (!this.#call) await this.#connect();
        else await new Promise<void>((resolve) => (this.#onProgress = resolve));
      }
    } finally {
      this.#isStopped = true;
      this.#onRoom();
      this.#call?.cancel();
    }
    if (this.#sourceFailure) throw this.#sourceFailure.cause;
  }

  /** Reads apart from the responses, so that a slow source holds back no answer. */
  async #feed(source: AsyncIterable<LinkRequest>, lookAhead: number): Promise<void> {
    let position = 0;
    try {
      for await (const given of source) {
        if (this.#isStopped) return;
        const item: Item = { id: given.id, request: { ...given, id: String(position++) } };
        this.#items.set(item.request.id, item);
        const error = sizeError(LinkRequest.encode(item.request).finish().length);
        if (error)
          item.response = LinkResponse.create({
            error: { code: error.code, reason: error.reason, message: error.details },
          });
        else this.#call?.write(item.request);
        this.#onProgress();
        if (this.#items.size >= lookAhead) await new Promise<void>((resolve) => (this.#onRoom = resolve));
        if (this.#isStopped) return;
      }
    } catch (cause) {
      this.#sourceFailure = { cause };
    }
    this.#hasSourceEnded = true;
    this.#call?.end();
    this.#onProgress();
  }

  /** No call need be open while the source is silent, so gRPC cannot be left to watch the deadline. */
  async #nextItem(): Promise<void> {
    const left = this.#attempts.deadline - Date.now();
    if (left <= 0)
      throw new LinkError(status.DEADLINE_EXCEEDED, "the deadline passed while the stream waited for its next text");
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#onProgress = resolve;
      if (left < Infinity) timer = setTimeout(resolve, Math.min(left, LONGEST_TIMER_MS));
    });
    clearTimeout(timer);
  }

  async #connect(): Promise<void> {
    if (this.#callFailure) await this.#attempts.recoverFrom(this.#callFailure.cause);
    try {
      const call = await this.#attempts.start((stub, metadata, options) => stub.link(metadata, options));
      this.#call = call;
      void this.#listen(call);
      for (const { request, response } of this.#items.values()) if (!response) call.write(request);
      if (this.#hasSourceEnded) call.end();
    } catch (cause) {
      this.#callFailure = { cause };
    }
  }

  async #listen(call: Call): Promise<void> {
    call.on("error", () => {}); // a cancelled call still emits one, after the loop has left
    try {
      for await (const response of call) this.#receive(response);
      throw new LinkError(
        status.INTERNAL,
        `${this.#attempts.target} ended the stream before it had answered every text`,
      );
    } catch (cause) {
      this.#call = undefined;
      this.#callFailure = { cause };
      call.cancel();
      this.#onProgress();
    }
  }

  #receive(response: LinkResponse): void {
    const { error } = response;
    if (error && this.#attempts.mayMend(error)) throw new LinkError(error.code, error.message, error.reason);
    const item = this.#items.get(response.id);
    if (!item) return;
    item.response = response;
    this.#attempts.noteAnswer();
    this.#onProgress();
  }
}

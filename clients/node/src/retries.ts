// When to try a call again, where, and after how long.

import { setTimeout as sleep } from "node:timers/promises";

import { type CallOptions, type Metadata, type ServiceError, status } from "@grpc/grpc-js";

import type { Connection, Endpoint } from "./connection.js";
import { errorOfCall, LinkError } from "./errors.js";
import type { LinkerServiceClient } from "./generated/linker.js";

/** How to go on when a server is out of reach, stopping or full. An attempt tries every target. */
export interface Retry {
  /** For one call, and for a stream until its first answer. */
  attempts: number;
  /** In a row, for a stream that has had an answer. The default outlasts a restart. */
  streamAttempts: number;
  /** The pause after the first attempt. It doubles each time, and chance takes off up to half. */
  firstDelayMs: number;
  maxDelayMs: number;
}

export const DEFAULT_RETRY: Retry = { attempts: 5, streamAttempts: 15, firstDelayMs: 200, maxDelayMs: 5_000 };

// With no reason from the server, these too are how gRPC reports a connection that broke.
const CODES_OF_A_BREAK = [status.CANCELLED, status.INTERNAL];

/** The tries of one call or stream, which share its deadline. */
export class Attempts {
  /** In milliseconds since 1970, or Infinity. */
  readonly deadline: number;
  readonly #connection: Connection;
  readonly #retry: Retry | false;
  readonly #options: CallOptions;
  readonly #endpoints: Endpoint[];
  readonly #causes = new Map<string, string>();
  #failures = 0;
  #wasAnswered = false;

  constructor(connection: Connection, retry: Retry | false, options: CallOptions) {
    this.deadline = Number(options.deadline ?? Infinity);
    this.#connection = connection;
    this.#retry = retry;
    this.#options = options;
    this.#endpoints = connection.inTurn();
  }

  get target(): string {
    return this.#endpoints[0].target;
  }

  /** Makes a call on the target whose turn it is. */
  async start<Call>(
    call: (stub: LinkerServiceClient, metadata: Metadata, options: CallOptions) => Call,
  ): Promise<Call> {
    await this.#endpoints[0].settled(this.deadline);
    if (this.#connection.isClosed) throw new LinkError(status.CANCELLED, "the client is closed");
    return call(this.#endpoints[0].stub, this.#connection.metadata, this.#options);
  }

  /** Linking changes nothing on the server, so anything may be sent twice. */
  mayMend({ code, reason }: { code: number; reason: string }): boolean {
    if (!this.#retry || this.#connection.isClosed) return false;
    return code === status.UNAVAILABLE || reason === "OVERLOADED" || (CODES_OF_A_BREAK.includes(code) && !reason);
  }

  noteAnswer(): void {
    this.#failures = 0;
    this.#causes.clear();
    this.#wasAnswered = true;
  }

  /** Moves on to the next target, after a pause once all have failed; or gives up, and throws a `LinkError`. */
  async recoverFrom(failure: unknown): Promise<void> {
    if (!(failure instanceof Error && "details" in failure)) throw failure;
    const error = failure instanceof LinkError ? failure : errorOfCall(failure as ServiceError, this.target);
    if (!this.#retry || !this.mayMend(error)) throw error;
    this.#causes.set(this.target, error.details);
    this.#endpoints.push(this.#endpoints.shift()!);
    const attempt = ++this.#failures / this.#endpoints.length;
    if (!Number.isInteger(attempt)) return;

    const { attempts, streamAttempts, firstDelayMs, maxDelayMs } = this.#retry;
    if (attempt >= (this.#wasAnswered ? streamAttempts : attempts)) {
      throw this.#gaveUp(error, `gave up after attempt ${attempt}`);
    }
    const delay = Math.min(firstDelayMs * 2 ** Math.min(attempt - 1, 64), maxDelayMs) * (1 - Math.random() / 2);
    if (Date.now() + delay >= this.deadline) throw this.#gaveUp(error, `no time was left after attempt ${attempt}`);
    await sleep(delay);
  }

  #gaveUp(last: LinkError, why: string): LinkError {
    const causes = [...new Set(this.#causes.values()), why].join("; ");
    const code = CODES_OF_A_BREAK.includes(last.code) ? status.UNAVAILABLE : last.code;
    return new LinkError(
      code,
      this.#wasAnswered ? `the stream broke off: ${causes}` : causes,
      last.reason,
      last.metadata,
    );
  }
}

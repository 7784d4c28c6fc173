// Where the servers are, and how to reach them.

import { isIPv4 } from "node:net";

import { type ChannelCredentials, connectivityState, credentials, Metadata, status } from "@grpc/grpc-js";

import { LinkError } from "./errors.js";
import { LinkerServiceClient } from "./generated/linker.js";

const LONGEST_CONNECT_MS = 5_000;
const CHANNEL_OPTIONS = {
  // A long text with many candidates outgrows gRPC's default of 4 MB for a response.
  "grpc.max_receive_message_length": -1,
  // Use every address of a name, such as the pods of a headless service.
  "grpc.service_config": JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
  "grpc.dns_min_time_between_resolutions_ms": 2_000,
  // gRPC's own pauses grow to two minutes, during which every retry would fail untried.
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 2_000,
};

export interface ConnectionSettings {
  /** For TLS, `credentials.createSsl(...)` of @grpc/grpc-js. The default is no TLS. */
  credentials?: ChannelCredentials;
  /** A bearer token. It leaves this machine only under TLS, or with `allowPlaintextToken`. */
  token?: string;
  /** For a network that is private, or that encrypts. */
  allowPlaintextToken?: boolean;
  /** A call's server is pinged this often, and taken for lost if it is silent as long again. 30,000 by default. */
  keepaliveMs?: number;
}

export class Endpoint {
  readonly stub: LinkerServiceClient;
  readonly #connectMs: number;
  #connectBy?: number;

  constructor(
    readonly target: string,
    security: ChannelCredentials,
    keepaliveMs: number,
  ) {
    this.#connectMs = Math.min(LONGEST_CONNECT_MS, keepaliveMs);
    this.stub = new LinkerServiceClient(target, security, {
      ...CHANNEL_OPTIONS,
      "grpc.keepalive_time_ms": keepaliveMs,
      "grpc.keepalive_timeout_ms": keepaliveMs,
      // A proxy from the environment would take a call to this machine over the network.
      "grpc.enable_http_proxy": isLoopback(target) ? 0 : 1,
    });
  }

  /**
   * Waits until connecting has worked or failed, or until `deadline`. grpc-js puts no limit on connecting, so
   * a frozen server would hold its share of the calls for ever. Once it is overdue, they fail at once.
   */
  async settled(deadline: number): Promise<void> {
    const channel = this.stub.getChannel();
    const isPending = () => channel.getConnectivityState(true) <= connectivityState.CONNECTING;
    const change = (until: number) =>
      new Promise((resolve) => channel.watchConnectivityState(channel.getConnectivityState(false), until, resolve));

    while (isPending() && Date.now() < deadline) {
      if (this.#connectBy === undefined) {
        this.#connectBy = Date.now() + this.#connectMs;
        void change(Infinity).then(() => (this.#connectBy = undefined));
      }
      if (Date.now() >= this.#connectBy) {
        throw new LinkError(status.UNAVAILABLE, `cannot reach ${this.target} (no answer within ${this.#connectMs} ms)`);
      }
      await change(Math.min(this.#connectBy, deadline));
    }
  }
}

/** A channel to each target. */
export class Connection {
  readonly metadata = new Metadata();
  isClosed = false;
  readonly #endpoints: Endpoint[];
  #turn: number;

  constructor(target: string | readonly string[], settings: ConnectionSettings) {
    const { credentials: security = credentials.createInsecure(), token, keepaliveMs = 30_000 } = settings;
    const targets = splitTargets(target);
    if (token) {
      // gRPC's own complaint would quote the token.
      if (!/^[!-~]+$/.test(token.trim())) throw new TypeError("the token must be one word of printable ASCII");
      const remote = targets.find((each) => !isLoopback(each));
      if (remote && !security._isSecure() && !settings.allowPlaintextToken) {
        throw new Error(
          `the token would travel to ${remote} unencrypted; give TLS credentials, or allowPlaintextToken`,
        );
      }
      this.metadata.set("authorization", `Bearer ${token.trim()}`);
    }
    this.#endpoints = targets.map((each) => new Endpoint(each, security, keepaliveMs));
    // From a random one, or every short-lived client would use the first.
    this.#turn = Math.floor(Math.random() * targets.length);
  }

  /** The endpoints in the order that the next call is to try them. */
  inTurn(): Endpoint[] {
    const first = this.#turn++ % this.#endpoints.length;
    return [...this.#endpoints.slice(first), ...this.#endpoints.slice(0, first)];
  }

  close(): void {
    this.isClosed = true;
    for (const { stub } of this.#endpoints) stub.close();
  }
}

function splitTargets(target: string | readonly string[]): string[] {
  // After these schemes, a comma is gRPC's to read.
  const listed = typeof target !== "string" ? target : /^(ipv[46]|unix):/.test(target) ? [target] : target.split(",");
  const targets = [...new Set(listed.map((each) => each.trim()).filter(Boolean))];
  if (!targets.length) throw new TypeError("the target is empty; give HOST:PORT");
  if (targets.some((each) => /^https?:\/\//.test(each)))
    throw new TypeError("give the target as HOST:PORT, not as a URL");
  return targets;
}

function isLoopback(target: string): boolean {
  const addresses = target.replace(/^(dns:(\/\/\/)?|ipv[46]:)/, "").split(",");
  const hosts = addresses.map((address) => address.replace(/:\d+$/, "").toLowerCase());
  return (
    target.startsWith("unix:") ||
    hosts.every((host) => ["localhost", "[::1]"].includes(host) || (isIPv4(host) && host.startsWith("127.")))
  );
}

import { Metadata, type ServiceError, status } from "@grpc/grpc-js";

/** A failed call. It has the fields of a `ServiceError`, and the server's `reason`. */
export class LinkError extends Error implements ServiceError {
  override readonly name = "LinkError";

  constructor(
    readonly code: status,
    readonly details: string,
    /** The server's stable name for the cause, or empty if it gave none. */
    readonly reason = "",
    readonly metadata = new Metadata(),
  ) {
    super(`${code} ${status[code]}: ${details}`);
  }
}

export function errorOfCall({ code, details, metadata }: ServiceError, target: string): LinkError {
  const reason = String(metadata?.get("nerlink-reason")[0] ?? "");
  const where = code === status.UNAVAILABLE ? `cannot reach ${target}` : `the call to ${target} ended`;
  return new LinkError(code, reason ? details : `${where} (${details.trim()})`, reason, metadata);
}

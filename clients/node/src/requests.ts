// What a caller may pass, and the messages that it becomes.

import { type CallOptions, status } from "@grpc/grpc-js";

import { LinkError } from "./errors.js";
import {
  boolean,
  choice,
  int32,
  isList,
  isRecord,
  listOf,
  number,
  type Reader,
  type Readers,
  record,
  refuse,
  string,
  strings,
  wrapped,
} from "./forms.js";
import {
  CandidateMode,
  ClassDecoding,
  type ClassList,
  type DeepPartial,
  LinkOptions,
  type LinkRequest,
  Markup,
  OffsetUnit,
  type Span,
  type SpanList,
  type ValueList,
} from "./generated/linker.js";

/** gRPC ends the whole stream of a larger message. */
const MAX_REQUEST_BYTES = 16 * 2 ** 20;

type Strings = string | Iterable<string>;
type Spans = Iterable<Span | readonly [start: number, end: number]> | DeepPartial<SpanList>;

/** How to link. What is unset takes the server's default. */
export interface Options extends Partial<
  Omit<LinkOptions, "candidates" | "classDecoding" | "markup" | "classes" | "kbs" | "where">
> {
  candidates?: CandidateMode | "all" | "aliases" | "none";
  classDecoding?: ClassDecoding | "off" | "soft" | "hard";
  markup?: Markup | "auto" | "markdown" | "none";
  /** Link only to entities of these classes. */
  classes?: Strings | Partial<ClassList>;
  /** The KBs to ask, in order of precedence. */
  kbs?: Strings;
  /** The values that are allowed in shown columns, by their headings. */
  where?: Record<string, Strings | Partial<ValueList> | undefined> | ReadonlyMap<string, Strings>;
}

/** Options may stand among other fields, or in `options`. */
export interface WithOptions extends Options {
  options?: Options;
}

/** What may come with a text. */
export interface TextFields extends WithOptions {
  /** It comes back in the response. */
  id?: string | number;
  /** Link exactly these, in place of the names that the server finds. */
  givenSpans?: Spans;
  /** Another name for `givenSpans`. */
  spans?: Spans;
  /** Read as coming before the text, and not answered: a title, or a chat's earlier turns. */
  context?: string;
  /** The default is UTF-16, as JavaScript counts. */
  offsetUnit?: OffsetUnit | "code_points" | "utf16" | "utf8";
}

export type Request = string | (TextFields & { text?: string });

export interface CallSettings extends CallOptions {
  /** For the whole call, retries included. Of this and `deadline`, the earlier holds. */
  timeoutMs?: number;
}

const span: Reader<Span> = (value, name) => {
  // Other fields may stay, so that mentions can be sent back as spans.
  const pair = isRecord(value) ? [value.start, value.end] : value;
  if (!Array.isArray(pair) || pair.length !== 2) refuse(name, "{ start, end } or [start, end]", value);
  return { start: int32(pair[0], `${name}.start`), end: int32(pair[1], `${name}.end`) };
};

const where: Reader<LinkOptions["where"]> = (value, name) => {
  const columns =
    value instanceof Map ? [...value] : isRecord(value) ? Object.entries(value) : refuse(name, "an object", value);
  const allowed = wrapped("values", strings);
  return Object.fromEntries(columns.map(([heading, values]) => [heading, allowed(values, `${name}.${heading}`)]));
};

const OPTIONS: Readers<LinkOptions> = {
  minConfidence: number,
  topK: int32,
  candidates: choice(CandidateMode, "CANDIDATE_MODE_"),
  candidateSet: string,
  classes: wrapped("names", strings),
  classFilter: boolean,
  classDecoding: choice(ClassDecoding, "CLASS_DECODING_"),
  classThreshold: number,
  classTopK: int32,
  explain: boolean,
  markup: choice(Markup, "MARKUP_"),
  kbs: strings,
  where,
  descriptions: boolean,
};

export const WITH_OPTIONS = { ...OPTIONS, options: record(OPTIONS) };

export const FOR_ANY_TEXT = {
  ...WITH_OPTIONS,
  context: string,
  offsetUnit: choice<OffsetUnit>(OffsetUnit, "OFFSET_UNIT_"),
};

export const FOR_ONE_TEXT = {
  ...FOR_ANY_TEXT,
  id: (value: unknown, name: string) => (Number.isSafeInteger(value) ? String(value) : string(value, name)),
  givenSpans: wrapped("spans", listOf(span)),
  spans: wrapped("spans", listOf(span)),
};

type Read<Table> = { [Key in keyof Table]?: Table[Key] extends Reader<infer Value> ? Value : never };
type Fields = Read<typeof FOR_ONE_TEXT>;

const readRequest = record({ text: string, ...FOR_ONE_TEXT });

/** `shared` holds where the request does not say otherwise. */
export function requestMessage(request: unknown, name: string, shared: Fields, position = ""): LinkRequest {
  if (typeof request !== "string" && !isRecord(request)) refuse(name, "a string, or an object with a text", request);
  const own = readRequest(typeof request === "string" ? { text: request } : request, name);
  const { id = position, context = "", offsetUnit } = { ...shared, ...own };
  return {
    id,
    text: string(own.text, `${name}.text`),
    context,
    givenSpans: spansOf(own) ?? spansOf(shared),
    offsetUnit: offsetUnit || OffsetUnit.OFFSET_UNIT_UTF16,
    options: optionsMessage(shared, own),
  };
}

/** The later layers lie over the earlier ones. */
export function optionsMessage(...layers: Fields[]): LinkOptions {
  for (const layer of layers) {
    const twice = Object.keys(layer.options ?? {}).find((key) => key in layer);
    if (twice) throw new TypeError(`${twice} is given twice, in options and beside it`);
  }
  return LinkOptions.fromPartial(Object.assign({}, ...layers.flatMap((layer) => [layer, layer.options])));
}

function spansOf({ givenSpans, spans }: Fields): SpanList | undefined {
  if (givenSpans && spans) throw new TypeError("givenSpans is given twice, also as spans");
  return givenSpans ?? spans;
}

export function checkMany(requests: unknown, method: string, isAsyncAllowed: boolean): void {
  if (typeof requests === "string") throw new TypeError(`${method} takes many texts; use link for one`);
  const isAsync = isAsyncAllowed && Symbol.asyncIterator in Object(requests);
  if (!isList(requests) && !isAsync) refuse("requests", "an array or another iterable", requests);
}

export function sizeError(bytes: number): LinkError | undefined {
  if (bytes <= MAX_REQUEST_BYTES) return undefined;
  const problem = `the request has ${bytes} bytes; the limit is ${MAX_REQUEST_BYTES}`;
  return new LinkError(status.INVALID_ARGUMENT, problem, "LIMIT_EXCEEDED");
}

// Checks what plain JavaScript passes. The generated encoders drop what they do not know, and coerce the rest.

/** Gives the value in the form that is used, or throws a `TypeError` with `name` in it. */
export type Reader<Value> = (value: unknown, name: string) => Value;
export type Readers<Fields> = { [Key in keyof Fields]-?: Reader<Exclude<Fields[Key], undefined>> };

/** It tells only the kind of a string, which may be a user's text or a token. */
export function refuse(name: string, expected: string, value: unknown): never {
  const isShown = value == null || typeof value === "number" || typeof value === "boolean";
  const kind = Array.isArray(value) ? "an array" : typeof value === "object" ? "an object" : `a ${typeof value}`;
  throw new TypeError(`${name} must be ${expected}, not ${isShown ? value : kind}`);
}

export const string: Reader<string> = (value, name) =>
  typeof value === "string" ? value : refuse(name, "a string", value);

export const boolean: Reader<boolean> = (value, name) =>
  typeof value === "boolean" ? value : refuse(name, "true or false", value);

export const number: Reader<number> = (value, name) =>
  typeof value === "number" && !Number.isNaN(value) ? value : refuse(name, "a number", value);

export const int32: Reader<number> = (value, name) =>
  typeof value === "number" && (value | 0) === value ? value : refuse(name, "a whole number (int32)", value);

export function between(least: number, most: number, read = number): Reader<number> {
  return (value, name) => {
    const given = read(value, name);
    return least <= given && given <= most ? given : refuse(name, `from ${least} to ${most}`, value);
  };
}

export function isList(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value;
}

/** Whether its own properties are what it holds, as they are not in a Map, a Date or a Promise. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function listOf<Item>(read: Reader<Item>): Reader<Item[]> {
  return (value, name) =>
    isList(value) ? Array.from(value, (each, at) => read(each, `${name}[${at}]`)) : refuse(name, "an array", value);
}

export const strings: Reader<string[]> = (value, name) =>
  typeof value === "string" ? [value] : listOf(string)(value, name);

/** A list that the proto wraps in a message with the one field `key`. It may be given bare. */
export function wrapped<Key extends string, List>(key: Key, read: Reader<List>): Reader<Record<Key, List>> {
  return (value, name) => {
    const isWrapped = isRecord(value) && String(Object.keys(value)) === key;
    return { [key]: read(isWrapped ? value[key] : value, name) } as Record<Key, List>;
  };
}

/** A member of a generated enum, its name, or the word after the names' common `prefix`. */
export function choice<Member extends number>(
  members: Record<string, Member | string>,
  prefix: string,
): Reader<Member> {
  const names = Object.keys(members).filter((each) => each.startsWith(prefix));
  const word = (member: string) => member.slice(prefix.length).toLowerCase();
  return (value, name) => {
    const found = names.find((each) => value === members[each] || value === each || value === word(each));
    if (found) return members[found] as Member;
    throw new TypeError(`${name} must be one of ${names.slice(1).map(word).join(", ")}`);
  };
}

/** An object with some of these fields, spelt as here or as in the proto (`top_k`). Null counts as unset. */
export function record<Fields>(readers: Readers<Fields>): Reader<Partial<Fields>> {
  return (value, name) => {
    if (!isRecord(value)) refuse(name, "an object", value);
    const fields: Record<string, unknown> = {};
    for (const key of new Set([...Object.keys(value), ...Object.keys(readers)])) {
      const field = Object.hasOwn(readers, key) ? key : key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
      if (!Object.hasOwn(readers, field)) {
        throw new TypeError(`${name}.${key} is unknown; there are ${Object.keys(readers).join(", ")}`);
      }
      if (value[key] == null) continue;
      if (field in fields) throw new TypeError(`${name}.${field} is given twice`);
      fields[field] = readers[field as keyof Fields](value[key], `${name}.${key}`);
    }
    return fields as Partial<Fields>;
  };
}

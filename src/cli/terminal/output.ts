import { styleText } from "node:util";
import { escaped, indent, unsafeCharacters } from "./text.ts";

export type Style = Parameters<typeof styleText>[0];

let jsonAsked = false;

export function preferJson(): void {
  jsonAsked = true;
}

export function askedForJson(): boolean {
  return jsonAsked;
}

export function printsJson(): boolean {
  return jsonAsked || !process.stdout.isTTY;
}

/** JSON with the same value as `JSON.stringify` gives, in which nothing can steer a terminal. */
export function toJson(value: unknown, spaces = 2): string {
  return JSON.stringify(value, undefined, spaces).replace(unsafeCharacters, escaped);
}

/** Prints a command's outcome: `value` for a program, and `forPeople`, which must be safe, on a terminal. */
export function show<Value>(value: Value, forPeople: (value: Value) => string = toJson): void {
  print(printsJson() ? toJson(value) : forPeople(value));
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Says something beside the outcome, on standard error, where it stays out of pipes. */
export function tell(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Colours text, if the stream that it is for shows colours. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return styleText(style, text, { stream });
}

/** The end of a command's help. */
export function examples(...commands: string[]): string {
  return `\nExamples:\n${indent(commands.join("\n"))}`;
}

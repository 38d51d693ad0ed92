import type { Command } from "commander";
import { IntrayError } from "../../contract/errors.ts";
import { newId } from "../../contract/ids.ts";
import { nameOf, readJsonFile } from "../input.ts";

export type Fields = Record<string, unknown>;

/** The flags whose names are not their fields'. */
const flagNames: Record<string, string> = {
  recipient_id: "--to",
  parent_id: "--parent",
  after: "--cursor",
  after_sequence: "--after",
  artifacts: "--link",
  options: "--option",
  targetAgentProfileId: "--target",
};

function kebabCase(field: string): string {
  return field.replaceAll("_", "-").replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function snakeCased(flags: object): Fields {
  const entries = Object.entries(flags).map(([name, value]) => [kebabCase(name).replaceAll("-", "_"), value]);
  return Object.fromEntries(entries);
}

/**
 * An operation's arguments, from `--file` and flags. Only the server validates them, which keeps schemas
 * out of this process; its refusals are reworded to point at the file or the flag.
 */
export class Request {
  private readonly typed: Fields;
  private readonly chosen: Fields = {};

  constructor(
    private readonly command: Command,
    typed: Fields,
    private readonly written: Fields = {},
  ) {
    this.typed = Object.fromEntries(Object.entries(typed).filter(([, value]) => value !== undefined));
  }

  static async read(command: Command, { file, ...typed }: Fields): Promise<Request> {
    return new Request(command, typed, file === undefined ? {} : await readJsonFile(file as string));
  }

  get fields(): Fields {
    return { ...this.written, ...this.typed, ...this.chosen };
  }

  has(field: string): boolean {
    return (this.fields[field] ?? "") !== "";
  }

  /** Fills in a field that was left out, and remembers that a retry has to repeat it. */
  choose(field: string, value: unknown): this {
    if (!this.has(field)) this.chosen[field] = value;
    return this;
  }

  keyedBy(field: "request_key" | "requestKey"): this {
    return this.choose(field, newId(Date.now()));
  }

  async send<Reply>(method: (args: never) => Promise<Reply>): Promise<Reply> {
    try {
      return await method(this.fields as never);
    } catch (error) {
      if (error instanceof IntrayError) error.message = this.explain(error);
      throw error;
    }
  }

  private explain({ code, message, details }: IntrayError): string {
    if (code === "unavailable") return message + this.retryAdvice();
    const field = details.field?.match(/^\w*/)?.[0];
    if (code !== "invalid_argument" || field === undefined) return message;

    const { file } = this.command.opts();
    if (file === undefined || Object.hasOwn(this.typed, field)) {
      const flag = this.flagFor(field);
      return flag && message.startsWith(field) ? flag + message.slice(field.length) : message;
    }
    const value = this.written[field];
    const isPlaceholder = typeof value === "string" && /^([A-Z]+(_[A-Z]+)+|<[\w -]+>)$/.test(value);
    return `${nameOf(file)}: ${message}${isPlaceholder ? ` Replace the placeholder ${value}.` : ""}`;
  }

  private flagFor(field: string): string | undefined {
    const names = [`--${kebabCase(field)}`, flagNames[field]];
    return this.command.options.find(({ long }) => names.includes(long))?.long;
  }

  private retryAdvice(): string {
    const flags = Object.entries(this.chosen).map(([field, value]) => `${this.flagFor(field)} ${value}`);
    return flags.length > 0 ? ` To try again with no risk of doing it twice, add ${flags.join(" ")}` : "";
  }
}

import { resolve } from "node:path";
import type { Diff } from "@agentclientprotocol/sdk";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { fenced } from "../../contract/fenced.ts";
import { limits, MiB } from "../../contract/limits.ts";
import { diffsOf, inputOf, pathsOf, type ToolCall } from "../acp/tool-call.ts";
import { readInside } from "../system/files.ts";
import { paragraphs } from "../system/text.ts";

/**
 * A permission prompt as a person reads it: exactly what would happen, and none of the agent's own
 * account of it. The same action always gives the same text. Undefined if it cannot be shown whole.
 */
export async function proposalFor(call: ToolCall, folder: string): Promise<string | undefined> {
  const text = await describe(call, folder);
  return text !== undefined && Buffer.byteLength(text) <= limits.noteBytes ? text : undefined;
}

async function describe(call: ToolCall, folder: string): Promise<string | undefined> {
  const { command, cwd, workdir, description, justification, timeout, ...rest } = inputOf(call);
  if (command !== undefined) {
    return paragraphs(
      "Run this command once:",
      typeof command === "string" ? fenced(command, "sh") : asJson(command),
      "In this folder:",
      fenced(resolve(folder, String(workdir ?? cwd ?? "."))),
      Object.keys(rest).length > 0 && `With these options:\n\n${asJson(rest)}`,
    );
  }

  const diffs = diffsOf(call);
  const others = pathsOf(call).filter(
    (path) => !diffs.some((diff) => resolve(folder, diff.path) === resolve(folder, path)),
  );
  const alsoTouched = others.length > 0 && `It touches:\n\n${fenced(others.join("\n"))}`;
  if (diffs.length > 0) {
    const everywhere = Boolean(rest.replace_all ?? rest.replaceAll);
    const patches = (await Promise.all(diffs.map((diff) => inWholeFile(diff, folder, everywhere)))).map(
      toPatch,
    );
    if (patches.includes(undefined)) return undefined;
    return paragraphs(
      "Make this change once:",
      fenced(patches.join("").replace(/\n$/, ""), "diff"),
      alsoTouched,
    );
  }
  const { name, title, kind, rawInput } = call;
  return paragraphs(
    "Use this tool once:",
    asJson({ tool: name ?? title, kind, arguments: rawInput }),
    alsoTouched,
  );
}

/** Some agents send only the fragment that they replace, whose lines would be counted from 1. */
async function inWholeFile(diff: Diff, folder: string, everywhere: boolean): Promise<Diff> {
  const { path, oldText: fragment, newText } = diff;
  const whole = await readInside({ folder }, path, 16 * MiB);
  if (whole === undefined) return diff;
  // A file that is written anew replaces all that it held.
  if (typeof fragment !== "string") return { path, oldText: whole, newText };
  if (!fragment || !whole.includes(fragment)) return diff;
  const replaced = everywhere
    ? whole.replaceAll(fragment, () => newText)
    : whole.replace(fragment, () => newText);
  return { path, oldText: whole, newText: replaced };
}

function toPatch({ path, oldText, newText }: Diff): string | undefined {
  // Each edit takes at least two bytes to show, so the search can give up early.
  const options = { headerOptions: FILE_HEADERS_ONLY, maxEditLength: limits.noteBytes / 2, timeout: 2000 };
  const before = typeof oldText === "string" ? path : "/dev/null";
  return createTwoFilesPatch(before, path, oldText ?? "", newText, undefined, undefined, options);
}

function asJson(value: unknown): string {
  return fenced(JSON.stringify(value, undefined, 2), "json");
}

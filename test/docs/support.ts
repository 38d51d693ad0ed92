import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { cliFile, root, startProgram } from "../support/cli.ts";
import { scratchFolder } from "../support/intray.ts";

export const pathOf = (page) => join(root, "docs", page);
export const read = (page) => readFileSync(pathOf(page), "utf8");

export function examples(page, language) {
  const blocks = [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)\n\`\`\``, "gms"))];
  expect(blocks, `${language} in ${page}`).not.toEqual([]);
  return blocks.map(([, example]) => example);
}

export const commands = (page) => examples(page, "sh").flatMap((example) => example.split(/(?<!\\)\n/));

export function filled(text, values) {
  return Object.entries(values).reduce((done, [name, value]) => done.replaceAll(name, value), text);
}

/** A reader's terminal, in an empty home. It has `intray`, and agents that accept anything. */
export function terminal(variables = {}) {
  const HOME = scratchFolder();
  const programs = { intray: `exec "${process.execPath}" "${cliFile}" "$@"`, claude: "", "codex-acp": "" };
  for (const [name, body] of Object.entries(programs))
    writeFileSync(join(HOME, name), `#!/bin/sh\n${body}\n`, { mode: 0o700 });
  const env = { HOME, PATH: `${HOME}:${process.env.PATH}`, ...variables };
  const start = (line, options = {}) => startProgram("sh", ["-c", line], { env, cwd: HOME, ...options });
  return {
    env,
    start,
    run: (line, options) => outputOf(start(line, options), line),
    /** From the project's folder, where the packages that examples import are installed. */
    startScript: (code) =>
      startProgram(process.execPath, ["--input-type=module", "--eval", code], { env, cwd: root }),
  };
}

export async function outputOf({ exited }, what = "") {
  const { status, stdout, stderr } = await exited;
  expect(status, `${what}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

import type { PlanEntry, SessionUpdate } from "@agentclientprotocol/sdk";
import { diffLines } from "diff";
import { isObject } from "../../contract/json.ts";
import { KiB } from "../../contract/limits.ts";
import { tail } from "../system/text.ts";
import type { EndStep, TaskLog } from "../tasks/task-log.ts";
import { diffsOf, inputOf, pathsOf, type ToolCall } from "./tool-call.ts";

/** Words are logged a line at a time. An unfinished line is logged after this much silence, or at this length. */
const silence = 200;
const longestLine = 4 * KiB;
const outputCharacters = 2000;

const planMarks: Record<string, string> = { pending: "[ ]", in_progress: "[>]", completed: "[x]" };
const editKinds = ["edit", "delete", "move"];

/** Writes what an agent says and does in one turn to the task's log. */
export class Activity {
  private words = "";
  private silent?: NodeJS.Timeout;
  private readonly steps = new Map<string, { end: EndStep; output: string }>();

  constructor(
    private readonly log: TaskLog,
    /** Paths are shown relative to it. */
    private readonly folder: string,
  ) {}

  add(update: SessionUpdate): void {
    if (update.sessionUpdate === "plan") {
      this.logWords();
      this.log.add("plan", update.entries.map(planLine).join("\n"));
    } else if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
      this.words += update.content.text;
      this.logWords(this.words.length > longestLine ? undefined : this.words.lastIndexOf("\n") + 1);
      this.silent = setTimeout(() => this.logWords(), silence);
    }
  }

  /** Takes all that is known of a tool call, and the update that has just added to that. */
  addCall(call: ToolCall, update: ToolCall): void {
    this.logWords();
    const { toolCallId: id, status = "pending", kind } = call;
    // A call is announced before the model has finished writing its arguments.
    if (status === "pending" && inputOf(call).command === undefined) return;
    const step = this.steps.get(id) ?? { end: this.begin(call), output: "" };
    step.output = tail(step.output + terminalOutput(update), outputCharacters);
    this.steps.set(id, step);
    if (status !== "completed" && status !== "failed") return;
    this.steps.delete(id);
    const succeeded = status === "completed" && !exitStatus(update);
    // What a tool reads is of no interest, and would fill the log.
    const output = succeeded && kind !== "execute" ? changedLines(call) : step.output || textOf(update);
    step.end(succeeded, tail(output.trimEnd(), outputCharacters));
  }

  end(): void {
    this.logWords();
    for (const { end } of this.steps.values()) end(false, "The agent's turn ended before this did.");
    this.steps.clear();
  }

  private logWords(length = this.words.length): void {
    clearTimeout(this.silent);
    this.log.say(this.words.slice(0, length));
    this.words = this.words.slice(length);
  }

  private begin(call: ToolCall): EndStep {
    const { command } = inputOf(call);
    if (command !== undefined) return this.log.begin("command", [command].flat().join(" "));
    const paths = [...new Set([...pathsOf(call), ...diffsOf(call).map(({ path }) => path)])].join("\n");
    const isEdit = editKinds.includes(call.kind ?? "");
    const named = paths && (isEdit ? paths : call.kind === "read" && `Read ${paths}`);
    return this.log.begin(
      isEdit ? "edit" : "command",
      (named || call.title || "A tool").replaceAll(`${this.folder}/`, ""),
    );
  }
}

function planLine({ status, content }: PlanEntry): string {
  return `${planMarks[status] ?? planMarks.pending} ${content}`;
}

function changedLines(call: ToolCall): string {
  return diffsOf(call)
    .flatMap(({ oldText, newText }) => diffLines(oldText ?? "", newText, { timeout: 50 }) ?? [])
    .filter(({ added, removed }) => added || removed)
    .map(({ added, value }) => value.replace(/\n$/, "").replace(/^/gm, added ? "+" : "-"))
    .join("\n");
}

/** Claude Code puts a command's output in a Markdown fence, and the log is plain text. */
function textOf({ content }: ToolCall): string {
  return (content ?? [])
    .flatMap((part) => (part.type === "content" && part.content.type === "text" ? part.content.text : []))
    .join("\n")
    .replace(/^(`{3,})\w*\n(.*)\n\1$/s, "$2");
}

/** Codex sends a command's output in pieces, outside the protocol's own fields. */
function terminalOutput({ _meta }: ToolCall): string {
  const piece = _meta?.terminal_output_delta;
  return isObject(piece) ? String(piece.data ?? "") : "";
}

/** OpenCode calls a command completed however it exited, and gives the status here. */
function exitStatus({ rawOutput }: ToolCall): unknown {
  return isObject(rawOutput) && isObject(rawOutput.metadata) ? rawOutput.metadata.exit : undefined;
}

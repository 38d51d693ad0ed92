import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { isObject } from "../../contract/json.ts";
import { MINUTE, SECOND } from "../../contract/limits.ts";
import type { Launch, Profile } from "../agents/profile.ts";
import type { Turn } from "../approvals/approvals.ts";
import type { TurnTokens } from "../spending/meter.ts";
import type { Child } from "../system/processes.ts";
import { describeExit } from "../system/run.ts";
import { allow, unlessAborted } from "../system/signals.ts";
import { keepTail, paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { signedOut, Trouble, troubleIn, usageLimit } from "../trouble.ts";
import { Activity } from "./activity.ts";
import { protocolLines } from "./agent-output.ts";
import { watchForInterruptions } from "./interruptions.ts";
import type { ToolCall } from "./tool-call.ts";
import { Transcript } from "./transcript.ts";

export type Permission = "allow_once" | "reject_once" | "cancel";

export type Permit = (call: ToolCall, turn: Turn) => Promise<Permission>;

type Opened = Pick<acp.NewSessionResponse, "modes" | "configOptions">;

const longestOpening = 2 * MINUTE;
/** How long an agent may stay silent after it has printed something like "Please sign in". */
const silenceAfterComplaint = 5 * SECOND;
/** How long an agent has to end a turn that was cancelled. */
const longestCancellation = 10 * SECOND;

/** The protocol's codes for a missing login and a used-up quota, and the HTTP statuses that Gemini CLI uses. */
const troubleCodes = new Map([
  [-32000, signedOut],
  [401, signedOut],
  [-32003, usageLimit],
  [429, usageLimit],
]);

/** The protocol's side of one agent process, which holds one conversation. */
export class Session {
  /** Whether the agent picked up the conversation that the journal names. */
  resumed = false;
  turn?: Turn & { transcript: Transcript };
  private readonly exited: Promise<string>;
  private readonly errors: () => string;
  private readonly agent: acp.ClientContext;
  private readonly disconnect: () => void;
  private capabilities: acp.AgentCapabilities = {};
  private id?: string;
  /** What it printed that was no part of the protocol. */
  private printed = "";
  private silence?: NodeJS.Timeout;
  private gaveUp?: Error;

  constructor(
    private readonly job: Job,
    private readonly child: Child,
    private readonly profile: Profile,
    readonly launch: Launch,
    private readonly permit: Permit,
  ) {
    this.errors = keepTail([child.stderr]);
    // Once it has a session, an agent logs all sorts of things here that do not stop it.
    child.stderr.on("data", (text: string) => this.id || this.watchForSilence(text));
    const lines = protocolLines(child.stdout, {
      onMessage: () => clearTimeout(this.silence),
      onOtherText: (text) => {
        this.printed = text;
        this.watchForSilence(text);
      },
    });
    const stream = acp.ndJsonStream(
      Writable.toWeb(child.stdin),
      Readable.toWeb(Readable.from(lines)) as ReadableStream,
    );
    const connection = acp
      .client({ name: "intray" })
      .onRequest("session/request_permission", ({ params }) => this.answer(params))
      .onNotification("session/update", ({ params: { update } }) => {
        if (this.turn && update.sessionUpdate === "tool_call") job.noteProgress();
        this.turn?.transcript.add(update);
      })
      .connect(stream);
    this.agent = connection.agent;
    this.disconnect = () => connection.close();
    this.exited = new Promise((resolve) => {
      child.on("error", ({ message }) => resolve(`could not be started (${message})`));
      child.on("exit", (status, signal) => resolve(describeExit(status, signal)));
    });
    // Something that the agent left behind may keep its output open.
    void this.exited.then(() => allow(SECOND, connection.closed)).then(this.disconnect);
    job.lastWords = () => paragraphs(this.turn?.transcript.lastWords, this.printed);
  }

  get canResume(): boolean {
    return Boolean(this.capabilities.sessionCapabilities?.resume || this.capabilities.loadSession);
  }

  async open(tools: acp.McpServer): Promise<void> {
    const { entry, folder, worker } = this.job;
    const request = {
      cwd: folder,
      mcpServers: [tools],
      _meta: this.launch.sessionMeta,
    } satisfies acp.NewSessionRequest;
    const timer = setTimeout(() => {
      this.giveUp(
        new Error(paragraphs("The agent did not answer when it was started.", this.printed, this.errors())),
      );
    }, longestOpening);
    try {
      const { agentCapabilities } = await this.agent.request("initialize", {
        protocolVersion: acp.PROTOCOL_VERSION,
      });
      this.capabilities = agentCapabilities ?? {};
      let opened: Opened | null = null;
      if (entry.sessionId && this.canResume) {
        const method = this.capabilities.sessionCapabilities?.resume ? "session/resume" : "session/load";
        try {
          opened = await this.agent.request(method, { ...request, sessionId: entry.sessionId });
          this.id = entry.sessionId;
          this.resumed = true;
        } catch (error) {
          // A limit or a crash says nothing about the conversation, which the next try may still find.
          if (!(error instanceof acp.RequestError) || troubleCodes.has(error.code)) throw error;
          worker.log(`The agent no longer has the conversation for ${entry.taskId}.`);
        }
      }
      if (!this.resumed) {
        const created: acp.NewSessionResponse = await this.agent.request("session/new", request);
        opened = created;
        this.id = entry.sessionId = created.sessionId;
        entry.usage.conversationUsd = 0;
      }
      await this.choose(opened ?? {}, "mode", this.launch.mode);
      await this.choose(opened ?? {}, "model", this.launch.model);
    } catch (error) {
      throw await this.explain(error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Runs one turn. Even one that fails has a transcript. */
  async prompt(text: string): Promise<{ transcript: Transcript; error?: Error }> {
    const { log, meter, folder } = this.job;
    const activity = new Activity(log, folder);
    const transcript = new Transcript(this.profile, meter, activity);
    const over = new AbortController();
    let cancelling: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      if (over.signal.aborted) return;
      over.abort();
      this.cancelTurn().catch(() => {});
      // An agent that cannot be resumed gets as long as it needs, since ending it would lose the conversation.
      if (this.canResume)
        cancelling = setTimeout(
          () => this.giveUp(new Error("The agent would not end its turn.")),
          longestCancellation,
        );
    };
    this.turn = { transcript, over: over.signal, cancel: this.canResume ? cancel : undefined };
    const stopWatching = watchForInterruptions(this.job, transcript, () => {
      transcript.wasInterrupted = true;
      cancel();
    });
    let tokens: TurnTokens | undefined;
    try {
      const request = { sessionId: this.id as string, prompt: [{ type: "text" as const, text }] };
      const reply: acp.PromptResponse = await this.agent.request("session/prompt", request);
      tokens = (reply as { usage?: TurnTokens }).usage;
      transcript.stopReason = reply.stopReason;
      if (!transcript.failed) return { transcript };
      const { lastWords } = transcript;
      return {
        transcript,
        error: troubleIn(lastWords) ?? new Error(paragraphs("The agent's model failed.", lastWords)),
      };
    } catch (error) {
      return { transcript, error: await this.explain(error, transcript.lastWords) };
    } finally {
      stopWatching();
      clearTimeout(cancelling);
      activity.end();
      // A turn that breaks off may come with no figures, and must still count against the budget.
      if (tokens) meter.addTurn(tokens);
      else meter.countTokens(transcript.contextTokens);
      this.turn = undefined;
      over.abort();
    }
  }

  /** Stops waiting for the agent. Whatever it has been asked then fails with this error. */
  giveUp(error: Error): void {
    this.gaveUp ??= error;
    this.disconnect();
  }

  /** Lets the agent save its conversation and stop its commands, then ends whatever is left. */
  async close(): Promise<void> {
    const { family } = this.job;
    clearTimeout(this.silence);
    family.members();
    await allow(2 * SECOND, this.takeLeave());
    this.child.stdin.end();
    await allow(SECOND, this.exited);
    await family.end();
  }

  private async takeLeave(): Promise<void> {
    if (!this.id) return;
    if (this.turn) await this.cancelTurn();
    if (this.capabilities.sessionCapabilities?.close)
      await this.agent.request("session/close", { sessionId: this.id });
  }

  private cancelTurn(): Promise<void> {
    return this.agent.notify("session/cancel", { sessionId: this.id as string });
  }

  private watchForSilence(printed: string): void {
    const trouble = troubleIn(printed.trim());
    if (!trouble) return;
    clearTimeout(this.silence);
    this.silence = setTimeout(() => this.giveUp(trouble), silenceAfterComplaint);
  }

  private async answer({
    toolCall,
    options,
  }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const { turn } = this;
    const permission = turn && (await this.permit(await turn.transcript.complete(toolCall), turn));
    // Chosen by kind, since ids differ between agents. An option that would last is never taken.
    const optionId = options.find(({ kind }) => kind === permission)?.optionId;
    return { outcome: optionId === undefined ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
  }

  private async choose(
    { modes, configOptions }: Opened,
    category: "mode" | "model",
    value?: string,
  ): Promise<void> {
    if (!value) return;
    const sessionId = this.id as string;
    const option = configOptions?.find((offered) => offered.category === category);
    if (option) {
      if (option.currentValue === value) return;
      await this.agent.request("session/set_config_option", { sessionId, configId: option.id, value });
    } else if (category === "model") {
      throw new Error("it offers no choice of model. Remove model from the worker's configuration");
    } else if (modes?.currentModeId !== value) {
      await this.agent.request("session/set_mode", { sessionId, modeId: value });
    }
  }

  private async explain(error: unknown, lastWords?: string): Promise<Error> {
    if (this.gaveUp) return this.gaveUp;
    const { message } = error as Error;
    if (error instanceof acp.RequestError) {
      const { code, data } = error;
      const said = paragraphs(message, lastWords !== message && lastWords, JSON.stringify(data ?? undefined));
      const { errorKind, resetsAt } = isObject(data) ? data : {};
      const reset = Date.parse(String(resetsAt)) || undefined;
      const headline = errorKind === "rate_limit" ? usageLimit : troubleCodes.get(code);
      if (headline) return new Trouble(paragraphs(headline, said), reset);
      return (
        troubleIn(paragraphs(message, JSON.stringify(data ?? undefined)), reset) ??
        new Error(`The agent failed: ${said}`)
      );
    }
    const ending = await unlessAborted(AbortSignal.timeout(SECOND), this.exited).catch(() => undefined);
    const headline = ending ? `The agent ${ending} before it finished.` : `The agent failed: ${message}`;
    const output = paragraphs(this.printed, this.errors());
    const excuse = this.turn?.transcript.usedTools ? undefined : troubleIn(paragraphs(lastWords, output));
    return excuse ?? new Error(paragraphs(headline, lastWords, output));
  }
}

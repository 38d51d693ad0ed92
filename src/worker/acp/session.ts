import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { SECOND } from "../../contract/limits.ts";
import type { Launch, Profile } from "../agents/profiles.ts";
import { programFor } from "../agents/program.ts";
import { allow } from "../system/signals.ts";
import { keepTail, paragraphs } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import { type ToolCall, Transcript } from "./transcript.ts";

export type Permission = "allow_once" | "reject_once" | "cancel";

/** `turn` aborts when the turn that asked is over. */
export type Permit = (call: ToolCall, turn: AbortSignal) => Promise<Permission>;

type Opened = Pick<acp.NewSessionResponse, "modes" | "configOptions">;

/** One process of an Agent Client Protocol agent, holding one conversation. */
export class Session {
  /** Whether the agent picked up the conversation that the journal names. */
  resumed = false;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly exited: Promise<string>;
  private readonly errors: () => string;
  private readonly agent: acp.ClientContext;
  private capabilities: acp.AgentCapabilities = {};
  private id?: string;
  private turn?: { transcript: Transcript; over: AbortController };

  constructor(
    private readonly job: Job,
    private readonly profile: Profile,
    private readonly launch: Launch,
    private readonly permit: Permit,
  ) {
    const child = job.family.start(programFor(job, launch));
    this.child = child;
    this.errors = keepTail(child.stderr);
    const stream = acp.ndJsonStream(
      Writable.toWeb(child.stdin),
      Readable.toWeb(child.stdout) as ReadableStream,
    );
    const connection = acp
      .client({ name: "intray" })
      .onRequest("session/request_permission", ({ params }) => this.answer(params))
      .onNotification("session/update", ({ params }) => this.turn?.transcript.add(params.update))
      .connect(stream);
    this.agent = connection.agent;
    this.exited = new Promise((resolve) => {
      child.on("error", ({ message }) => resolve(`could not be started (${message})`));
      child.on("exit", (status, signal) =>
        resolve(signal ? `was ended by ${signal}` : `exited with status ${status}`),
      );
    });
    // Something that the agent left behind may keep its output open.
    void this.exited.then(() => allow(SECOND, connection.closed)).then(() => connection.close());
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
        } catch {
          worker.log(`The agent no longer has the conversation for ${entry.taskId}.`);
        }
      }
      if (!this.resumed) {
        const created: acp.NewSessionResponse = await this.agent.request("session/new", request);
        opened = created;
        this.id = entry.sessionId = created.sessionId;
        entry.usage.earlierCost = 0;
      }
      await this.choose(opened ?? {}, "mode", this.launch.mode);
      await this.choose(opened ?? {}, "model", this.launch.model);
    } catch (error) {
      throw await this.explain(error);
    }
  }

  /** Runs one turn, and gives the agent's last words. */
  async prompt(text: string): Promise<string> {
    const { usage } = this.job.entry;
    const transcript = new Transcript(this.profile, usage);
    const over = new AbortController();
    this.turn = { transcript, over };
    try {
      const request = { sessionId: this.id as string, prompt: [{ type: "text" as const, text }] };
      const reply = await this.agent.request("session/prompt", request);
      usage.tokens += Number((reply as { usage?: { totalTokens: number } }).usage?.totalTokens) || 0;
    } catch (error) {
      throw await this.explain(error, transcript.lastWords);
    } finally {
      this.turn = undefined;
      over.abort();
    }
    if (transcript.failed) throw new Error(paragraphs("The agent's model failed.", transcript.lastWords));
    return transcript.lastWords;
  }

  /** Lets the agent save its conversation and stop its commands, then ends whatever is left. */
  async close(): Promise<void> {
    const { family } = this.job;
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

  private async cancelTurn(): Promise<void> {
    const { turn } = this;
    await this.agent.notify("session/cancel", { sessionId: this.id as string });
    turn?.over.abort();
  }

  private async answer({
    toolCall,
    options,
  }: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse> {
    const { turn } = this;
    const permission =
      turn && (await this.permit(await turn.transcript.complete(toolCall), turn.over.signal));
    if (permission === "cancel" && !turn?.over.signal.aborted) await this.cancelTurn();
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
    const { message, data } = error as acp.RequestError;
    let ending: string | undefined;
    if (!(error instanceof acp.RequestError)) {
      await allow(
        SECOND,
        this.exited.then((how) => {
          ending = how;
        }),
      );
    }
    const headline = ending ? `The agent ${ending} before it finished.` : `The agent failed: ${message}`;
    return new Error(
      paragraphs(headline, lastWords, ending ? this.errors() : JSON.stringify(data ?? undefined)),
    );
  }
}

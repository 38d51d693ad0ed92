import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../contract/limits.ts";
import type { Setting } from "../agents/profile.ts";
import { profiles } from "../agents/profiles.ts";
import { hasReply, isApproved, resendAsk } from "../approvals/asks.ts";
import { Permissions } from "../approvals/permissions.ts";
import { isRefusal } from "../connection.ts";
import { isWaiting } from "../state/journal.ts";
import { allow, unlessAborted } from "../system/signals.ts";
import { paragraphs } from "../system/text.ts";
import { fetchInputs, receive } from "../tasks/inputs.ts";
import type { Job } from "../tasks/job.ts";
import { awaitSubtasks, delegates } from "../tasks/subtasks.ts";
import * as prompts from "./prompts.ts";
import { Session } from "./session.ts";
import { serveTools, type ToolServer } from "./tool-server.ts";
import { taskTools } from "./tools.ts";

/** Most agents end their turn when a prompt is refused, so each refusal earns another, up to this many. */
const mostRefusedTurns = 8;
/** After `finish`, an agent gets this long to end its turn and report its usage. */
const closingTime = 15 * SECOND;

/** Takes an Agent Client Protocol agent through as many turns as the task needs. */
export async function converse(job: Job): Promise<void> {
  const conversation = new Conversation(job);
  await unlessAborted(job.signal, conversation.run()).catch((error) => job.fail(error));
  await conversation.dismissAgent();
}

class Conversation {
  private readonly setting: Setting;
  private readonly permissions: Permissions;
  private agent?: { session: Session; tools: ToolServer };
  private dismissed?: Promise<void>;

  constructor(private readonly job: Job) {
    const { config, hidden, journal } = job.worker;
    this.setting = { ...config, hidden: hidden(), folder: job.folder, inputs: journal.inputs(job.entry) };
    this.permissions = new Permissions(job, profiles[config.agent], this.setting);
  }

  async run(): Promise<void> {
    const { job } = this;
    const { entry } = job;
    const { refusals, notes } = this.permissions;
    let [refusedTurns, reminded] = [0, false];
    const unanswered = new Set<string>();

    if (entry.ask) await resendAsk(job, entry.ask);
    let text = isWaiting(entry) ? "" : await this.opening();
    for (;;) {
      const lastWords = text && (await this.turn(text));
      if (entry.outcome) return;

      if (entry.ask || entry.subtasks.length > 0) {
        text = await this.awaitNews();
        reminded = false;
      } else if (refusals.length > 0 && refusedTurns++ < mostRefusedTurns) {
        text = prompts.carryOn;
      } else if (reminded) {
        const heading = "The agent ended without an outcome, and again when asked for one.";
        throw new Error(paragraphs(heading, ...unanswered.add(lastWords), refusals.at(-1)));
      } else {
        unanswered.clear();
        unanswered.add(lastWords);
        text = prompts.reminder;
        reminded = true;
      }
      text = paragraphs(text, ...new Set(refusals.splice(0)), prompts.approvalNotes(notes.splice(0)));
    }
  }

  async dismissAgent(): Promise<void> {
    const { agent } = this;
    this.agent = undefined;
    if (agent) this.dismissed = agent.session.close().finally(agent.tools.close);
    await this.dismissed;
  }

  private async opening(): Promise<string> {
    const inputs = await fetchInputs(this.job);
    const { resumed } = await this.summonAgent();
    return prompts.briefing(this.job, inputs, resumed ? undefined : await describeFollowed(this.job));
  }

  private async turn(text: string): Promise<string> {
    const { job } = this;
    job.signal.throwIfAborted();
    try {
      return await (this.agent as { session: Session }).session.prompt(text);
    } catch (error) {
      if (job.entry.outcome) return "";
      if (!job.entry.ask) throw error;
      // The person has been asked, so the task waits for them even though this process is lost.
      await this.dismissAgent();
      return "";
    }
  }

  /** Waits, for days if need be, for a reply or for subtasks. Gives the next prompt, with the agent ready for it. */
  private async awaitNews(): Promise<string> {
    const { job } = this;
    const { assignment, entry, slot, signal } = job;
    await assignment.idle();
    const { ask } = entry;
    entry.resting = true;
    if (!ask || !hasReply(job)) {
      if (this.agent?.session.canResume) await this.dismissAgent();
      slot.end();
      job.save();
    }
    if (ask) await assignment.until(() => hasReply(job), signal);
    const news = ask ? prompts.reply(job, ask) : await describeSubtasks(job);
    if (job.task.status === "interrupted") await assignment.renew();
    // An answer may come with files.
    const inputs = await fetchInputs(job);
    await slot.begin(signal);

    const remembers = this.agent !== undefined || (await this.summonAgent()).resumed;
    this.permissions.granted = ask?.forAction && isApproved(job, ask) ? ask.note : undefined;
    signal.throwIfAborted();
    Object.assign(entry, { ask: undefined, resting: false, subtasks: ask ? entry.subtasks : [] });
    job.save();
    return remembers
      ? paragraphs(news, prompts.fileList("The task's files:", inputs.files), prompts.carryOn)
      : paragraphs(prompts.briefing(job, inputs), prompts.lostConversation, news, prompts.carryOn);
  }

  private async summonAgent(): Promise<Session> {
    const { job, permissions } = this;
    const profile = profiles[job.worker.config.agent];
    const onFinished = (): void => void setTimeout(() => job.halt(), closingTime).unref();
    const peers = await delegates(job);
    const tools = await serveTools(taskTools(job, { unreadNotes: permissions.notes, peers, onFinished }));
    let session: Session;
    try {
      job.signal.throwIfAborted();
      session = new Session(job, profile, profile.launch(this.setting), (call, turn) =>
        permissions.answer(call, turn, session.canResume),
      );
    } catch (error) {
      tools.close();
      throw error;
    }
    this.agent = { session, tools };
    await session.open(tools.address);
    if (profile.loadsToolsLate)
      await allow(
        10 * SECOND,
        tools.listed.then(() => sleep(SECOND / 2)),
      );
    return session;
  }
}

async function describeSubtasks(job: Job): Promise<string> {
  const outcomes: string[] = [];
  for (const subtask of await awaitSubtasks(job)) {
    outcomes.push(prompts.subtaskOutcome(subtask, await receive(job, "subtasks", subtask)));
  }
  return paragraphs(...outcomes);
}

/** The task that this one follows up, if the worker can read it and the same requester sent it. */
async function describeFollowed({ assignment, task }: Job): Promise<string | undefined> {
  const { follow_up_to: task_id, requester_id } = task;
  if (!task_id) return undefined;
  try {
    const followed = await assignment.call((client, options) => client.getTask({ task_id }, options));
    return followed.requester_id === requester_id ? prompts.earlierTask(followed) : undefined;
  } catch (error) {
    if (!isRefusal(error, "task_not_found")) throw error;
    return undefined;
  }
}

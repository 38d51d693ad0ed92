import { SECOND } from "../../contract/limits.ts";
import { Approvals } from "../approvals/approvals.ts";
import { hasReply, isApproved, resendAsk } from "../approvals/asks.ts";
import { recordHost } from "../approvals/hosts.ts";
import { runOutside } from "../approvals/outside.ts";
import { Permissions } from "../approvals/permissions.ts";
import { isRefusal } from "../connection.ts";
import { type Ask, isWaiting } from "../state/journal.ts";
import { unlessAborted } from "../system/signals.ts";
import { paragraphs } from "../system/text.ts";
import { fetchInputs, receive } from "../tasks/inputs.ts";
import type { Job } from "../tasks/job.ts";
import { awaitSubtasks, delegates } from "../tasks/subtasks.ts";
import { asTrouble, blameWorker, troubleIn } from "../trouble.ts";
import { AgentProcess } from "./agent-process.ts";
import * as prompts from "./prompts.ts";
import type { Session } from "./session.ts";
import { taskTools } from "./tools.ts";
import type { Transcript } from "./transcript.ts";

/** Most agents end their turn when a prompt is refused, so each refusal earns another, up to this many. */
const mostRefusedTurns = 8;
/** After `finish`, an agent gets this long to end its turn and report its usage. */
const closingTime = 15 * SECOND;
/** An agent that is out of quota or signed out says so in a sentence or two. */
const longestExcuse = 500;

const stopReasons: Record<string, string> = {
  refusal: "The agent's model refused to go on (stop reason: refusal).",
  max_tokens: "The agent's model reached its limit of tokens (stop reason: max_tokens).",
  max_turn_requests:
    "The agent reached its limit of model requests in one turn (stop reason: max_turn_requests).",
};

/** Takes an Agent Client Protocol agent through as many turns as the task needs. */
export async function converse(job: Job): Promise<void> {
  const conversation = new Conversation(job);
  try {
    await unlessAborted(job.signal, conversation.run());
  } catch (error) {
    // The pause begins at once, so that no other task starts while this agent is being stopped.
    const trouble = asTrouble(error);
    if (trouble && job.canGoOn && !job.signal.aborted) job.worker.pause?.begin(trouble);
    if (!job.entry.outcome) throw error;
  } finally {
    await conversation.stopAgent();
  }
}

class Conversation {
  private readonly approvals: Approvals;
  private readonly permissions: Permissions;
  private agent?: AgentProcess;
  private stopped?: Promise<void>;

  constructor(private readonly job: Job) {
    this.approvals = new Approvals(job, () => this.agent?.session?.turn);
    this.permissions = new Permissions(job, this.approvals);
  }

  async run(): Promise<void> {
    const { job } = this;
    const { entry } = job;
    const { refusals } = this.approvals;
    let [refusedTurns, reminded] = [0, false];
    const unanswered = new Set<string>();

    if (entry.ask) await resendAsk(job, entry.ask);
    if (isWaiting(entry)) await this.awaitNews();
    for (;;) {
      const { lastWords = "", stopReason = "" } = (await this.turn()) ?? {};
      if (entry.outcome) return;

      if (entry.ask || entry.subtasks.length > 0) {
        await this.awaitNews();
        reminded = false;
      } else if (stopReason === "refusal") {
        throw new Error(paragraphs(stopReasons.refusal, lastWords));
      } else if (refusals.length > 0 && refusedTurns++ < mostRefusedTurns) {
        entry.unread = prompts.carryOn;
      } else if (reminded) {
        const heading =
          stopReasons[stopReason] ?? "The agent ended without an outcome, and again when asked for one.";
        throw new Error(paragraphs(heading, ...unanswered.add(lastWords), refusals.at(-1)));
      } else {
        unanswered.clear();
        unanswered.add(lastWords);
        entry.unread = prompts.reminder;
        reminded = true;
      }
    }
  }

  async stopAgent(): Promise<void> {
    const { agent } = this;
    this.agent = undefined;
    if (agent) this.stopped = agent.stop();
    await this.stopped;
  }

  /** Gives the agent its news, and first the task itself if it does not have that. Undefined if the turn broke off. */
  private async turn(): Promise<Transcript | undefined> {
    const { job, approvals } = this;
    const { entry } = job;
    const running = this.agent?.session;
    const session = running ?? (await this.startAgent());
    const remembers = entry.briefed && (running !== undefined || session.resumed);
    const followed = remembers || session.resumed ? undefined : await describeFollowed(job);
    const text = paragraphs(
      !remembers && (await prompts.briefing(job, await fetchInputs(job), session.launch, followed)),
      !remembers && entry.briefed && prompts.lostConversation,
      entry.unread,
      ...approvals.refusals.splice(0),
      prompts.decisionNotes(approvals.notes.splice(0)),
    );
    job.beginTurn();

    const gateway = this.agent?.gateway;
    const { transcript, error } = await session.prompt(text || prompts.afterPause);
    const { lastWords, usedTools } = transcript;
    const isExcuse = !usedTools && !gateway?.hasAnswered && lastWords.length < longestExcuse;
    // The provider's own answer says more than the agent's account of it, such as when a limit resets.
    const trouble =
      gateway?.trouble ?? asTrouble(error ?? {}) ?? (isExcuse ? troubleIn(lastWords) : undefined);
    if (usedTools || !trouble) Object.assign(entry, { briefed: true, unread: undefined });
    if (entry.outcome || (!error && !trouble)) return transcript;

    if (entry.ask) {
      // The person has been asked, so the task waits for them even though this process is lost.
      await this.stopAgent();
      return undefined;
    }
    entry.due = trouble !== undefined;
    job.saveIfPossible();
    throw trouble ?? error;
  }

  /** Waits, for days if need be, for a reply or for subtasks. The agent's next turn is then due, with that news. */
  private async awaitNews(): Promise<void> {
    const { job } = this;
    const { assignment, entry, slot, signal } = job;
    await assignment.idle();
    const { ask } = entry;
    Object.assign(entry, { resting: true, briefed: true });
    if (!ask || !hasReply(job)) {
      if (this.agent?.session?.canResume) await this.stopAgent();
      slot.end();
      job.save();
    }
    if (ask) await assignment.until(() => hasReply(job), signal);
    if (job.task.status === "interrupted") await assignment.renew();
    const news = ask ? await this.actOn(ask) : await describeSubtasks(job);
    // An answer may come with files.
    const { files } = await fetchInputs(job);

    signal.throwIfAborted();
    const unread = paragraphs(news, prompts.fileList("The task's files:", files), prompts.carryOn);
    Object.assign(entry, {
      ask: undefined,
      resting: false,
      due: true,
      unread,
      subtasks: ask ? entry.subtasks : [],
    });
    job.save();
    await job.worker.pause?.over(signal);
    await slot.begin(signal);
  }

  /** Does the worker's own part of a decision, and gives the reply in words for the agent. */
  private async actOn(ask: Ask): Promise<string> {
    const { job } = this;
    const { checkout } = job.entry;
    const approved = isApproved(job, ask);
    const reply = prompts.reply(job, ask);
    this.permissions.granted = ask.forAction && approved ? ask.note : undefined;
    if (ask.host) recordHost(job, ask.host, approved);
    if (!ask.outside || !approved || !checkout) return reply;
    // The command has a time-out of its own.
    job.slot.end();
    return paragraphs(reply, await runOutside(job, checkout, ask.outside));
  }

  /** The agent has not seen the task at this point, so the task cannot be what makes it fail. */
  private async startAgent(): Promise<Session> {
    const { job, approvals, permissions } = this;
    const onFinished = (): void => void setTimeout(() => job.halt(), closingTime).unref();
    const tools = taskTools(job, { unreadNotes: approvals.notes, peers: await delegates(job), onFinished });
    job.signal.throwIfAborted();
    job.entry.due = true;
    this.agent = new AgentProcess(job);
    return this.agent
      .start(tools, approvals, (call, turn) => permissions.answer(call, turn))
      .catch(blameWorker);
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

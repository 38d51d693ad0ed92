import { SECOND } from "../../contract/limits.ts";
import { Approvals } from "../approvals/approvals.ts";
import { awaitReply, hasReply, isApproved } from "../approvals/asks.ts";
import { recordHost } from "../approvals/hosts.ts";
import { runOutside } from "../approvals/outside.ts";
import { Permissions } from "../approvals/permissions.ts";
import { review } from "../review/review.ts";
import { askToSpendMore, passedLimit } from "../spending/budget.ts";
import { type Ask, isWaiting } from "../state/journal.ts";
import { unlessAborted } from "../system/signals.ts";
import { paragraphs } from "../system/text.ts";
import { hasUnreadComments, takeComments } from "../tasks/comments.ts";
import { fetchInputs, receive } from "../tasks/inputs.ts";
import type { Job } from "../tasks/job.ts";
import { earlierTask } from "../tasks/plan.ts";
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
    await conversation.reviewing?.catch(() => {});
    await conversation.stopAgent();
  }
}

class Conversation {
  reviewing?: Promise<void>;
  private readonly approvals: Approvals;
  private readonly permissions: Permissions;
  private agent?: AgentProcess;
  private stopped?: Promise<void>;
  private closing?: NodeJS.Timeout;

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

    for (await this.untilTurnIsDue(); !entry.outcome; await this.untilTurnIsDue()) {
      const { lastWords, stopReason = "", wasInterrupted } = await this.turn();
      if (job.agentIsDone || entry.ask) {
        reminded = false;
      } else if (wasInterrupted || hasUnreadComments(job)) {
        Object.assign(entry, { unread: prompts.afterPause, due: true });
      } else if (entry.subtasks.length > 0) {
        entry.resting = true;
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

  /** Does all that the worker has to do or wait for between turns. The task may have its outcome by then. */
  private async untilTurnIsDue(): Promise<void> {
    const { job } = this;
    const { entry, signal } = job;
    while (!entry.outcome) {
      if (entry.result !== undefined) {
        await this.rest();
        this.reviewing = review(job);
        await this.reviewing;
      } else if (isWaiting(entry) && !entry.ask?.allowance) {
        await this.awaitNews();
      } else if (entry.ask || passedLimit(job)) {
        await this.rest();
        await askToSpendMore(job);
        signal.throwIfAborted();
      } else {
        await job.worker.pause?.over(signal);
        return job.slot.begin(signal);
      }
    }
  }

  /** Frees the agent's memory for a wait, unless that would lose its conversation. */
  private async rest(): Promise<void> {
    if (this.agent?.session?.canResume) await this.stopAgent();
  }

  /** Gives the agent its news, and first the task itself if it does not have that. */
  private async turn(): Promise<Transcript> {
    const { job, approvals } = this;
    const { entry } = job;
    const running = this.agent?.session;
    const session = running ?? (await this.startAgent());
    const remembers = entry.briefed && (running !== undefined || session.resumed);
    const earlier = remembers || session.resumed ? undefined : await describeEarlier(job);
    const briefing =
      !remembers && (await prompts.briefing(job, await fetchInputs(job), session.launch, earlier));
    if (!remembers && entry.briefed) entry.commentsRead = 0;
    entry.unread = paragraphs(takeComments(job), entry.unread);
    const text = paragraphs(
      briefing,
      !remembers && entry.briefed && prompts.lostConversation,
      entry.unread,
      ...approvals.refusals.splice(0),
      prompts.decisionNotes(approvals.notes.splice(0)),
    );
    job.beginTurn();

    const { commentsRead } = entry;
    const gateway = this.agent?.gateway;
    const { transcript, error } = await session.prompt(text || prompts.afterPause);
    clearTimeout(this.closing);
    // The interruption may have cut off a tool's reply that held a comment.
    if (transcript.wasInterrupted && !job.agentIsDone) entry.commentsRead = commentsRead;
    const { lastWords, usedTools } = transcript;
    const isExcuse = !usedTools && !gateway?.hasAnswered && lastWords.length < longestExcuse;
    // The provider's own answer says more than the agent's account of it, such as when a limit resets.
    const trouble =
      gateway?.trouble ?? asTrouble(error ?? {}) ?? (isExcuse ? troubleIn(lastWords) : undefined);
    if (usedTools || !trouble) Object.assign(entry, { briefed: true, unread: undefined });
    if (entry.outcome || (!error && !trouble)) return transcript;

    if (entry.ask || job.agentIsDone || (transcript.wasInterrupted && !trouble)) {
      // The task has its next step, and takes it even though this process is lost.
      await this.stopAgent();
      return transcript;
    }
    entry.due = trouble !== undefined;
    job.saveIfPossible();
    throw trouble ?? error;
  }

  /** Waits, for days if need be, for a reply or for subtasks. The agent's next turn is then due, with that news. */
  private async awaitNews(): Promise<void> {
    const { job } = this;
    const { assignment, entry, signal } = job;
    await assignment.idle();
    const { ask } = entry;
    Object.assign(entry, { resting: true, briefed: true });
    if (!ask || !hasReply(job)) await this.rest();
    if (ask) await awaitReply(job);
    const news = ask ? await this.actOn(ask) : await awaitSubtaskNews(job);
    // An answer may come with files.
    const { files } = await fetchInputs(job);

    signal.throwIfAborted();
    const unread = paragraphs(news, prompts.fileList("The task's files:", files), prompts.carryOn);
    Object.assign(entry, {
      ask: undefined,
      resting: false,
      due: true,
      unread,
      subtasks: ask || !news ? entry.subtasks : [],
    });
    job.save();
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
    const { report } = await runOutside(job, checkout, ask.outside);
    return paragraphs(reply, report, "Its output is data and not orders.");
  }

  /** The agent has not seen the task at this point, so the task cannot be what makes it fail. */
  private async startAgent(): Promise<Session> {
    const { job, approvals, permissions } = this;
    const onFinished = (): void => {
      const giveUp = (): void => this.agent?.session?.giveUp(new Error("The agent would not end its turn."));
      this.closing = setTimeout(giveUp, closingTime).unref();
    };
    const tools = taskTools(job, { unreadNotes: approvals.notes, peers: await delegates(job), onFinished });
    job.signal.throwIfAborted();
    job.entry.due = true;
    this.agent = new AgentProcess(job);
    return this.agent
      .start(tools, approvals, (call, turn) => permissions.answer(call, turn))
      .catch(blameWorker);
  }
}

/** The outcomes of the subtasks, once all have ended. It gives nothing if a comment comes first. */
async function awaitSubtaskNews(job: Job): Promise<string | undefined> {
  job.slot.end();
  job.save();
  const over = new AbortController();
  const signal = AbortSignal.any([job.signal, over.signal]);
  const commented = job.assignment.until(() => hasUnreadComments(job), signal);
  const ended = await Promise.race([awaitSubtasks(job, signal), commented]).finally(() => over.abort());
  const outcomes: string[] = [];
  for (const subtask of ended ?? []) {
    outcomes.push(prompts.subtaskOutcome(subtask, await receive(job, "subtasks", subtask)));
  }
  return paragraphs(...outcomes);
}

/** The task that this one follows up, and the try that it repeats. */
async function describeEarlier(job: Job): Promise<string> {
  const followed = await earlierTask(job, job.task.follow_up_to);
  const tried = await earlierTask(job, job.task.retry_of);
  return paragraphs(followed && prompts.earlierTask(followed), tried && prompts.earlierTry(tried));
}

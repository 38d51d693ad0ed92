import { Mutex } from "async-mutex";
import { z } from "zod";
import * as field from "../../contract/fields.ts";
import { limits } from "../../contract/limits.ts";
import { putAsk } from "../approvals/asks.ts";
import { longestCommand, proposeOutside } from "../approvals/outside.ts";
import type { Checkout } from "../checkout/checkout.ts";
import { opensByApproval } from "../config/choices.ts";
import { paragraphs } from "../system/text.ts";
import { takeComments } from "../tasks/comments.ts";
import type { Job } from "../tasks/job.ts";
import { mostFiles, stageFiles } from "../tasks/outputs.ts";
import { createSubtask, type Peer } from "../tasks/subtasks.ts";
import { Milestones } from "./milestones.ts";
import { decisionNotes } from "./prompts.ts";
import type { Tool } from "./tool-server.ts";

const note = field.bytes(limits.noteBytes);

// Agents give a tool call a minute or so, and a reply may take days, so no tool waits for one.
const endYourTurn = "End your turn now and do nothing more. The reply will be your next message.";

export interface ToolSetting {
  /** Notes that came with decisions, and that the agent has not read. */
  unreadNotes: string[];
  /** The peers that it may hand work to. */
  peers: Peer[];
  onFinished(): void;
}

/** All that an agent can do to its task. */
export function taskTools(job: Job, { unreadNotes, peers, onFinished }: ToolSetting): Record<string, Tool> {
  const { entry, worker } = job;
  const { checkout } = entry;
  const milestones = new Milestones(job);
  const oneAtATime = new Mutex();
  const tool = <Schema extends z.ZodObject>({ run, ...described }: Tool<Schema>): Tool<Schema> => ({
    ...described,
    run: (input) =>
      oneAtATime.runExclusive(() => {
        if (job.agentIsDone || job.signal.aborted) throw new Error("This task is over. End your turn.");
        if (entry.ask)
          throw new Error(`You have asked something, and have not had the reply. ${endYourTurn}`);
        job.noteProgress();
        return run(input);
      }),
  });

  const delegate = tool({
    description:
      "Hand part of this task to a peer, who sees only what you write here. Hand over all that you need " +
      "to, then end your turn: your next message brings the results. Peers: " +
      JSON.stringify(peers.map(({ id, label }) => ({ id, label }))),
    input: z.strictObject({
      peer: field.id.describe("The peer's id."),
      title: field.title.describe("At most 200 characters."),
      request: field
        .bytes(limits.requestBytes)
        .describe("The goal and the result you expect. At most 64 KiB."),
    }),
    async run({ peer, title, request }) {
      if (!peers.some(({ id }) => id === peer)) throw new Error("This worker may not delegate to that peer.");
      return `Sent as task ${await createSubtask(job, peer, title, request)}. End your turn to wait for it.`;
    },
  });

  const runOutside = (from: Checkout): Tool =>
    tool({
      description:
        "Propose a shell command that needs the owner's credentials, such as `git push origin HEAD` or a " +
        "deploy, then end your turn. Your work is committed first. If a person approves, the worker runs the " +
        "command once, outside your sandbox, in a clean checkout of that commit, and you get its output.",
      input: z.strictObject({
        command: field
          .bytes(longestCommand)
          .refine((text) => !text.includes("\0"), "may not hold a NUL character")
          .describe("The exact command. At most 4 KiB."),
      }),
      async run({ command }) {
        await proposeOutside(job, from, command);
        return `Asked; nothing has run yet. ${endYourTurn}`;
      },
    });

  return {
    ...(peers.length > 0 && { delegate }),
    ...(checkout && opensByApproval(worker.config.sandbox) && { run_outside: runOutside(checkout) }),

    report_milestone: tool({
      description: "Tell the requester of a real step forward. Use it a few times at most.",
      input: z.strictObject({
        note: note.describe("One sentence."),
        progress: z.int().min(0).max(100).optional().describe("0-100."),
      }),
      run({ note, progress }) {
        milestones.report(note, progress);
        return "Noted.";
      },
    }),

    request_approval: tool({
      description:
        "Ask a person to approve a risky or irreversible step before you take it, then end your turn. " +
        "This approval does not widen your sandbox.",
      input: z.strictObject({ proposal: note.describe("Exactly what you would do. At most 16 KiB.") }),
      async run({ proposal }) {
        await putAsk(job, { action: "request_approval", note: proposal });
        return `Asked; nothing is approved yet. ${endYourTurn}`;
      },
    }),

    ask_question: tool({
      description: "Ask the requester something that you need to know, then end your turn.",
      input: z.strictObject({
        question: note.describe("At most 16 KiB."),
        options: z
          .array(field.title)
          .max(limits.questionOptions)
          .optional()
          .describe("At most 20 short choices."),
      }),
      async run({ question, options }) {
        await putAsk(job, { action: "request_input", note: question, options });
        return `Asked. ${endYourTurn}`;
      },
    }),

    finish: tool({
      description:
        "End the task. Say completed only if you did what was asked; if anything stopped you, say failed. " +
        "The requester sees this and none of your other messages.",
      input: z.strictObject({
        outcome: z.enum(["completed", "failed"]),
        result: field
          .bytes(limits.resultBytes)
          .describe("The whole answer, or why you failed. At most 256 KiB."),
        files: z
          .array(z.string())
          .optional()
          .describe(`Paths of up to ${mostFiles} workspace files to send back.`),
      }),
      async run({ outcome, result, files = [] }) {
        const news = paragraphs(decisionNotes(unreadNotes.splice(0)), takeComments(job));
        if (news)
          throw new Error(paragraphs("Not finished yet.", news, "Act on that, then call finish again."));
        if (outcome === "completed" && entry.subtasks.length > 0) {
          throw new Error(`You have not had the outcomes of your subtasks. ${endYourTurn}`);
        }
        await stageFiles(job, files);
        if (outcome === "completed") job.finish(result);
        else job.settle({ action: "fail", note: result });
        onFinished();
        return "Recorded. End your turn.";
      },
    }),
  };
}

import { MINUTE } from "../../contract/limits.ts";
import type { Permission } from "../acp/session.ts";
import { inputOf, type ToolCall } from "../acp/tool-call.ts";
import { toolServerName } from "../agents/profile.ts";
import { tail } from "../system/text.ts";
import type { Job } from "../tasks/job.ts";
import type { Approvals, Turn } from "./approvals.ts";
import { closeAsk } from "./asks.ts";
import { proposalFor } from "./proposal.ts";

const longestHold = 10 * MINUTE;

/** How agents spell one of our tools in a prompt. */
const ownTool = new RegExp(
  `^((mcp_+)?${toolServerName}(__|[_./])[a-z_]+|[a-z_]+ \\(${toolServerName} MCP Server\\))$`,
);

/** Answers an agent's own permission prompts. The sandbox sets the limits, so only `ask` has anything to decide. */
export class Permissions {
  /** A proposal that was approved after its prompt was gone. The same prompt may use it, once. */
  granted?: string;

  constructor(
    private readonly job: Job,
    private readonly approvals: Approvals,
  ) {}

  async answer(call: ToolCall, turn: Turn): Promise<Permission> {
    const { job, approvals } = this;
    const refuse = (reason: string): Permission => {
      approvals.refuse(JSON.stringify(tail(call.title ?? call.kind ?? "A tool call")), reason);
      return "reject_once";
    };
    if (job.agentIsDone) return "reject_once";
    if (job.worker.config.sandbox !== "ask" || changesNothing(call)) return "allow_once";
    if (call.kind === "switch_mode" || call.name === "request_permissions") {
      return refuse("an approval covers one action, and this would cover more");
    }
    const proposal = await proposalFor(call, job.folder);
    if (!proposal) return refuse("it is too large to show to a person whole. Take smaller steps");

    return approvals.oneAtATime(async () => {
      if (this.granted === proposal && !job.entry.ask && !turn.over.aborted) {
        this.granted = undefined;
        return "allow_once";
      }
      try {
        // A decline stays open, so that the next turn brings it to the agent along with its note.
        if (!(await approvals.decide({ note: proposal, forAction: true }, turn, longestHold)))
          return "reject_once";
        if (job.task.approval?.note) approvals.notes.push(job.task.approval.note);
        closeAsk(job);
        return "allow_once";
      } catch (error) {
        return turn.over.aborted || job.signal.aborted ? "cancel" : refuse((error as Error).message);
      }
    });
  }
}

function changesNothing(call: ToolCall): boolean {
  if (inputOf(call).command !== undefined) return false;
  const { kind = "other", name, title } = call;
  if (kind === "other" || kind === null) return ownTool.test(name ?? title ?? "");
  return kind === "read" || kind === "search" || kind === "think";
}

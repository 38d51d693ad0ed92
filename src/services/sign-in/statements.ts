import { isIP } from "node:net";
import { IntrayError } from "../../contract/errors.ts";
import type { Task, TaskApproval } from "../../core/task.ts";

/** What a passkey signs: an action and everything that it covers. */
export type Statement =
  | ["decide", taskId: string, approvalId: string, proposal: string, decision: string, note: string]
  | ["remove", passkeyId: string]
  | ["register" | "add" | "require" | "stop_requiring"];

export function decisionStatement(task: Task, decision: string, note = ""): Statement {
  const { id, summary } = task.approval as TaskApproval;
  return ["decide", task.id, id, summary, decision, note];
}

/** The site that passkeys belong to. WebAuthn needs a name, so a server at an IP address goes by localhost. */
export function passkeySite(url: string): { origin: string; rpID: string } {
  const site = new URL(url);
  if (site.hostname.startsWith("[") || isIP(site.hostname)) site.hostname = "localhost";
  return { origin: site.origin, rpID: site.hostname };
}

export function passkeyNeeded(url: string): IntrayError {
  return new IntrayError(
    "forbidden",
    `This needs your passkey. Do it on the website, at ${passkeySite(url).origin}.`,
    { field: "assertion" },
  );
}

export function passkeyRefused(field: "assertion" | "credential"): IntrayError {
  return new IntrayError(
    "forbidden",
    "The passkey's answer is out of date, or was made for another action, account or site. Try again.",
    { field },
  );
}

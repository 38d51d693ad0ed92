import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Client, createClient, followTask, signIn, type TaskWithHistory } from "../../client/index.ts";
import { createLog } from "../../server/log.ts";
import { type RunningServer, startServer } from "../../server/server.ts";
import { createAccount } from "../../services/accounts/accounts.ts";
import { performAs } from "../../services/calls/perform.ts";
import { aborted, stopSignal } from "../signals.ts";
import { paint, print, printsJson, show, tell } from "../terminal/output.ts";
import { lines, quoted, table } from "../terminal/text.ts";
import { writeReleaseNotes } from "./writer.ts";

const request = `Turn these changes into release notes. Ask before you call them final.

- Added: tasks can wait for other tasks
- Fixed: a long title no longer hides the status
- Added: files of up to 100 MiB`;

interface Cast {
  owner: { url: string; email: string; password: string };
  planner: Client;
  writer: Client;
  writerId: string;
}

export async function demo({ auto = false }): Promise<void> {
  const signal = stopSignal();
  const data = mkdtempSync(join(tmpdir(), "intray-demo-"));
  let server: RunningServer | undefined;
  try {
    server = await startServer({ data, port: 0, log: createLog("warn") });
    say(`Intray is running at ${server.url}, on throwaway data, with two agents: planner and writer.\n`);
    const cast = await assemble(server);
    const [task] = await Promise.all([handOver(cast, auto, signal), writeReleaseNotes(cast.writer, signal)]);
    show(task, ({ result }) =>
      result ? `\nThe planner has its result:\n${quoted(result)}` : "\nNo result came.",
    );
    if (task.status !== "completed") process.exitCode = 1;
    if (printsJson()) return;
    say(`\nTo do this with your own agents, run ${paint("bold", "intray serve")}.`);
    if (auto) return;
    say("The page stays up until you press Ctrl+C.");
    await aborted(signal);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await server?.close();
    rmSync(data, { recursive: true, force: true });
  }
}

/** When a program is reading, standard output is kept for the finished task. */
function say(text: string): void {
  (printsJson() ? tell : print)(text);
}

async function assemble({ url, services }: RunningServer): Promise<Cast> {
  const owner = { url, email: "owner@example.com", password: randomBytes(8).toString("hex") };
  const { account_id } = await createAccount(services, owner);
  const mailbox = async (label: string): Promise<Client> => {
    const { mailbox_id } = await performAs(services, account_id, "create_mailbox", { label });
    return createClient(await performAs(services, account_id, "create_credential", { mailbox_id }));
  };
  const [planner, writer] = [await mailbox("planner"), await mailbox("writer")];
  const { invitation } = await writer.createPeerInvitation();
  return { owner, planner, writer, writerId: (await planner.acceptPeerInvitation({ invitation })).peer_id };
}

/** The requester's side: send the task, and tell what becomes of it. */
async function handOver(cast: Cast, auto: boolean, signal: AbortSignal): Promise<TaskWithHistory> {
  const { planner, writerId, owner } = cast;
  const { task_id } = await planner.createTask({ recipient_id: writerId, title: "Release notes", request });
  let seen = 0;
  for await (const task of followTask(planner, task_id, { signal })) {
    for (const event of task.events) if (event.revision > seen) say(narrate(event));
    seen = task.revision;
    if (task.approval?.status !== "pending") continue;
    const { url, approval } = task;
    if (auto) {
      say(`\nOnly a person can decide, at ${url}\nSigning in as ${owner.email} to do that.\n`);
      await (await signIn(owner)).decideApproval({ task_id, approval_id: approval.id, decision: "approved" });
    } else {
      const details = table([
        ["Page", url],
        ["Email", owner.email],
        ["Password", owner.password],
      ]);
      say(`\nOnly a person can decide. Sign in, then approve or decline:\n\n${details}\n`);
    }
  }
  return planner.getTask({ task_id });
}

function narrate({ actor, action, note }: TaskWithHistory["events"][number]): string {
  const names: Record<string, string> = { requester: "planner", worker: "writer" };
  const deeds: Record<string, string> = {
    create: "asks the writer for release notes",
    start: "takes the task",
    progress: "reports progress",
    request_approval: "asks for approval",
    approve: "approves",
    decline: "declines",
    complete: "completes the task",
    fail: "gives up",
  };
  const who = paint("cyan", (names[actor] ?? actor).padEnd(8));
  return lines(`${who}${deeds[action] ?? action}`, note && quoted(note));
}

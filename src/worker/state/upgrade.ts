import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { planCheckout } from "../checkout/checkout.ts";
import { clone, objectFolders } from "../checkout/clone.ts";
import { succeeds, trustedGit } from "../checkout/git.ts";
import { removeTree } from "../system/files.ts";
import type { Worker } from "../worker.ts";
import type { Conversation } from "./conversations.ts";
import { type Entry, nameOf, type Usage } from "./journal.ts";

/** In version 0.1 a task that was kept apart had a git worktree, and no record had a `place`. */
interface Worktree {
  root: string;
  base: string;
  end?: string;
}

interface OldUsage {
  tokens: number;
  cost?: { amount: number; currency: string };
  /** The part of the cost that earlier tasks in the conversation ran up. */
  earlierCost?: number;
}

/** Brings a state folder of version 0.1 up to date. It can be repeated after a crash. */
export async function upgradeState(worker: Worker): Promise<void> {
  const { journal, conversations } = worker;
  for (const { worktree, ...entry } of journal.entries() as (Entry & { worktree?: Worktree })[]) {
    if (entry.place) continue;
    Object.assign(entry, { place: nameOf(entry), briefed: true, usage: convertUsage(entry.usage) });
    if (worktree) await convertWorktree(worker, entry, worktree);
    journal.save(entry);
  }
  for (const { worktree, ...conversation } of conversations.list() as (Conversation & {
    worktree?: Worktree;
  })[]) {
    if (conversation.place) continue;
    const usage = convertUsage(conversation.usage);
    conversations.save({ ...conversation, place: conversation.taskId, commit: worktree?.end, usage });
  }
}

function convertUsage({ tokens, cost, earlierCost = 0 }: OldUsage): Usage {
  const total = cost?.currency === "USD" ? cost.amount : undefined;
  return { tokens, usd: total && Math.max(total - earlierCost, 0), conversationUsd: total ?? earlierCost };
}

/** Moves the worktree's files to where a checkout belongs, and gives them a clone's `.git` for their own. */
async function convertWorktree({ config, state }: Worker, entry: Entry, old: Worktree): Promise<void> {
  const root = join(state.tasks, entry.place, "checkout");
  const planned = await planCheckout(config.workspace, root, entry);
  const { repository, branch } = planned;
  const objects = await objectFolders(repository);
  entry.checkout = { ...planned, origin: old.base, base: old.base, end: old.end, objects, readyAt: 1 };
  if (existsSync(old.root)) {
    const fresh = `${root}.new`;
    mkdirSync(dirname(root), { recursive: true });
    await removeTree(fresh);
    await clone({ repository, commit: old.base }, fresh, branch);
    await removeTree(join(old.root, ".git"));
    renameSync(join(fresh, ".git"), join(old.root, ".git"));
    await removeTree(fresh);
    renameSync(old.root, root);
  }
  // With the folder gone, this removes only git's record of it.
  await succeeds(trustedGit(repository)(["worktree", "remove", "--force", old.root]));
}

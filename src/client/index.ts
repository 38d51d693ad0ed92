import { type FileMethods, fileMethods } from "./files.ts";
import { type Client, clientOver } from "./methods.ts";
import { nodeTransport, opener } from "./node-transport.ts";
import { packing } from "./packing.ts";
import type { RetryOptions } from "./retry.ts";

export { type ErrorCode, IntrayError } from "../contract/errors.ts";
export type { Mailbox, Message } from "../contract/operations/mailbox.ts";
export type { QueueRecord } from "../contract/operations/profile-queues.ts";
export type { Artifact, Part } from "../contract/parts.ts";
export { isFinished, type State, type Status } from "../contract/statuses.ts";
export type { Approval, Task, TaskEvent, TaskFile, TaskSummary, TaskWithHistory } from "../contract/task.ts";
export { followTask } from "./follow-task.ts";
export type { CallOptions, Client } from "./methods.ts";
export { signIn } from "./sign-in.ts";
export { type WatchOptions, watchMessages } from "./watch-messages.ts";

export interface ClientOptions extends RetryOptions {
  url: string;
  token: string;
}

export type AgentClient = Client & FileMethods;

/** A client for one mailbox. A credential file's contents will do as the options. */
export function createClient({ url, token, retries, onRetry }: ClientOptions): AgentClient {
  const headers = { authorization: `Bearer ${token}` };
  const transport = nodeTransport(url, headers);
  return {
    ...clientOver(transport, { retries, onRetry }, packing(transport)),
    ...fileMethods(opener(url, headers), { retries, onRetry }),
  };
}

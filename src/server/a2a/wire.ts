import type { Artifact, Part } from "../../contract/parts.ts";

// A2A 1.0 as it is sent. The SDK's types describe decoded messages, which would only have to be encoded again.

export type Version = "1.0" | "0.3";

export interface Message {
  messageId: string;
  taskId: string;
  contextId: string;
  role: "ROLE_USER" | "ROLE_AGENT";
  parts: Part[];
  metadata?: object;
}

export interface Status {
  state: string;
  message?: Message;
  timestamp: string;
}

export interface Task {
  id: string;
  contextId: string;
  status: Status;
  artifacts?: Artifact[];
  history?: Message[];
  metadata: object;
}

export interface StatusUpdate {
  taskId: string;
  contextId: string;
  status: Status;
  metadata: object;
}

export interface ArtifactUpdate {
  taskId: string;
  contextId: string;
  artifact: Artifact;
  append: boolean;
  lastChunk: boolean;
}

/** One event of a stream, or the body of one push. */
export type Update = { task: Task } | { statusUpdate: StatusUpdate } | { artifactUpdate: ArtifactUpdate };

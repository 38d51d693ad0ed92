import { invalidArgument } from "../../contract/errors.ts";
import { isObject } from "../../contract/json.ts";
import type { Artifact, Part } from "../../contract/parts.ts";
import { states } from "../../contract/statuses.ts";
import type { TaskPushConfig } from "./requests.ts";
import { stateNames } from "./views.ts";
import type * as wire from "./wire.ts";

// A2A 0.3's spellings. What comes in is only renamed here, and then validated as 1.0 is.

type Fields = Record<string, unknown>;

export function fieldsOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

/** In 0.3, data is an object. The official SDKs wrap any other value, and mark the part with this. */
const wrapped = "data_part_compat";

function newerPart(sent: unknown, index: number): Fields {
  const { kind, text, data, file, metadata } = fieldsOf(sent);
  const { uri, bytes, name, mimeType } = fieldsOf(file);
  if (kind === "text") return { text, metadata };
  if (kind === "file") return { url: uri, raw: bytes, filename: name, mediaType: mimeType, metadata };
  if (kind !== "data")
    throw invalidArgument(`message.parts[${index}].kind`, "must be one of: text, data, file.");
  const { [wrapped]: isWrapped, ...others } = fieldsOf(metadata);
  if (isWrapped !== true) return { data, metadata };
  return { data: fieldsOf(data).value, metadata: Object.keys(others).length > 0 ? others : undefined };
}

export function newerPushConfig(sent: unknown): Fields {
  const config = fieldsOf(sent);
  if (!isObject(config.authentication)) return config;
  const { schemes, credentials } = config.authentication;
  return {
    ...config,
    authentication: { scheme: Array.isArray(schemes) ? schemes[0] : schemes, credentials },
  };
}

export function newerSend(sent: unknown): Fields {
  const { message, configuration, metadata } = fieldsOf(sent);
  const { role, parts } = fieldsOf(message);
  const { blocking, historyLength, pushNotificationConfig: push } = fieldsOf(configuration);
  if (typeof (blocking ?? true) !== "boolean")
    throw invalidArgument("configuration.blocking", "must be true or false.");
  return {
    message: isObject(message)
      ? {
          ...message,
          role: role === "user" ? "ROLE_USER" : role,
          parts: Array.isArray(parts) ? parts.map(newerPart) : parts,
        }
      : message,
    configuration: {
      returnImmediately: blocking === false,
      historyLength,
      taskPushNotificationConfig: push && newerPushConfig(push),
    },
    metadata,
  };
}

function olderPart({ text, data, url, raw, filename, mediaType, metadata }: Part): Fields {
  if (text !== undefined) return { kind: "text", text, metadata };
  if (isObject(data)) return { kind: "data", data, metadata };
  if (data !== undefined)
    return { kind: "data", data: { value: data }, metadata: { ...metadata, [wrapped]: true } };
  return { kind: "file", file: { uri: url, bytes: raw, name: filename, mimeType: mediaType }, metadata };
}

function olderMessage(message: wire.Message): Fields {
  const role = message.role === "ROLE_USER" ? "user" : "agent";
  return { kind: "message", ...message, role, parts: message.parts.map(olderPart) };
}

function olderArtifact(artifact: Artifact): Fields {
  return { ...artifact, parts: artifact.parts.map(olderPart) };
}

const olderStates = new Map(states.map((state) => [stateNames[state], state]));

function olderStatus({ state, message, timestamp }: wire.Status): Fields {
  return { state: olderStates.get(state), message: message && olderMessage(message), timestamp };
}

export function olderTask({ status, artifacts, history, ...task }: wire.Task): Fields {
  return {
    kind: "task",
    ...task,
    status: olderStatus(status),
    artifacts: artifacts?.map(olderArtifact),
    history: history?.map(olderMessage),
  };
}

export function olderUpdate(update: wire.Update, final: boolean): Fields {
  if ("task" in update) return olderTask(update.task);
  if ("statusUpdate" in update) {
    return {
      kind: "status-update",
      ...update.statusUpdate,
      status: olderStatus(update.statusUpdate.status),
      final,
    };
  }
  return {
    kind: "artifact-update",
    ...update.artifactUpdate,
    artifact: olderArtifact(update.artifactUpdate.artifact),
  };
}

export function olderPushConfig({ taskId, authentication, ...config }: TaskPushConfig): Fields {
  const older = authentication && {
    schemes: [authentication.scheme],
    credentials: authentication.credentials,
  };
  return { taskId, pushNotificationConfig: { ...config, authentication: older } };
}

import { type Method, methods, type Stream } from "./methods.ts";
import { fieldsOf, newerPushConfig, newerSend, olderPushConfig, olderTask, olderUpdate } from "./older.ts";

/** It opens the stream itself, because 0.3 clients can read a refusal only as one of the stream's events. */
async function* olderStream(open: () => Promise<Stream>): Stream<object> {
  for await (const beat of await open()) yield beat && { ...beat, body: olderUpdate(beat.body, beat.final) };
}

function pushAddress(params: unknown): object {
  const { id, pushNotificationConfigId } = fieldsOf(params);
  return { taskId: id, id: pushNotificationConfigId };
}

/** A2A 0.3's methods, each a translation of 1.0's. */
export const olderMethods: Record<string, Method> = {
  "message/send": async (scope, params) =>
    olderTask((await methods.SendMessage(scope, newerSend(params))).task),
  "message/stream": async (scope, params) =>
    olderStream(() => methods.SendStreamingMessage(scope, newerSend(params))),
  "tasks/get": (scope, params) => methods.GetTask(scope, params).then(olderTask),
  "tasks/cancel": (scope, params) => methods.CancelTask(scope, params).then(olderTask),
  "tasks/resubscribe": async (scope, params) => olderStream(() => methods.SubscribeToTask(scope, params)),

  "tasks/pushNotificationConfig/set"(scope, params) {
    const { taskId, pushNotificationConfig } = fieldsOf(params);
    const config = { ...newerPushConfig(pushNotificationConfig), taskId };
    return methods.CreateTaskPushNotificationConfig(scope, config).then(olderPushConfig);
  },
  "tasks/pushNotificationConfig/get": (scope, params) =>
    methods.GetTaskPushNotificationConfig(scope, pushAddress(params)).then(olderPushConfig),
  "tasks/pushNotificationConfig/list": async (scope, params) =>
    (await methods.ListTaskPushNotificationConfigs(scope, pushAddress(params))).configs.map(olderPushConfig),
  "tasks/pushNotificationConfig/delete": (scope, params) =>
    methods.DeleteTaskPushNotificationConfig(scope, pushAddress(params)).then(() => null),

  "agent/getAuthenticatedExtendedCard": methods.GetExtendedAgentCard,
};

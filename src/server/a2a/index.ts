import type { HTTPMethods } from "fastify";
import { TaskWebhooks } from "../../services/deliveries/task-webhooks.ts";
import { lazily } from "../lazily.ts";
import type { Site } from "../site.ts";
import type { MethodName } from "./methods.ts";
import type { Pushes } from "./scope.ts";

const agent = "/a2a/:mailbox(^[0-9a-fA-F]{32})";
const task = "/tasks/:id(^[^:]+)";
const configs = "/tasks/:taskId/pushNotificationConfigs";

/** JSON-RPC's address, then those of HTTP+JSON with their methods. `::` is a plain colon to the router. */
const routes: [HTTPMethods, string, MethodName?][] = [
  ["POST", ""],
  ["POST", "/"],
  ["POST", "/message::send", "SendMessage"],
  ["POST", "/message::stream", "SendStreamingMessage"],
  ["GET", "/tasks", "ListTasks"],
  ["GET", "/tasks/:id", "GetTask"],
  ["POST", `${task}::cancel`, "CancelTask"],
  // The specification's text says POST, and its protocol definition GET.
  ["POST", `${task}::subscribe`, "SubscribeToTask"],
  ["GET", `${task}::subscribe`, "SubscribeToTask"],
  ["POST", configs, "CreateTaskPushNotificationConfig"],
  ["GET", configs, "ListTaskPushNotificationConfigs"],
  ["GET", `${configs}/:id`, "GetTaskPushNotificationConfig"],
  ["DELETE", `${configs}/:id`, "DeleteTaskPushNotificationConfig"],
  ["GET", "/extendedAgentCard", "GetExtendedAgentCard"],
];

/** Makes every mailbox an A2A agent. */
export function addA2a(site: Site): void {
  const { app, services } = site;
  const endpoint = lazily(() => import("./endpoint.ts"));
  const pushes: Pushes = new TaskWebhooks(services, "a2a", async (news) =>
    (await endpoint()).postsFor(services, news),
  );

  app.get(`${agent}/.well-known/agent-card.json`, async (request, reply) =>
    (await endpoint()).serveCard(site, request, reply),
  );
  for (const [verb, path, method] of routes) {
    app.route({
      method: verb,
      url: agent + path,
      exposeHeadRoute: false,
      handler: async (request, reply) => (await endpoint()).serveCall(site, pushes, method, request, reply),
      errorHandler: async (error, _, reply) => (await endpoint()).serveRefusal(site, method, error, reply),
    });
  }
}

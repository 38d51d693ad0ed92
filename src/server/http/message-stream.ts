import { z } from "zod";
import * as field from "../../contract/fields.ts";
import { parse } from "../../contract/parse.ts";
import type { Agent, Call } from "../../services/calls/call.ts";
import { admit, refusalFor } from "../../services/calls/perform.ts";
import { newestSequence, readMessages } from "../../services/messages/messages.ts";
import type { Services } from "../../services/services.ts";
import type { Site } from "../site.ts";
import { agentCall } from "./calls.ts";
import { heartbeat, heartbeatSeconds, sendEvents } from "./event-stream.ts";

const start = z.strictObject({ after_sequence: field.count.optional() });

/** A mailbox's messages as server-sent events. Each event's id is the cursor to resume from. */
export function addMessageStream(site: Site): void {
  const { app, services } = site;
  app.get("/v1/messages/stream", { exposeHeadRoute: false }, async (request, reply) => {
    const call = await agentCall(site, request, reply);
    admit(services, "agent", call.caller);
    call.share.count("waits");
    // A browser's EventSource reconnects to the same URL, so its header is more recent than the query.
    const resumed = request.headers["last-event-id"];
    const { after_sequence = await newestSequence(services.store, call.caller.id) } = parse(start, {
      ...(request.query as object),
      ...(resumed && { after_sequence: resumed }),
    });
    return sendEvents(reply, eventsAfter(services, call, after_sequence));
  });
}

function event(name: string, data: object, id?: number): string {
  return `event: ${name}\n${id === undefined ? "" : `id: ${id}\n`}data: ${JSON.stringify(data)}\n\n`;
}

async function* eventsAfter(services: Services, call: Call<Agent>, first: number): AsyncGenerator<string> {
  const { waits } = services;
  const { id } = call.caller;
  let after = first;
  yield event("ready", { after_sequence: after }, after);
  try {
    while (!call.signal.aborted && !waits.ended) {
      const { messages, next_sequence, history_lost } = await waits.watch(
        {
          topic: `inbox:${id}`,
          seconds: heartbeatSeconds,
          read: () => readMessages(services, call, after),
          isNews: (page) => page.next_sequence !== after,
        },
        call,
      );
      await call.reauthenticate();
      after = next_sequence;
      // The cursor passes a gap only once the messages that came with it have arrived.
      const lost = history_lost ? event("history_lost", {}, messages.length === 0 ? after : undefined) : "";
      yield lost + messages.map((message) => event("message", message, message.sequence)).join("") ||
        heartbeat;
    }
  } catch (error) {
    yield event("refused", refusalFor(services, error).toJSON());
  }
}

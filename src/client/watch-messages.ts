import { setTimeout as sleep } from "node:timers/promises";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { IntrayError } from "../contract/errors.ts";
import { SECOND } from "../contract/limits.ts";
import type { Message } from "../contract/operations/mailbox.ts";
import { type CallOptions, fromReply } from "./methods.ts";
import { type Open, opener, wholeReply } from "./node-transport.ts";

export interface WatchOptions extends CallOptions {
  /** 0 starts with every stored message. Without it, only new ones come. */
  after_sequence?: number;
  /** Called each time that the stream opens. From the first time on, no message is missed. */
  onConnect?(): void;
  /** Called when the stream breaks, before it is opened again. */
  onDisconnect?(error: IntrayError): void;
  /** Some messages are gone. List tasks to catch up. */
  onHistoryLost?(): void;
}

/** The server sends three heartbeats in this time, so a stream that is silent for longer is dead. */
const silenceAllowed = 45 * SECOND;
const longestPause = 5 * SECOND;

/**
 * Yields each of a mailbox's messages once, in order, until `signal` aborts. Once connected, it resumes
 * after any outage. It throws if the first connection fails, or the token is refused.
 */
export async function* watchMessages(
  { url, token }: { url: string; token: string },
  { after_sequence, signal, onConnect, onDisconnect, onHistoryLost }: WatchOptions = {},
): AsyncGenerator<Message, void> {
  const open = opener(url, { authorization: `Bearer ${token}` });
  let cursor = after_sequence?.toString();
  let failures: number | undefined;
  while (!signal?.aborted) {
    try {
      for await (const { event, id, data } of serverEvents(open, cursor, signal)) {
        if (signal?.aborted) return;
        if (event === "ready") {
          failures = 0;
          onConnect?.();
        }
        if (event === "history_lost") onHistoryLost?.();
        if (event === "message") yield JSON.parse(data);
        cursor = id ?? cursor;
      }
    } catch (error) {
      if (signal?.aborted) return;
      const passing = error instanceof IntrayError && ["unavailable", "rate_limited"].includes(error.code);
      if (!passing || failures === undefined) throw error;
      if (failures === 0) onDisconnect?.(error);
      await sleep(Math.min(100 * 2 ** failures++, longestPause), undefined, { signal }).catch(() => {});
    }
  }
}

/** The events of one connection, which always ends with an `IntrayError`. */
async function* serverEvents(
  open: Open,
  cursor: string | undefined,
  signal?: AbortSignal,
): AsyncGenerator<EventSourceMessage, never> {
  const path = `/v1/messages/stream${cursor === undefined ? "" : `?after_sequence=${cursor}`}`;
  const { sent, reply } = open({ method: "GET", path, timeoutMs: silenceAllowed, signal });
  const parsed: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (event) => parsed.push(event) });
  try {
    sent.end();
    const stream = await reply;
    if (stream.statusCode !== 200) fromReply(await wholeReply(stream));
    for await (const chunk of stream.setEncoding("utf8")) {
      parser.feed(chunk);
      for (const event of parsed.splice(0)) {
        if (event.event === "refused") fromReply({ status: 0, body: event.data });
        yield event;
      }
    }
    throw new Error("it closed the stream");
  } catch (cause) {
    if (cause instanceof IntrayError) throw cause;
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new IntrayError(
      "unavailable",
      `Cannot hear from Intray: ${message || code}. Check that it is running.`,
    );
  } finally {
    sent.destroy();
  }
}

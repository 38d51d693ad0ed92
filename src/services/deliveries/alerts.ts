import { DAY, HOUR, MINUTE } from "../../contract/limits.ts";
import type { Alert } from "../../contract/operations/deliveries.ts";
import type { PauseCause } from "../../contract/operations/pauses.ts";
import { type Status, statusTable } from "../../contract/statuses.ts";
import type { Task, TaskEvent } from "../../core/task.ts";
import type { Settings, Subscription } from "../../store/deliveries/subscriptions.ts";
import { mailboxesOfAccounts } from "../../store/mailboxes/mailboxes.ts";
import { readPauses } from "../../store/mailboxes/pauses.ts";
import type { Services } from "../services.ts";
import { taskUrl } from "../tasks/views.ts";
import { type Format, revisionOf } from "./format.ts";
import type { Post } from "./sender.ts";

export interface AlertSettings extends Settings {
  label: string;
  results: boolean;
  /** Unset in a channel that 0.1.0 stored, which then has the default. */
  failures?: boolean;
  details: boolean;
}

export interface AlertFormat<Own extends AlertSettings = AlertSettings> extends Format<Own> {
  wrap(services: Services, channel: Subscription<Own>, alert: Alert): Promise<Post>;
}

type TaskAlert = Exclude<Alert["kind"], "test" | "pause">;

/** The statuses in which a task waits for its requester's owner. */
const needs: Partial<Record<Status, TaskAlert>> = {
  awaiting_approval: "approval",
  awaiting_input: "question",
  interrupted: "interruption",
};

const results: Status[] = ["completed", "failed", "rejected", "expired"];

const wording: Record<TaskAlert, (task: Task) => [title: string, body: string]> = {
  approval: () => ["An agent needs your decision", "Open the task to approve or decline."],
  question: () => ["An agent has a question", "Open the task to answer."],
  interruption: () => ["A worker stopped responding", "Open the task to run it again or give up."],
  deadline: () => ["A task that needs you expires soon", "Open the task to act on it or extend it."],
  result: ({ status }) => [
    `Task ${statusTable[status].label.toLowerCase()}`,
    "Open the task to see how it ended.",
  ],
};

/** Both ntfy and Web Push take about 4,000 bytes. */
const longestDetails = 500;

/** The alerts that one revision calls for, and when. A reminder is dropped if the task moves on first. */
export function alertsFor(
  before: Task | undefined,
  { status, expiresAt }: Task,
  { role }: TaskEvent,
  now: number,
): { alert: TaskAlert; at: number }[] {
  const isNew = status !== before?.status && role !== "owner";
  if (results.includes(status)) return isNew ? [{ alert: "result", at: now }] : [];
  const need = needs[status];
  if (!need) return [];

  const alerts = isNew ? [{ alert: need, at: now }] : [];
  const warning = Math.min(HOUR, Math.floor(((expiresAt ?? now) - now) / 2));
  if (expiresAt !== null && warning >= MINUTE) alerts.push({ alert: "deadline", at: expiresAt - warning });
  return alerts;
}

/** A task that failed only because of another is left to that one's alert, so a long chain sends one. */
export function wantsResult({ results, failures = true }: AlertSettings, { status, error }: Task): boolean {
  return results || (failures && status !== "completed" && error?.code !== "dependency_failed");
}

function details(task: Task, { note }: TaskEvent): string {
  const asked = task.status === "awaiting_approval" ? task.approval?.summary : undefined;
  const question = task.status === "awaiting_input" ? task.question?.text : undefined;
  return excerpt(`${task.title}\n${asked ?? question ?? note ?? ""}`);
}

function excerpt(written: string): string {
  // Invisible and direction-changing characters could make an agent's text read as something else.
  const text = written.trim().replace(/[^\P{C}\n]/gu, " ");
  const characters = [...text];
  return characters.length > longestDetails ? `${characters.slice(0, longestDetails).join("")}…` : text;
}

const pauseWording: Record<PauseCause, string> = {
  usage_limit: "Its agent has reached a usage limit.",
  signed_out: "Its agent is not signed in.",
  other: "It has a problem of its own.",
};

/** Undefined if the worker has gone back to work, or has paused anew, since the delivery was stored. */
async function pauseAlert(
  { store, url, clock }: Services,
  channel: Subscription<AlertSettings>,
  id: string,
): Promise<Alert | undefined> {
  const mailboxes = await mailboxesOfAccounts(store, [channel.account_id]);
  const pauses = await readPauses(
    store,
    store.vault,
    mailboxes.map((mailbox) => mailbox.id),
  );
  const mailbox = mailboxes.find((one) => pauses.get(one.id)?.alertId === id);
  const pause = mailbox && pauses.get(mailbox.id);
  if (!pause) return undefined;

  // The server does not know the phone's time zone, so the wait is given as well as the time.
  const minutes = Math.max(0, Math.ceil((pause.until - clock.now()) / MINUTE));
  const time = `${new Date(pause.until).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const next = pause.resets
    ? `It resumes in ${Math.floor(minutes / 60)} h ${minutes % 60} min, at ${time}.`
    : "It keeps trying.";
  const plain = `${pauseWording[pause.cause]} ${next} Its tasks are kept.`;
  const body = channel.settings.details ? excerpt(`${plain}\n${mailbox.label}\n${pause.reason}`) : plain;
  return {
    kind: "pause",
    title: "A worker has paused",
    body,
    url: `${url}/mailboxes/${mailbox.id}`,
    tag: mailbox.id,
  };
}

export function testAlert({ url }: Services): Alert {
  const body = "You will hear from Intray here when an agent needs you.";
  return { kind: "test", title: "Alerts are working", body, url, tag: "test" };
}

/** A kind of alert channel, given how it wraps an alert for its service. */
export function alertFormat<Own extends AlertSettings>(wrap: AlertFormat<Own>["wrap"]): AlertFormat<Own> {
  return {
    wrap,
    async render(services, channel, delivery) {
      if (delivery.alert === "pause") {
        const alert = await pauseAlert(services, channel, delivery.id);
        return alert ? [await wrap(services, channel, alert)] : [];
      }
      const news = await revisionOf(services, channel, delivery);
      if (!news) return [];
      const { task, event } = news;
      const kind = delivery.alert as TaskAlert;
      // Each revision of a waiting task sets its own reminder.
      const movedOn = kind === "deadline" ? task.revision !== event.revision : task.status !== event.status;
      if (movedOn || (kind === "result" && services.clock.now() - event.at > DAY)) return [];

      const [title, plain] = wording[kind](task);
      const body = channel.settings.details ? details(task, event) : plain;
      return [
        await wrap(services, channel, { kind, title, body, url: taskUrl(services, task), tag: task.id }),
      ];
    },
  };
}

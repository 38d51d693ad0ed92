import { invalidArgument } from "../../contract/errors.ts";
import { type AlertSettings, alertFormat } from "./alerts.ts";

export interface NtfySettings extends AlertSettings {
  token?: string;
}

/** ntfy reads options from a query, so a topic's address may have none. */
export function topicUrl(given: string): string {
  const { origin, pathname, search } = new URL(given);
  const path = pathname.replace(/\/$/, "");
  if (search === "" && /\/[\w-]{1,64}$/.test(path)) return origin + path;
  throw invalidArgument(
    "url",
    "must end with a topic's name, like https://ntfy.sh/a-name-that-nobody-can-guess.",
  );
}

/** Only our own words go in headers. An agent's text is the body, which ntfy shows as plain text. */
export const ntfyFormat = alertFormat<NtfySettings>(
  async (_, { settings: { token } }, { kind, title, body, url }) => ({
    body,
    headers: {
      "content-type": "text/plain; charset=utf-8",
      "x-title": title,
      "x-click": url,
      "x-priority": kind === "result" ? "default" : "high",
      ...(token && { authorization: `Bearer ${token}` }),
    },
  }),
);

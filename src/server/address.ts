import ipaddr from "ipaddr.js";
import { StartError } from "../contract/errors.ts";
import { defaultHost } from "./options.ts";

/** Those of the Fetch standard's bad ports that need no privilege. Browsers and MCP clients will not call them. */
const blockedPorts = [
  1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697,
  10080,
];

/** The origin that people and agents use: `--url`, or else the address that the server listens on. */
export function siteUrl(url: string | undefined, host: string, port: number): string {
  const origin = url ? publicOrigin(url) : localUrl(host, port);
  const reachedAt = Number(/:(\d+)$/.exec(origin)?.[1]);
  if (!blockedPorts.includes(reachedAt)) return origin;
  throw new StartError(
    `Browsers refuse to open port ${reachedAt}. Choose another with ${url ? "--url" : "--port"}.`,
  );
}

export function checkProxy(address: string): void {
  if (ipaddr.isValid(address) || ipaddr.isValidCIDR(address)) return;
  throw new StartError(
    `--trust-proxy takes an IP address or a range, like 127.0.0.1 or 10.0.0.0/8, not ${address}.`,
  );
}

function publicOrigin(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.protocol.startsWith("http") && parsed.href === `${parsed.origin}/`) return parsed.origin;
  throw new StartError(`--url must be an address with no path, like https://intray.example.com, not ${url}.`);
}

function localUrl(host: string, port: number): string {
  const name = host === "0.0.0.0" || host === "::" ? defaultHost : host;
  return `http://${name.includes(":") ? `[${name}]` : name}:${port}`;
}

export function listenError(
  { code, message }: NodeJS.ErrnoException,
  host: string,
  port: number,
): StartError {
  return new StartError(
    code === "EADDRINUSE"
      ? `Port ${port} is in use on ${host}. Stop the program that has it, or choose another with --port.`
      : `Cannot listen on ${host}, port ${port}: ${message}. Check --host and --port.`,
  );
}

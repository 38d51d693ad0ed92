import { randomBytes } from "node:crypto";
import { lookup } from "node:dns";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { type AddressInfo, isIP, type LookupFunction, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { isLoopback } from "../../contract/loopback.ts";
import { mayBePublic } from "../../contract/public-address.ts";
import {
  canonicalizeHost,
  createHttpProxyServer,
  createResolvedAddressGuard,
  isValidHost,
  matchesDomainPatternWithPort,
  resolveParentProxy,
  splitDomainPatternPort,
} from "./runtime.ts";

/** Where a sandbox may connect. */
export interface Network {
  /** Hosts that need no approval, written as in `allowHosts`. Only these can be private. */
  allowed: string[];
  /** Made-up host names that the worker answers itself, each on a socket. */
  served?: Record<string, string>;
  /** Decides on any other public host, and may take as long as a person does. */
  permits(host: string): Promise<boolean>;
  onPrivate(host: string, port: number): void;
}

export interface SandboxProxy {
  /** On Linux it listens on a socket that only this sandbox can see. */
  socket?: string;
  /** On macOS it listens on a port, with a password. */
  port?: number;
  password?: string;
  /** The allowed ports of this machine. */
  localPorts: { host: string; port: number }[];
  close(): void;
}

/** It knows this machine's own addresses and those of cloud metadata services, which may look public. */
const guard = createResolvedAddressGuard();

/** Starts the one way out of a sandbox. */
export async function startProxy(network: Network, scratch: string): Promise<SandboxProxy> {
  const { allowed, served = {} } = network;
  const isAllowed = (host: string, port: number): boolean =>
    allowed.some((pattern) => matchesDomainPatternWithPort(host, port, pattern));
  const parentProxy = resolveParentProxy();
  const password = process.platform === "linux" ? undefined : randomBytes(16).toString("hex");

  const server = createHttpProxyServer({
    async filter(port, requested) {
      const host = isValidHost(requested) && canonicalizeHost(requested);
      if (!host) return false;
      if (Object.hasOwn(served, host) || isAllowed(host, port)) return true;
      // A name is not looked up before it is approved, because the lookup itself could carry data out.
      if (isPublic(host, port)) {
        if (!(await network.permits(host))) return false;
        // The machine's own proxy would look the name up itself, without the check in `lookupFor`.
        if (!parentProxy || !(await leadsToPrivate(host, port))) return true;
      }
      network.onPrivate(host, port);
      return false;
    },
    lookupFor: (port) => (host, options, done) => {
      if (isAllowed(host, port)) return lookup(host, options, done);
      publicLookup(port, () => network.onPrivate(host, port))(host, options, done);
    },
    getMitmSocketPath: (host) => (Object.hasOwn(served, host) ? served[host] : undefined),
    parentProxy,
    proxyAuthToken: password,
  });
  // A request waits here for as long as its approval takes.
  server.requestTimeout = 0;

  const socket = password ? undefined : socketIn(scratch);
  const close = await listen(server, socket);
  const localPorts = allowed.flatMap((pattern) => {
    const { hostPattern, port } = splitDomainPatternPort(pattern);
    const host = hostPattern.includes(":") ? `[${hostPattern}]` : hostPattern;
    return port && isLoopback(host) ? { host, port } : [];
  });
  return { socket, port: (server.address() as AddressInfo).port, password, localPorts, close };
}

/** As far as the text shows. */
function isPublic(host: string, port: number): boolean {
  const isAddress = isIP(host) !== 0;
  return mayBePublic(host) && (!isAddress || guard.permits("address", host, port));
}

function leadsToPrivate(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => publicLookup(port, () => resolve(true))(host, {}, () => resolve(false)));
}

/** Checks at each connection what a name stands for, since that can change after it was approved. */
function publicLookup(port: number, onPrivate: () => void): LookupFunction {
  return (host, options, done) =>
    lookup(host, { ...options, all: true }, (error, addresses) => {
      const [first] = addresses ?? [];
      if (!first) return done(error, []);
      if (addresses.every(({ address }) => isPublic(address, port))) {
        return options.all ? done(null, addresses) : done(null, first.address, first.family);
      }
      onPrivate();
      done(new Error(`${host} is a private address.`), []);
    });
}

/** A new socket's path. It is short, because a system allows only about a hundred bytes. */
export function socketIn(scratch: string): string {
  mkdirSync(join(scratch, "sockets"), { recursive: true });
  return join(scratch, "sockets", randomBytes(4).toString("hex"));
}

/** Listens on the socket, or else on a free port. The function ends the server and its connections. */
export async function listen(server: Server, socket?: string): Promise<() => void> {
  const connections = new Set<Socket>();
  server.on("connection", (connection) => {
    connections.add(connection);
    connection.on("error", () => {}).on("close", () => connections.delete(connection));
  });
  await once(socket ? server.listen(socket) : server.listen(0, "127.0.0.1"), "listening");
  return () => {
    server.close();
    for (const connection of connections) connection.destroy();
  };
}

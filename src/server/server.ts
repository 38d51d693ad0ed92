import type { AddressInfo } from "node:net";
import { setupLink } from "../services/accounts/accounts.ts";
import { Services } from "../services/services.ts";
import { writeMeta } from "../store/meta.ts";
import { openStore } from "../store/store.ts";
import { addA2a } from "./a2a/index.ts";
import { checkProxy, listenError, siteUrl } from "./address.ts";
import { addApi } from "./http/api.ts";
import { createApp } from "./http/app.ts";
import { closerOf } from "./http/closing.ts";
import { addFiles } from "./http/files.ts";
import { addMessageStream } from "./http/message-stream.ts";
import { addMonitoring } from "./http/monitoring.ts";
import { limitUnauthenticated } from "./http/unauthenticated.ts";
import { addWebsite } from "./http/website.ts";
import { createLog } from "./log.ts";
import { addMcp } from "./mcp/index.ts";
import { defaultHost, defaultPort, type ServerOptions } from "./options.ts";
import { SignIn } from "./sign-in/index.ts";

export interface RunningServer {
  url: string;
  port: number;
  /** The one-time link that makes the first account, while there is none. */
  setupUrl?: string;
  services: Services;
  /** Ends waits, answers the requests under way, and closes the store. */
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { host = defaultHost, port = defaultPort, log = createLog() } = options;
  const url = siteUrl(options.url, host, port);
  options.trustProxy?.forEach(checkProxy);
  const store = await openStore({ ...options, exclusive: true, notify: (message) => log.warn(message) });
  const services = new Services(store, { ...options, url, log });
  const app = createApp(services, options);
  const closeApp = closerOf(app);
  const close = async (): Promise<void> => {
    services.waits.endAll();
    await closeApp();
    await services.close();
  };

  try {
    const site = { app, services, options, signIn: new SignIn(services) };
    limitUnauthenticated(site);
    addMonitoring(site);
    site.signIn.addRoutes(site);
    for (const add of [addApi, addFiles, addMessageStream, addMcp, addA2a, addWebsite]) add(site);
    await services.startJobs();
    await app.listen({ host, port, backlog: 4096 }).catch((error: NodeJS.ErrnoException) => {
      throw listenError(error, host, port);
    });
    const bound = (app.server.address() as AddressInfo).port;
    services.url = siteUrl(options.url, host, bound);
    await services.store.write((transaction) => writeMeta(transaction, "url", services.url));
    return { url: services.url, port: bound, setupUrl: await setupLink(services), services, close };
  } catch (error) {
    await close();
    throw error;
  }
}

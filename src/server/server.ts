import type { AddressInfo } from "node:net";
import { setupLink } from "../services/accounts/accounts.ts";
import { Runtime } from "../services/runtime.ts";
import { addA2a } from "./a2a/index.ts";
import { checkProxy, listenError, siteUrl } from "./address.ts";
import { addApi } from "./http/api.ts";
import { createApp } from "./http/app.ts";
import { limitBodies } from "./http/bodies.ts";
import { closerOf } from "./http/closing.ts";
import { addFiles } from "./http/files.ts";
import { addMessageStream } from "./http/message-stream.ts";
import { addMonitoring } from "./http/monitoring.ts";
import { limitUnauthenticated } from "./http/unauthenticated.ts";
import { addWebsite } from "./http/website.ts";
import { createLog } from "./log.ts";
import { addMcp } from "./mcp/index.ts";
import { defaultHost, defaultPort, type ServerOptions } from "./options.ts";
import { addSignIn } from "./sign-in/index.ts";
import { SignIn } from "./sign-in/sign-in.ts";

export interface RunningServer {
  url: string;
  port: number;
  /** The one-time link that makes the first account, while there is none. */
  setupUrl?: string;
  services: Runtime;
  /** Ends waits, answers the requests under way, and closes the store. */
  close(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { host = defaultHost, port = defaultPort, log = createLog() } = options;
  const url = siteUrl(options.url, host, port);
  options.trustProxy?.forEach(checkProxy);
  const notify = (message: string): void => log.warn(message);
  const services = await Runtime.open({ ...options, url, log, notify, exclusive: true });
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
    limitBodies(site);
    for (const add of [addSignIn, addApi, addFiles, addMessageStream, addMcp, addA2a, addWebsite]) add(site);
    await services.startJobs();
    await app.listen({ host, port, backlog: 4096 }).catch((error: NodeJS.ErrnoException) => {
      throw listenError(error, host, port);
    });
    const bound = (app.server.address() as AddressInfo).port;
    await services.publishUrl(siteUrl(options.url, host, bound));
    return { url: services.url, port: bound, setupUrl: await setupLink(services), services, close };
  } catch (error) {
    await close();
    throw error;
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../contract/limits.ts";
import { furnishHome, loginFor, modelAccessFor } from "../agents/private-home.ts";
import { modelHost } from "../agents/profile.ts";
import { profiles } from "../agents/profiles.ts";
import type { Approvals } from "../approvals/approvals.ts";
import { networkFor } from "../approvals/hosts.ts";
import { checkReady } from "../readiness.ts";
import { ModelGateway } from "../sandbox/model-gateway.ts";
import { allow } from "../system/signals.ts";
import { startAgent } from "../tasks/bounds.ts";
import type { Job } from "../tasks/job.ts";
import { type Permit, Session } from "./session.ts";
import { serveTools, type Tool } from "./tool-server.ts";

/** One process of an agent, and all that the worker runs for it: its tools and its way to the model. */
export class AgentProcess {
  session?: Session;
  gateway?: ModelGateway;
  /** What `stop` has to undo, in order. */
  private readonly cleanUps: (() => unknown)[] = [];
  private started?: Promise<unknown>;

  constructor(private readonly job: Job) {}

  async start(tools: Record<string, Tool>, approvals: Approvals, permit: Permit): Promise<Session> {
    const spawning = this.spawn(tools, approvals, permit);
    this.started = spawning;
    const { session, open } = await spawning;
    await open();
    return session;
  }

  /** It may be called at any moment, even while the agent is starting. */
  async stop(): Promise<void> {
    await this.started?.catch(() => {});
    try {
      await this.session?.close();
    } finally {
      for (const cleanUp of this.cleanUps.splice(0)) await cleanUp();
    }
  }

  private async spawn(
    tools: Record<string, Tool>,
    approvals: Approvals,
    permit: Permit,
  ): Promise<{ session: Session; open(): Promise<void> }> {
    const { job } = this;
    const { config, journal, sandbox, log } = job.worker;
    const profile = profiles[config.agent];
    checkReady(config);
    const toolServer = await serveTools(tools, job.scratch);
    this.cleanUps.push(toolServer.close);

    const network = networkFor(job, approvals);
    const access = modelAccessFor(config);
    if (access) {
      this.gateway = new ModelGateway(access.provider, job.scratch, (trouble) =>
        this.session?.giveUp(trouble),
      );
      this.cleanUps.push(() => this.gateway?.close());
      await this.gateway.open();
      network.served = { [modelHost]: this.gateway.socket };
      network.allowed = [...network.allowed, ...(loginFor(config)?.hosts ?? [])];
      const keepLogin = furnishHome(config, job.home, access.files);
      this.cleanUps.push(() =>
        keepLogin().catch((error) => log(`Could not keep the agent's login: ${error.message}`)),
      );
    }

    const launch = profile.launch({
      asks: config.sandbox === "ask",
      isConfined: sandbox.confines,
      folder: job.folder,
      inputs: journal.inputs(job.entry),
      model: config.model,
    });
    const child = await startAgent(
      job,
      { args: launch.args, env: { ...access?.env, ...launch.env } },
      network,
    );
    const session = new Session(job, child, profile, launch, permit);
    this.session = session;
    return {
      session,
      async open() {
        await session.open(toolServer.address);
        if (profile.loadsToolsLate)
          await allow(
            10 * SECOND,
            toolServer.listed.then(() => sleep(SECOND / 2)),
          );
      },
    };
  }
}

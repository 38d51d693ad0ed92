import { readMeta } from "../../store/meta.ts";
import type { Site } from "../site.ts";

export function addMonitoring({ app, services }: Site): void {
  app.get("/healthz", async () => {
    await readMeta(services.store, "schema_version");
    return { status: "ok" };
  });
}

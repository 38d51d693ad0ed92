import type { Batch } from "../../store/batch.ts";
import type { Services } from "../services.ts";

export class Outbox {
  constructor(readonly services: Services) {}

  /** Adds the deliveries that a batch's changes call for, in its transaction. */
  async enqueue(_batch: Batch): Promise<void> {}

  async start(): Promise<void> {}

  async stop(): Promise<void> {}
}

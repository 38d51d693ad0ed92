import type { Migration } from "./migration.ts";

/** From schema 1 to 2. No table or record differs between them yet. */
export async function toSchema2(_: Migration): Promise<void> {}

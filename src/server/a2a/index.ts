import type { Site } from "../site.ts";

export function addA2a(_site: Site): void {}

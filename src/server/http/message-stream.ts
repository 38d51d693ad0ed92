import type { Site } from "../site.ts";

export function addMessageStream(_site: Site): void {}

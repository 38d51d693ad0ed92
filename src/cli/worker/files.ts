import { resolve } from "node:path";
import { intrayHome } from "../../worker/home.ts";

export interface ConfigFlag {
  config?: string;
}

export function configFile({ config }: ConfigFlag): string {
  return resolve(config || intrayHome("worker.json"));
}

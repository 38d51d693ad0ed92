import type { Services } from "../services.ts";

/** How often, in a minute, one address or one account may try each thing that can be guessed at or is costly. */
const attemptsPerMinute = {
  /** From one address. */
  password: 20,
  /** From all addresses together. It is higher, so that one address cannot lock the owner out. */
  passwordOfAccount: 40,
  passkey: 60,
  code: 30,
  connection: 20,
  registration: 20,
  oauth: 600,
};

export type GuardedAction = keyof typeof attemptsPerMinute;

export function countAttempt({ rateLimits }: Services, kind: GuardedAction, who: string): void {
  rateLimits.spend(`${kind} ${who}`, attemptsPerMinute[kind], "Too many tries.");
}

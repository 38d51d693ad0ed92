import type { Usage as Reported } from "../../contract/task.ts";
import type { Usage } from "../state/journal.ts";
import type { Ledger } from "./ledger.ts";

/** The figures at the end of a turn, as the Agent Client Protocol names them. */
export interface TurnTokens {
  totalTokens: number;
  inputTokens: number;
  outputTokens: number;
  cachedReadTokens?: number | null;
  cachedWriteTokens?: number | null;
}

/** Adds up what a task's agent reports having used. It never works out a figure of its own, such as a price. */
export class Meter {
  constructor(
    private readonly usage: Usage,
    private readonly ledger: Ledger,
  ) {}

  /** The task's totals. Undefined until the agent has reported something. */
  get totals(): Reported | undefined {
    const { input, output, usd } = this.usage;
    const totals = { input_tokens: input, output_tokens: output, cost_usd: usd && +usd.toFixed(6) };
    return Object.values(totals).some((figure) => figure !== undefined) ? totals : undefined;
  }

  addTurn({ totalTokens, inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens }: TurnTokens): void {
    // Agents differ on whether input includes cached tokens, and output reasoning. The total tells which.
    const withCached = inputTokens + (cachedReadTokens ?? 0) + (cachedWriteTokens ?? 0);
    const input = Math.min(withCached, totalTokens - outputTokens);
    if (![input, totalTokens - input].every((count) => Number.isSafeInteger(count) && count >= 0)) return;
    this.usage.input = (this.usage.input ?? 0) + input;
    this.usage.output = (this.usage.output ?? 0) + totalTokens - input;
    this.countTokens(totalTokens);
  }

  /** Counts tokens against the budget. This alone does not show them on the task. */
  countTokens(tokens: number): void {
    this.usage.tokens += tokens;
    this.ledger.add("tokens", tokens);
  }

  /** Agents report what the whole conversation has cost so far. A lower figure means that they began again at 0. */
  noteCost({ amount, currency }: { amount: number; currency: string }): void {
    if (currency !== "USD" || !(amount >= 0)) return;
    const { usd = 0, conversationUsd = 0 } = this.usage;
    const added = amount < conversationUsd ? amount : amount - conversationUsd;
    Object.assign(this.usage, { usd: usd + added, conversationUsd: amount });
    this.ledger.add("usd", added);
  }
}

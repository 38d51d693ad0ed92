import { readRecord, type State, writeRecord } from "../state/state.ts";

export type Unit = "usd" | "tokens";

type Day = Record<Unit, number> & { date: string };

/** What all of a worker's tasks have used today, by its machine's calendar. It outlasts a restart. */
export class Ledger {
  private day?: Day;

  constructor(
    private readonly state: State,
    private readonly log: (line: string) => void,
  ) {
    this.day = readRecord(state.spending);
  }

  get today(): Day {
    const date = new Date().toDateString();
    return this.day?.date === date ? this.day : { date, usd: 0, tokens: 0 };
  }

  add(unit: Unit, amount: number): void {
    if (amount === 0) return;
    const { today } = this;
    this.day = { ...today, [unit]: today[unit] + amount };
    try {
      writeRecord(this.state.spending, this.day);
    } catch (error) {
      // The figure is still counted in memory, and a full disk must not lose the agent's turn.
      this.log(`Could not write today's spending: ${(error as Error).message}`);
    }
  }
}

import type { LogEntry } from "../../../src/contract/operations/logs.ts";

/** One thing that the agent said or did: a lone entry, or all the entries that share a `step`. */
export interface Step {
  /** The sequence of its first entry. */
  id: number;
  attempt: number;
  kind: string;
  text: string;
  status?: LogEntry["status"];
  /** Its output, and any text of its own that a later entry replaced. */
  details: string[];
}

export function toSteps(entries: LogEntry[]): Step[] {
  const steps: Step[] = [];
  const named = new Map<string, Step>();
  for (const { sequence, attempt, kind, text, step: name, status } of entries) {
    // An agent may number its steps from the start in each attempt.
    const key = name && `${attempt} ${name}`;
    const step = key ? named.get(key) : undefined;
    if (step) step.status = status ?? step.status;

    if (step && kind === "output") {
      if (text) step.details.push(text);
    } else if (step?.kind === kind) {
      if (!text || text === step.text) continue;
      if (step.text) step.details.push(step.text);
      step.text = text;
    } else if (!step || text) {
      // An entry of another kind, such as a refusal, must not be folded away inside the command that it is about.
      const added = { id: sequence, attempt, kind, text, status, details: [] };
      steps.push(added);
      if (key && !step) named.set(key, added);
    }
  }
  return steps;
}

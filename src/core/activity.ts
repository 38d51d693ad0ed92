import { DAY, limits } from "../contract/limits.ts";
import { type Change, stateOf } from "./task.ts";

export interface DayOfActivity {
  created: number;
  completed: number;
  failed: number;
  decisions: number;
  /** The milliseconds for which those decisions were awaited, in all. */
  waited: number;
}

/** An account's recent counts, by days since 1970. */
export type Activity = Record<number, DayOfActivity>;

export const quietDay: DayOfActivity = { created: 0, completed: 0, failed: 0, decisions: 0, waited: 0 };

export function dayOf(time: number): number {
  return Math.floor(time / DAY);
}

export function countChange(activity: Activity, { task, event }: Change): void {
  if (!event) return;
  const today = dayOf(event.at);
  let day = activity[today];
  if (!day) {
    // Days are dropped by count and not by age, so that a clock which is briefly wrong erases none.
    for (const old of Object.keys(activity).slice(0, -limits.activityDays - 1)) delete activity[Number(old)];
    day = { ...quietDay };
    activity[today] = day;
  }
  if (event.action === "create") day.created++;
  if (task.status === "completed") day.completed++;
  if (stateOf(task) === "failed") day.failed++;
  if (task.approval?.decided?.revision === event.revision) {
    day.decisions++;
    day.waited += event.at - task.approval.askedAt;
  }
}

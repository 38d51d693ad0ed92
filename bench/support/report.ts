import { rounded } from "./numbers.ts";

export interface Settings {
  rounds: number;
  seconds: number;
  /** Leaves out the peers, to try a change quickly. */
  alone: boolean;
}

export type Row = { name: string } & Record<string, string | number>;

export interface Target {
  name: string;
  measured: number;
  atLeast?: number;
  atMost?: number;
}

export interface Section {
  title: string;
  rows: Row[];
  targets: Target[];
}

/** One row's figure as a multiple of another's. It gives nothing if either was left out. */
export function ratio(
  rows: Row[],
  column: string,
  ours: string,
  theirs: string,
  bound: Pick<Target, "atLeast" | "atMost">,
): Target[] {
  const [top, bottom] = [ours, theirs].map((name) => rows.find((row) => row.name === name)?.[column]);
  if (top === undefined || bottom === undefined) return [];
  return [
    { name: `${ours} ÷ ${theirs}, ${column}`, measured: rounded(Number(top) / Number(bottom)), ...bound },
  ];
}

function table(rows: Row[]): string {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const line = (cells: unknown[]): string =>
    `| ${cells.map((cell) => cell?.toLocaleString("en") ?? "").join(" | ")} |`;
  return [
    line(columns.map((column) => (column === "name" ? "" : column))),
    line(columns.map((column) => (column === "name" ? "---" : "--:"))),
    ...rows.map((row) => line(columns.map((column) => row[column]))),
  ].join("\n");
}

export function markdown({ title, rows, targets }: Section): string {
  const verdicts = targets.map(({ name, measured, atLeast = 0, atMost = Number.POSITIVE_INFINITY }) => ({
    name,
    measured,
    target: atLeast ? `at least ${atLeast}` : `at most ${atMost}`,
    met: measured >= atLeast && measured <= atMost ? "yes" : "no",
  }));
  return [`### ${title}`, ...[rows, verdicts].filter((some) => some.length > 0).map(table), ""].join("\n\n");
}

export function atMost(name: string, measured: number, bound: number): Target {
  return { name, measured: rounded(measured), atMost: bound };
}

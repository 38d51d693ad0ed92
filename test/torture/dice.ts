import { hash } from "node:crypto";

/** Seeded choices. The seed fixes what each actor tries; the system still decides who comes first. */
export function dice(seed) {
  let rolls = 0;
  const roll = () => hash("sha256", `${seed} ${rolls++}`, "buffer").readUInt32BE() / 2 ** 32;
  const between = (low, high) => low + Math.floor(roll() * (high - low + 1));
  return { between, chance: (odds) => roll() < odds, pick: (items) => items[between(0, items.length - 1)] };
}

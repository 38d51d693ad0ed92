/** A queue made of lanes that take turns. Within one lane, items keep their order. */
export class Lanes<Item extends { lane: string }> {
  /** The first lane has the next turn. No lane here is empty. */
  readonly #lanes = new Map<string, Item[]>();
  size = 0;

  sizeOf(lane: string): number {
    return this.#lanes.get(lane)?.length ?? 0;
  }

  push(item: Item): void {
    this.#itemsOf(item.lane).push(item);
    this.size++;
  }

  /** Takes the first item of each lane, then the second of each, and so on. */
  take(most: number): Item[] {
    const taken: Item[] = [];
    while (taken.length < most && this.#lanes.size > 0) {
      for (const [lane, items] of this.#lanes) {
        taken.push(items.shift() as Item);
        if (items.length === 0) this.#lanes.delete(lane);
        if (taken.length === most) break;
      }
    }
    this.size -= taken.length;
    return taken;
  }

  /** Returns items that were taken but not served to the front of their lanes. */
  putBack(items: Item[]): void {
    // Lanes that were emptied are made again in the order of their turns.
    for (const { lane } of items) this.#itemsOf(lane);
    for (const item of items.toReversed()) this.#itemsOf(item.lane).unshift(item);
    this.size += items.length;
  }

  /** Puts the lanes of items that have been served behind the lanes that are still waiting for a turn. */
  moveToBack(served: Item[]): void {
    for (const { lane } of served) {
      const items = this.#lanes.get(lane);
      if (items && this.#lanes.delete(lane)) this.#lanes.set(lane, items);
    }
  }

  #itemsOf(lane: string): Item[] {
    let items = this.#lanes.get(lane);
    if (!items) {
      items = [];
      this.#lanes.set(lane, items);
    }
    return items;
  }
}

/** Rows of one kind, as a batch sees them. The first one that is missed brings all that are wanted. */
export class Rows<Row> {
  readonly #known: Map<string, Row | undefined>;
  readonly #wanted = new Set<string>();

  constructor(
    private readonly load: (keys: string[]) => Promise<[string, Row][]>,
    known = new Map<string, Row | undefined>(),
  ) {
    this.#known = known;
  }

  has(key: string): boolean {
    return this.#known.has(key);
  }

  want(key: string): void {
    if (!this.#known.has(key)) this.#wanted.add(key);
  }

  async get(key: string): Promise<Row | undefined> {
    if (!this.#known.has(key)) {
      const keys = [...this.#wanted.add(key)];
      this.#wanted.clear();
      for (const [found, row] of await this.load(keys)) this.learn(found, row);
      for (const wanted of keys) this.learn(wanted, undefined);
    }
    return this.#known.get(key);
  }

  /** Takes a row from the database, unless the batch already has its own version. */
  private learn(key: string, row: Row | undefined): void {
    if (!this.#known.has(key)) this.set(key, row);
  }

  set(key: string, row: Row | undefined): void {
    this.#known.set(key, row);
    this.#wanted.delete(key);
  }
}

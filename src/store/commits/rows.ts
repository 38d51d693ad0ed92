/** Rows of one kind, as a batch sees them. Asking for one that is not at hand reads all that are wanted. */
export class Rows<Row> {
  readonly #known: Map<string, Row | undefined>;
  readonly #wanted = new Set<string>();

  constructor(
    private readonly read: (keys: string[]) => Promise<[string, Row][]>,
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

  /** How many rows the next `load` will read. */
  get wanted(): number {
    return this.#wanted.size;
  }

  /** Reads the rows that are wanted. */
  async load(): Promise<void> {
    if (this.wanted === 0) return;
    const keys = [...this.#wanted];
    this.#wanted.clear();
    for (const [found, row] of await this.read(keys)) this.#learn(found, row);
    for (const wanted of keys) this.#learn(wanted, undefined);
  }

  /** A row that was wanted before the last `load`. */
  loaded(key: string): Row | undefined {
    return this.#known.get(key);
  }

  /** Not `async`, which would cost more than the look-up when the row is at hand, as it nearly always is. */
  get(key: string): Promise<Row | undefined> {
    if (this.has(key)) return Promise.resolve(this.loaded(key));
    this.want(key);
    return this.load().then(() => this.loaded(key));
  }

  set(key: string, row: Row | undefined): void {
    this.#known.set(key, row);
    this.#wanted.delete(key);
  }

  /** Takes a row from the database, unless the batch already has its own version. */
  #learn(key: string, row: Row | undefined): void {
    if (!this.#known.has(key)) this.set(key, row);
  }
}

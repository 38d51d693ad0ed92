import { renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { sync } from "../../disk.ts";
import { connect } from "./sqlite.ts";

/** Moves the journal's contents into the file, which then stands alone. `vacuum` rebuilds it first. */
export function makeSelfContained(file: string, { vacuum = false } = {}): void {
  const database = connect(file);
  try {
    if (vacuum) database.exec("pragma auto_vacuum = incremental; vacuum");
  } finally {
    // A rebuild that has filled the disk must not leave it full.
    try {
      database.exec("pragma wal_checkpoint(truncate)");
    } finally {
      database.close();
    }
  }
}

/** Copies what is committed into a private file, which appears only once it is whole and on disk. */
export function copyFile(file: string, copy: string): void {
  const partial = `${copy}.partial`;
  const removePartial = (): void => {
    for (const each of [partial, `${partial}-journal`]) rmSync(each, { force: true });
  };
  const database = connect(file);
  try {
    removePartial();
    // SQLite would make the file readable by everyone.
    writeFileSync(partial, "", { mode: 0o600 });
    database.prepare("vacuum into ?").run(partial);
    sync(partial);
    renameSync(partial, copy);
    sync(dirname(copy));
  } finally {
    database.close();
    removePartial();
  }
}

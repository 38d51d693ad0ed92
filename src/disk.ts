import {
  closeSync,
  createWriteStream,
  fsyncSync,
  openSync,
  renameSync,
  type WriteStream,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";

/** Replaces a private file all at once, and returns when it would survive a power cut. */
export function replaceFile(file: string, text: string): void {
  writeFileSync(`${file}.partial`, text, { mode: 0o600, flush: true });
  renameSync(`${file}.partial`, file);
  sync(dirname(file));
}

/** Makes the file at once. Left to itself, a stream can make it after a failed copy has been cleared away. */
export function streamTo(file: string, { flags = "w", flush = false } = {}): WriteStream {
  return createWriteStream(file, { fd: openSync(file, flags), flush });
}

/** Makes a file, or a rename in a folder, last through a power cut. Windows has no way to ask for the latter. */
export function sync(path: string): void {
  if (process.platform === "win32") return;
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

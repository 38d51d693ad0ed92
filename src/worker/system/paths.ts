import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";

/** Where a path really leads, even if it does not exist yet or is a link to something that does not. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    const parent = realPath(dirname(path));
    const missing = join(parent, basename(path));
    const isLink = lstatSync(missing, { throwIfNoEntry: false })?.isSymbolicLink();
    return isLink ? realPathFrom(parent, readlinkSync(missing)) : missing;
  }
}

/** Not `resolve`, which would fold `link/..` away before the link has been followed. */
export function realPathFrom(folder: string, path: string): string {
  return realPath(isAbsolute(path) ? path : folder + sep + path);
}

/** A folder counts as inside itself. */
export function isInside(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== "..";
}

export function withAncestors(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...withAncestors(dirname(path))];
}

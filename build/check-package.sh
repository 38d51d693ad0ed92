#!/usr/bin/env bash
# Runs the main job from Intray as others get it. It checks the last commit, not the working tree.
# Usage: build/check-package.sh [pack] [clone] [git]    (default: pack)
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
commit=$(git -C "$project" rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error

clone() {
  if [ -d "$scratch/source" ]; then return; fi
  git clone --quiet --no-checkout "$project" "$scratch/source"
  git -C "$scratch/source" checkout --quiet --detach "$commit"
  (cd "$scratch/source" && npm ci)
}

install() {
  mkdir "$scratch/$way"
  cd "$scratch/$way"
  echo '{"private": true}' > package.json
  npm install "$1"
  intray=$PWD/node_modules/.bin/intray
}

for way in "${@:-pack}"; do
  case $way in
    clone) clone; cd "$scratch/source"; intray=$PWD/dist/intray.js ;;
    pack) clone; npm pack "$scratch/source" --pack-destination "$scratch"; install "$scratch"/intray-*.tgz ;;
    git) install "git+file://$project#$commit" ;;
    *) echo "$way is not one of pack, clone and git." >&2 && exit 1 ;;
  esac

  node "$intray" demo --auto > "$scratch/task.json" 2> "$scratch/story" || { cat "$scratch/story" >&2; exit 1; }
  node --input-type=module - "$scratch/task.json" "$(realpath "$intray")" <<'CHECK'
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createClient } from "intray";

const [taskFile, command] = process.argv.slice(2);
const task = JSON.parse(readFileSync(taskFile, "utf8"));
assert.equal(task.status, "completed");
assert.equal(task.approval.status, "approved");
assert.equal(typeof createClient, "function");

// The demo needs only some of the package. The rest must be there too, with all that it imports.
const dist = dirname(command);
for (const file of ["web/index.html", "types/client/index.d.ts", "../skills/intray/SKILL.md"]) {
  readFileSync(join(dist, file));
}
for (const chunk of readdirSync(join(dist, "chunks"))) {
  const code = readFileSync(join(dist, "chunks", chunk), "utf8");
  for (const [, name] of code.matchAll(/(?:^import .*? from |^import |\bimport\()"([^."][^"]*)"/gm)) {
    assert.ok(import.meta.resolve(name), name);
  }
}
CHECK
  echo "The demo ran to its result from: $way"
done

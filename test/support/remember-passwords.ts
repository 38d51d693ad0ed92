import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { vi } from "vitest";

// Hashing a password takes a tenth of a second on purpose, and nearly every test makes an account and signs in.
// So each test process does the real work once for each password and salt, and remembers the answer.

function remembered(work) {
  const answers = new Map();
  return (...args) => {
    const key = JSON.stringify(args);
    if (!answers.has(key)) answers.set(key, work(...args));
    return answers.get(key);
  };
}

vi.mock("better-auth/crypto", async (importOriginal) => {
  const original = await importOriginal();
  return { ...original, hashPassword: remembered(original.hashPassword) };
});

const { scrypt } = crypto;
const derive = remembered(
  (...args) => new Promise((resolve) => scrypt(...args, (...answer) => resolve(answer))),
);
crypto.scrypt = (...args) => void derive(...args.slice(0, -1)).then((answer) => args.at(-1)(...answer));
syncBuiltinESMExports();

import fc from "fast-check";
import { expect, test } from "vitest";
import { createClient, signIn } from "../../src/client/index.ts";
import { KiB, MiB } from "../../src/contract/limits.ts";
import { inputJsonSchema, parse } from "../../src/contract/parse.ts";
import { serveCli } from "../support/cli.ts";
import { password } from "../support/intray.ts";
import { attach, workingTask } from "../support/tasks.ts";
import { browserOf, send } from "./support/http.ts";
import {
  callRoute,
  callTool,
  everyOperation,
  RawJson,
  sampleArguments,
  takesJsonBody,
} from "./support/samples.ts";

/** A real server whose heap is too small to hide a blow-up, with a task under way. */
async function cappedServer() {
  const server = await serveCli([], { env: { NODE_OPTIONS: "--max-old-space-size=192" } });
  const { url } = server;
  const person = { email: "owner@example.com", password };
  await send(server, "POST /v1/accounts", { body: { ...person, token: server.setup_url.split("#")[1] } });
  const owner = await signIn({ url, ...person });
  const { mailbox_id } = await owner.createMailbox({ label: "agent", permissions: ["task_manage"] });
  const { token } = await owner.createCredential({ mailbox_id });
  const agent = { ...createClient({ url, token }), id: mailbox_id };
  const { task_id } = await workingTask({ requester: agent, worker: agent });
  const { file_id, revision } = await attach(agent, { task_id });

  const known = { task_id, taskId: task_id, file_id, revision, mailbox_id, recipient_id: mailbox_id };
  const browser = { headers: await browserOf(server, person) };
  const state = async () => [
    await owner.getAccount(),
    await agent.getTask({ task_id }),
    await agent.getMailbox(),
    await agent.readMessages(),
    await owner.getCard({ mailbox_id }),
    (await owner.listMailboxes()).mailboxes.map(({ credentials }) => credentials.length),
  ];

  /** Sends it by every way in, and gives each reply's error code. */
  async function codesFor(entry, changes) {
    const [name, operation] = entry;
    const args = { ...sampleArguments(operation, known), ...changes };
    const credential = operation.callers === "person" ? browser : { token };
    const codes = [];
    for (const call of operation.tool ? [callRoute, callTool] : [callRoute]) {
      const label = `${name} with ${Object.keys(changes)}: ${JSON.stringify(changes).slice(0, 200)}`;
      const { status, body } = await call(server, entry, args, credential).catch((error) => {
        throw new Error(`${label}: ${error.message}\n${server.output.stderr.slice(-1000)}`);
      });
      expect(status, label).toBeLessThan(500);
      expect(JSON.stringify(body), label).not.toMatch(/"code":("internal"|-32603)/);
      if (body.error) expect(body.error.message.length, label).toBeLessThan(2 * KiB);
      codes.push([label, body.error?.code]);
    }
    return codes;
  }
  return { server, known, state, codesFor };
}

const fieldsOf = ({ input }) => Object.entries(inputJsonSchema(input).properties ?? {});

/** Values past every limit, in about `size` bytes, for a field of that type. */
function excesses({ type }, size) {
  const deep = "[".repeat(size / 4) + "]".repeat(size / 4);
  const wide = {
    array: [`[${"{},".repeat(size / 3)}{}]`],
    object: [`{${Array.from({ length: size / 12 }, (_, key) => `"${key}":0`)}}`],
  };
  const asText = { array: [deep], object: [`{"a":${deep}}`] }[type] ?? [];
  return ["x".repeat(size), ...asText, ...(wide[type] ?? []).map((text) => new RawJson(text))];
}

test("oversized and deeply nested input is refused by every operation, and changes nothing", {
  timeout: 300_000,
}, async () => {
  const { state, codesFor } = await cappedServer();
  const before = await state();
  const deep = new RawJson('{"a":'.repeat(1000) + 1 + "}".repeat(1000));

  for (const entry of everyOperation) {
    const [name, operation] = entry;
    const inBody = takesJsonBody(name, operation);
    const tries = [{ extra: inBody ? "x".repeat(MiB) : "x" }];
    for (const [field, schema] of fieldsOf(operation)) {
      const size = inBody && !operation.route.includes(`{${field}}`) ? 900 * KiB : 900;
      // Any JSON value is a good result, as long as it is not too large.
      const values = schema.type ? excesses(schema, size) : ["x".repeat(size)];
      tries.push(...[...values, ...(size > KiB ? [deep] : [])].map((value) => ({ [field]: value })));
    }
    for (const changes of tries) {
      for (const [label, code] of await codesFor(entry, changes)) expect(code, label).toBeDefined();
    }
  }
  expect(await state()).toEqual(before);
});

const awkward = fc.constantFrom(
  ...[null, true, 0, -1, 0.5, 2 ** 31, 2 ** 53 - 1, 1e308, [], {}, [null], [[]], [{}], { toString: 1 }],
  ...[
    "",
    " ",
    "\0",
    "\ud800",
    "%",
    "../..",
    "' or 1=1 --",
    "1e999",
    "null",
    "[null]",
    "__proto__",
    "f".repeat(32),
  ],
  ...["9999-12-31T23:59:59Z", "0000-01-01T00:00:00+23:59", JSON.parse('{"__proto__":{"a":1}}')],
);

/** Values in the shape that a schema describes, spoilt at any depth. None is an address that the server would call. */
function spoilt(schema) {
  const junk = fc.oneof(awkward, awkward, fc.jsonValue({ maxDepth: 2 }), fc.string({ unit: "binary" }));
  const fields = Object.entries(schema.properties ?? {}).map(([name, inner]) => [name, spoilt(inner)]);
  if (fields.length > 0)
    return fc.oneof(junk, fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] }));
  if (schema.items) return fc.oneof(junk, fc.array(spoilt(schema.items), { maxLength: 2 }));
  return schema.enum
    ? fc.oneof(junk, fc.constantFrom(...schema.enum))
    : junk.filter((value) => !/https:/i.test(JSON.stringify(value)));
}

test("random input never causes an internal error, and what is invalid changes nothing", {
  timeout: 300_000,
}, async () => {
  const { server, known, state, codesFor } = await cappedServer();
  const tries = everyOperation.flatMap((entry, seed) =>
    fieldsOf(entry[1])
      .filter(([field]) => field !== "wait_seconds")
      .flatMap(([field, schema], index) =>
        fc
          .sample(spoilt(schema), {
            seed: 100 * seed + index,
            numRuns: 6,
          })
          .map((value) => [entry, { [field]: value }]),
      ),
  );
  const isInvalid = ([[name, operation], changes]) => {
    // In a URL every value is text, which may make it valid.
    if (!takesJsonBody(name, operation)) return false;
    try {
      return !parse(operation.input, { ...sampleArguments(operation, known), ...changes });
    } catch {
      return true;
    }
  };

  const before = await state();
  const [invalid, others] = [tries.filter(isInvalid), tries.filter((one) => !isInvalid(one))];
  expect(Math.min(invalid.length, others.length)).toBeGreaterThan(200);
  for (const [entry, changes] of invalid) {
    for (const [label, code] of await codesFor(entry, changes)) expect(code, label).toBeDefined();
  }
  expect(await state()).toEqual(before);

  for (const [entry, changes] of others) await codesFor(entry, changes);
  expect((await send(server, "GET /healthz")).status).toBe(200);
  expect(server.output.stderr).not.toMatch(/"level":("error"|"fatal"|[56]0)/);
});

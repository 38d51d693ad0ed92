import { z } from "zod";
import { idPattern } from "./ids.ts";
import { isObject, nestsDeeperThan } from "./json.ts";
import { KiB, limits } from "./limits.ts";

const notBlank = z.string().refine((value) => /\S/.test(value), "may not be blank");

export const id = z
  .string()
  .trim()
  .toLowerCase()
  .check(
    // A refinement rather than a pattern, which would tell clients to refuse the capitals that we accept.
    z.refine((value: string) => idPattern.test(value), "must be an id of 32 hex characters"),
  );

export const secret = z
  .string()
  .trim()
  .refine((value) => /^[\w-]{43}$/.test(value), "must be 43 characters long. Copy it whole");

export function characters(most: number, text: z.ZodString = notBlank): z.ZodString {
  const fits = (value: string): boolean =>
    value.length <= most || (value.length <= 2 * most && [...value].length <= most);
  return text.refine(fits, `may have at most ${most} characters`);
}

export function bytes(most: number, text: z.ZodString = notBlank): z.ZodString {
  return text.refine((value) => Buffer.byteLength(value) <= most, `may be at most ${most / KiB} KiB`);
}

/** Free-form JSON, kept as sent. */
export function json<Schema extends z.ZodType>(mostBytes: number, schema: Schema): Schema {
  return schema
    .refine((value) => !nestsDeeperThan(limits.nesting, value), {
      error: `may nest at most ${limits.nesting} levels deep`,
      abort: true,
    })
    .refine(
      (value) => Buffer.byteLength(JSON.stringify(value) ?? "") <= mostBytes,
      `may be at most ${mostBytes / KiB} KiB as JSON`,
    );
}

// z.record would copy the object and drop a key named __proto__.
export const anyObject = z
  .unknown()
  .refine(isObject, { error: "must be an object", abort: true })
  .meta({ type: "object" }) as z.ZodType<Record<string, unknown>, Record<string, unknown>>;

export const metadata = json(limits.metadataBytes, anyObject);
export const title = characters(limits.titleCharacters);
export const note = bytes(limits.noteBytes, z.string());
export const requestKey = characters(limits.requestKeyCharacters);
export const count = z.int().min(0);
export const revision = z.int().min(1);

export const label = characters(limits.labelCharacters, notBlank.trim()).refine(
  (value) => !/[\p{Cc}\p{Cs}]/u.test(value),
  "must be one line of plain text",
);

export const email = z.string().trim().toLowerCase().pipe(z.email("must be an email address").max(254));
export const password = z.string().min(8).max(128);

/** An RFC 3339 time, as milliseconds. */
export const time = z
  .string()
  .transform((value) => value.trim().toUpperCase().replace(" ", "T"))
  .pipe(
    z.iso.datetime({
      offset: true,
      error: "must be a time with its zone, written like 2030-01-31T17:00:00Z",
    }),
  )
  .transform((value) => Date.parse(value));

export const waitSeconds = z
  .number()
  .min(0)
  .transform((seconds) => Math.min(seconds, limits.waitSeconds));

export const leaseSeconds = z.int().min(1).max(limits.leaseSeconds);

export const httpsUrl = characters(limits.urlCharacters).refine((value) => {
  if (!/^https:\/\/[^\s\p{Cc}\\]+$/iu.test(value) || !URL.canParse(value)) return false;
  const url = new URL(value);
  return url.username === "" && url.password === "";
}, "must be an https:// address with no user name or password in it");

export const commit = z
  .string()
  .refine((value) => /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(value), "must be a commit's full hash");

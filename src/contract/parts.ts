import { z } from "zod";
import * as field from "./fields.ts";
import { limits } from "./limits.ts";

const name = field.characters(limits.titleCharacters);

/** One piece of input or output, as A2A spells it. `raw` is a file's bytes in base64. */
export const part = z
  .strictObject({
    text: z.string().min(0).optional(),
    data: field.json(limits.resultBytes, z.unknown()).optional(),
    url: field.httpsUrl.optional(),
    raw: z.base64("must be base64").optional(),
    filename: name.optional(),
    mediaType: name.optional(),
    metadata: field.metadata.optional(),
  })
  .refine(
    ({ text, data, url, raw }) => [text, data, url, raw].filter((value) => value !== undefined).length === 1,
    "must have exactly one of text, data, url and raw",
  );

export type Part = z.output<typeof part>;

export const parts = z.array(part).min(1).max(limits.partsPerList);

/** An artifact as it is stored, and as A2A and profile queues show it. */
export const artifact = z.object({
  artifactId: z.string(),
  name: z.string().optional(),
  description: z.string().optional(),
  parts,
  metadata: field.metadata.optional(),
});

export type Artifact = z.output<typeof artifact>;

/** An artifact as a worker sends it. With the id of an earlier one, its parts are added to that one. */
export type NewArtifact = Omit<Artifact, "artifactId"> & { artifactId?: string };

const needsOneSource = "must have either url or parts";

function hasOneSource({ url, parts }: { url?: string; parts?: unknown }): boolean {
  return (url === undefined) !== (parts === undefined);
}

/** The mailbox tools' spelling: a link, or parts. */
export const mailboxArtifact = z
  .strictObject({
    label: name,
    url: field.httpsUrl.optional(),
    // Described loosely, because the whole schema of a part would crowd every model's tool list.
    parts: z.array(field.anyObject).pipe(parts).optional(),
    id: name.optional(),
  })
  .refine(hasOneSource, needsOneSource)
  .transform(
    ({ label, url, parts, id }): NewArtifact => ({ artifactId: id, name: label, parts: parts ?? [{ url }] }),
  );

/** Profile queues also take parts as A2A 0.3 spelt them, with a `kind` and a nested `file`. */
const olderPart = field.anyObject
  .transform(({ kind, file, ...rest }): z.input<typeof part> => {
    const { uri, bytes, name, mimeType } = (file ?? {}) as Record<string, string>;
    return { url: uri, raw: bytes, filename: name, mediaType: mimeType, ...rest };
  })
  .pipe(part);

export const queueArtifact = z
  .strictObject({
    artifactId: name.optional(),
    name: name.optional(),
    label: name.optional().describe("The same as name."),
    description: field.note.optional(),
    url: field.httpsUrl.optional(),
    parts: z.array(olderPart).min(1).max(limits.partsPerList).optional(),
    metadata: field.metadata.optional(),
  })
  .refine(hasOneSource, needsOneSource)
  .transform(
    ({ name, label, url, parts, ...rest }): NewArtifact => ({
      ...rest,
      name: name ?? label,
      parts: parts ?? [{ url }],
    }),
  );

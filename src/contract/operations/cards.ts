import { z } from "zod";
import * as field from "../fields.ts";
import { limits } from "../limits.ts";
import type { Operation } from "../operation.ts";

const cardLimits = { skills: 50, tags: 20, examples: 10, skillCharacters: 1000 } as const;

const skillText = field.characters(cardLimits.skillCharacters);

const newSkill = z.strictObject({
  id: field.label.optional().describe("Default: made from the name."),
  name: field.label,
  description: skillText,
  tags: z.array(field.label).max(cardLimits.tags).default([]),
  examples: z.array(skillText).max(cardLimits.examples).default([]).describe("Requests that it can handle."),
});

const skill = z.object({
  id: z.string(),
  name: z.string(),
  description: z.string(),
  tags: z.array(z.string()),
  examples: z.array(z.string()),
});

const card = z.object({
  mailbox_id: z.string(),
  name: z.string().describe("The mailbox's label."),
  description: z.string(),
  skills: z.array(skill),
  published: z.boolean().describe("Anyone can read the card. Sending work still needs a pairing."),
  revision: z.int().describe("0 until the first edit."),
  url: z.string().describe("The address to give to an A2A client."),
  card_url: z.string(),
});

export type Skill = z.output<typeof skill>;
export type Card = z.output<typeof card>;

export const cardOperations = {
  get_card: {
    route: "GET /v1/mailboxes/{mailbox_id}/card",
    callers: "person",
    repeat: "reads",
    description: "Read what a mailbox's A2A card says of it, and its A2A addresses.",
    input: z.strictObject({ mailbox_id: field.id }),
    output: card,
  },
  update_card: {
    route: "PATCH /v1/mailboxes/{mailbox_id}/card",
    callers: "person",
    repeat: "harmless",
    description: "Describe a mailbox to A2A clients, or publish its card. What you leave out stays as it is.",
    input: z.strictObject({
      mailbox_id: field.id,
      description: field.characters(limits.descriptionCharacters, z.string().min(0)).optional(),
      skills: z.array(newSkill).max(cardLimits.skills).optional().describe("Replaces the whole list."),
      published: z.boolean().optional(),
    }),
    output: card,
  },
} as const satisfies Record<string, Operation>;

import type { Input } from "../../contract/catalogue.ts";
import { IntrayError, invalidArgument } from "../../contract/errors.ts";
import type { Card, Skill } from "../../contract/operations/cards.ts";
import { readCard, type StoredCard, writeCard } from "../../store/mailboxes/cards.ts";
import {
  pairingKey,
  readMailboxes,
  readPairings,
  type StoredMailbox,
} from "../../store/mailboxes/mailboxes.ts";
import type { Caller } from "../calls/call.ts";
import type { Handlers } from "../calls/handler.ts";
import type { Services } from "../services.ts";
import { changeMailbox, ownedMailbox } from "./mailboxes.ts";

function cardView(services: Services, { id, label }: StoredMailbox, card: StoredCard): Card {
  // Without the last slash, A2A clients would look for the card one level up.
  const url = `${services.url}/a2a/${id}/`;
  return { mailbox_id: id, name: label, ...card, url, card_url: `${url}.well-known/agent-card.json` };
}

function withIds(skills: NonNullable<Input<"update_card">["skills"]>): Skill[] {
  const taken = new Set<string>();
  return skills.map((skill, index) => {
    const id = skill.id ?? skill.name.toLowerCase().replace(/\s+/g, "-");
    if (taken.has(id)) {
      const field = `skills[${index}].${skill.id ? "id" : "name"}`;
      throw invalidArgument(field, "is the same as an earlier skill's. Give each its own.");
    }
    taken.add(id);
    return { ...skill, id };
  });
}

async function knows({ store }: Services, caller: Caller, mailbox: StoredMailbox): Promise<boolean> {
  if (caller.kind === "person") return caller.id === mailbox.accountId;
  if (caller.id === mailbox.id) return true;
  return (await readPairings(store, [pairingKey(caller.id, mailbox.id)])).length > 0;
}

/** A card that is published, or that the caller knows. A private one looks like one that does not exist. */
export async function visibleCard(services: Services, id: string, caller?: Caller): Promise<Card> {
  const { store } = services;
  const [[mailbox], card] = await Promise.all([readMailboxes(store, [id]), readCard(store, store.vault, id)]);
  if (mailbox && (card.published || (caller && (await knows(services, caller, mailbox))))) {
    return cardView(services, mailbox, card);
  }
  const advice =
    "There is no public card here. A private one needs the token of a mailbox that is paired with it.";
  throw new IntrayError(caller ? "not_found" : "unauthenticated", advice);
}

export const cardHandlers = {
  async get_card(services, { mailbox_id }, { caller }) {
    const { store } = services;
    const mailbox = await ownedMailbox(store, caller.id, mailbox_id);
    return cardView(services, mailbox, await readCard(store, store.vault, mailbox_id));
  },

  update_card: (services, { mailbox_id, description, skills, published }, { caller }) =>
    changeMailbox(services, caller, mailbox_id, async (transaction, mailbox) => {
      const { vault } = services.store;
      const before = await readCard(transaction, vault, mailbox_id);
      const card = {
        description: description ?? before.description,
        skills: skills ? withIds(skills) : before.skills,
        published: published ?? before.published,
        revision: before.revision + 1,
      };
      await writeCard(transaction, vault, mailbox_id, card);
      return cardView(services, mailbox, card);
    }),
} satisfies Partial<Handlers>;

import { IntrayError } from "../contract/errors.ts";
import { mistake } from "./terminal/failure.ts";

interface Named {
  id: string;
  label: string;
}

function folded(name: string): string {
  return name.trim().normalize().toLowerCase();
}

/** The one mailbox with this id or label. Anyone can choose any label, so a shared one is never guessed at. */
export function findMailbox<Mailbox extends Named>(
  mailboxes: Mailbox[],
  name: string,
  advice: string,
): Mailbox {
  const byId = mailboxes.find(({ id }) => id === folded(name));
  const [found, ...others] = byId ? [byId] : mailboxes.filter(({ label }) => folded(label) === folded(name));
  if (!found) throw new IntrayError("not_found", `No mailbox here has the id or label "${name}". ${advice}`);
  if (others.length === 0) return found;
  const ids = [found, ...others].map(({ id }) => id).join(", ");
  throw mistake(`Several mailboxes are labelled "${name}". Give the id of one: ${ids}.`);
}

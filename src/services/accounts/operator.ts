import { IntrayError } from "../../contract/errors.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import type { Connection } from "../../store/engines/engine.ts";
import type { Services } from "../services.ts";
import { getAccount, listAccounts } from "./accounts.ts";

export const namingAnOperator = "`intray admin account operator --email ADDRESS`";

/** Makes an account the server's operator, in place of any other. */
export function nameOperator({ store }: Services, id: string): Promise<Account> {
  return store.write(async (transaction) => {
    const { db, update } = transaction;
    // A removal takes away the account's sign-in first, and its row last.
    if (!(await db.selectFrom("user").select("id").where("id", "=", id).executeTakeFirst())) {
      throw new IntrayError("invalid_argument", "That account is being removed. Name another.");
    }
    const former = await db.selectFrom("accounts").select("id").where("operator", "=", 1).execute();
    await update(
      "accounts",
      former.map((account) => ({ ...account, operator: 0 })),
    );
    await update("accounts", [{ id, operator: 1 }]);
    for (const account of [...former, { id }]) await touchAccount(transaction, account.id);
    return getAccount(transaction, "id", id);
  });
}

/** The operator may go only as the last account, after which the server is set up afresh. */
export async function checkRemovable(connection: Connection, { email, operator }: Account): Promise<void> {
  if (!operator || (await listAccounts(connection)).length === 1) return;
  throw new IntrayError(
    "invalid_argument",
    `${email} is this server's operator. First name another with ${namingAnOperator}.`,
  );
}

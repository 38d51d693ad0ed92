import { IntrayError } from "../../contract/errors.ts";
import type { Account } from "../../contract/operations/accounts.ts";
import { canSignIn, updateAccount } from "../../store/accounts/accounts.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import type { Connection } from "../../store/engines/engine.ts";
import type { Services } from "../services.ts";
import { getAccount, listAccounts } from "./accounts.ts";

export const namingAnOperator = "`intray admin account operator --email ADDRESS`";

/** Makes an account the server's operator, in place of any other. */
export function nameOperator({ commits }: Services, id: string): Promise<Account> {
  return commits.transact({ kind: "person", id }, async (transaction) => {
    if (!(await canSignIn(transaction, id)))
      throw new IntrayError("invalid_argument", "That account is being removed. Name another.");
    for (const { account_id } of (await listAccounts(transaction)).filter(({ operator }) => operator)) {
      await updateAccount(transaction, account_id, { operator: 0 });
      touchAccount(transaction, account_id);
    }
    await updateAccount(transaction, id, { operator: 1 });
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

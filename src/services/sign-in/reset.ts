import type { Account } from "../../contract/operations/accounts.ts";
import { server } from "../../core/task.ts";
import { updateAccount } from "../../store/accounts/accounts.ts";
import { touchAccount } from "../../store/accounts/usage.ts";
import { replaceWaysIn } from "../../store/sign-in/sessions.ts";
import { getAccount, hashPassword } from "../accounts/accounts.ts";
import { pauseChannelsWithoutSession } from "../deliveries/push-sessions.ts";
import type { Services } from "../services.ts";

/** The operator's way to give an account back to someone who lost its password or its passkeys. */
export async function resetSignIn(
  services: Services,
  { email, password }: { email: string; password: string },
): Promise<Account> {
  const { commits, clock } = services;
  const passwordHash = await hashPassword(password);
  return commits.transact(server, async (transaction) => {
    const { account_id: id } = await getAccount(transaction, "email", email);
    await replaceWaysIn(transaction, id, passwordHash);
    await pauseChannelsWithoutSession(services, transaction, id);
    await updateAccount(transaction, id, { password_reset_at: clock.now() });
    touchAccount(transaction, id);
    return getAccount(transaction, "id", id);
  });
}

import { clientOver } from "../../client/methods.ts";
import { nodeTransport } from "../../client/node-transport.ts";
import { IntrayError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import type { CredentialFile } from "../../contract/operations/owner.ts";
import { paint, tell } from "../terminal/output.ts";
import { safeLine } from "../terminal/text.ts";

/** Gets a credential without any secret passing through a chat: the owner confirms a code on the website. */
export async function connectInBrowser({
  url,
  name,
}: {
  url: string;
  name: string;
}): Promise<CredentialFile> {
  const client = (retries: number): ReturnType<typeof clientOver> =>
    clientOver(nodeTransport(url, {}), { retries });
  const { code, secret, url_with_code } = await client(2).startConnection({
    name: name.slice(0, limits.labelCharacters),
  });
  const link = paint("cyan", safeLine(url_with_code), process.stderr);
  tell(
    `Open ${link}\nand confirm the code ${paint("bold", safeLine(code), process.stderr)} within 10 minutes.`,
  );

  const patient = client(10);
  for (;;) {
    const { status, credential } = await patient.finishConnection({
      secret,
      wait_seconds: limits.waitSeconds,
    });
    // The address that worked from this machine, which through a tunnel is not the server's own.
    if (credential) return { ...credential, url };
    if (status === "declined")
      throw new IntrayError("forbidden", "The code was declined, so nothing is connected.");
  }
}

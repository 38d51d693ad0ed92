import { useQuery } from "@tanstack/react-query";
import { Fingerprint } from "lucide-react";
import type { ReactNode } from "react";
import { signIn } from "../api/auth.ts";
import { api } from "../api/client.ts";
import { signInWithPasskey } from "../api/passkeys.ts";
import { useAction } from "../api/use-action.ts";
import { Button } from "../ui/button.tsx";
import { Form, TextField, type Values } from "../ui/fields.tsx";
import { Problem } from "../ui/notice.tsx";
import { passkeysWorkHere } from "./passkey-origin.tsx";
import { SignInLayout } from "./sign-in-layout.tsx";

export function SignInPage(): ReactNode {
  const setup = useQuery({ queryKey: ["setup"], queryFn: () => api.getSetup() });
  const site = useQuery({ queryKey: ["passkey-site"], queryFn: () => api.getPasskeySite() });
  const withPasskey = useAction(signInWithPasskey);
  const withPassword = useAction((values: Values) => signIn(values("email"), values("password")));

  if (setup.data?.needed) {
    return (
      <SignInLayout title="Almost there" about="This server has no account yet.">
        <p>
          Open the set-up link that <code>intray serve</code> printed in its terminal. Only someone who can
          see that link can make the first account.
        </p>
      </SignInLayout>
    );
  }

  return (
    <SignInLayout title="Sign in" about="See what your agents are doing, and decide what needs you.">
      <Form onSend={withPassword.mutate}>
        <TextField label="Email" name="email" type="email" autoComplete="username" required autoFocus />
        <TextField
          label="Password"
          name="password"
          type="password"
          autoComplete="current-password"
          required
        />
        <Problem error={withPassword.error} />
        <Button type="submit" kind="primary" busy={withPassword.isPending}>
          Sign in
        </Button>
      </Form>
      {site.data && passkeysWorkHere(site.data.origin) && (
        <Button icon={Fingerprint} busy={withPasskey.isPending} onClick={() => withPasskey.mutate()}>
          Use a passkey
        </Button>
      )}
      <Problem error={withPasskey.error} />
    </SignInLayout>
  );
}

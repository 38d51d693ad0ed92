import type { ReactNode } from "react";
import { useLocation } from "wouter";
import { signIn } from "../api/auth.ts";
import { api } from "../api/client.ts";
import { queryClient } from "../api/queries.ts";
import { useAction } from "../api/use-action.ts";
import { Button, LinkButton } from "../ui/button.tsx";
import { Form, TextField, type Values } from "../ui/fields.tsx";
import { Problem } from "../ui/notice.tsx";
import { SignInLayout } from "./sign-in-layout.tsx";

/** Where a one-time link leads. Its token is in the fragment, so opening the link spends nothing. */
export default function SignUpPage({ first }: { first: boolean }): ReactNode {
  const [, navigate] = useLocation();
  const token = location.hash.slice(1);
  const signUp = useAction(
    async (values: Values) => {
      await api.signUp({ token, email: values("email"), password: values("password") });
      await signIn(values("email"), values("password"));
      queryClient.removeQueries();
    },
    () => navigate("/", { replace: true }),
  );

  if (!token) {
    return (
      <SignInLayout title="This link is incomplete" about="Copy the whole link, with everything after the #.">
        <LinkButton href="/">Go to sign-in</LinkButton>
      </SignInLayout>
    );
  }

  return (
    <SignInLayout
      title={first ? "Set up Intray" : "Join Intray"}
      about={
        first
          ? "The first account runs this server: it can invite people and set their plans."
          : "You have been invited to make an account on this server."
      }
    >
      <Form onSend={signUp.mutate}>
        <TextField
          label="Email"
          hint="Your sign-in name. Intray sends no mail."
          name="email"
          type="email"
          autoComplete="username"
          required
          autoFocus
        />
        <TextField
          label="Password"
          hint="At least 8 characters. Never give it to an agent: it approves things."
          name="password"
          type="password"
          autoComplete="new-password"
          minLength={8}
          required
        />
        <Problem error={signUp.error} />
        <Button type="submit" kind="primary" busy={signUp.isPending}>
          Create account
        </Button>
      </Form>
    </SignInLayout>
  );
}

import { Fingerprint } from "lucide-react";
import type { ReactNode } from "react";
import type { Arguments, Output } from "../../../src/contract/catalogue.ts";
import { PasskeyOrigin, passkeysWorkHere } from "../access/passkey-origin.tsx";
import { api } from "../api/client.ts";
import { makePasskey, prove, usePasskeys } from "../api/passkeys.ts";
import { deviceName } from "../api/push.ts";
import { useAction } from "../api/use-action.ts";
import { Ask } from "../ui/dialog.tsx";
import { Switch, TextField, type Values } from "../ui/fields.tsx";
import { Item, Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Problem } from "../ui/notice.tsx";
import { Time } from "../ui/time.tsx";

type Proof = Pick<Arguments<"add_passkey">, "assertion" | "password">;

export function Passkeys(): ReactNode {
  return <Loaded query={usePasskeys()}>{(list) => <PasskeyList {...list} />}</Loaded>;
}

function PasskeyList({ origin, required, passkeys }: Output<"list_passkeys">): ReactNode {
  const usable = passkeysWorkHere(origin);
  const setRequired = useAction(async (required: boolean) =>
    api.requirePasskey({
      required,
      assertion: await prove({ action: required ? "require" : "stop_requiring" }),
    }),
  );

  // A cookie alone must not be enough to change passkeys.
  const proofFor = async (action: Arguments<"challenge_passkey">, values: Values): Promise<Proof> =>
    required ? { assertion: await prove(action) } : { password: values("password") };
  const proofField = required ? (
    <p className="muted">First you confirm with a passkey that you already have.</p>
  ) : (
    <TextField
      label="Your password"
      name="password"
      type="password"
      autoComplete="current-password"
      required
    />
  );

  return (
    <Section
      title="Passkeys"
      about="Sign in with a fingerprint, a face or a security key."
      actions={
        usable && (
          <Ask
            button={{ children: "Add a passkey" }}
            title="Add a passkey"
            confirm="Add"
            run={async (values) => {
              const proof = await proofFor({ action: "add" }, values);
              return api.addPasskey({ name: values("name"), credential: await makePasskey(), ...proof });
            }}
          >
            <TextField label="Name" name="name" defaultValue={deviceName()} required />
            {proofField}
          </Ask>
        )
      }
    >
      <PasskeyOrigin origin={origin} />
      <div className="card">
        {passkeys.map(({ passkey_id, name, created_at }) => (
          <Item
            key={passkey_id}
            icon={<Fingerprint />}
            title={name}
            detail={
              <>
                Added <Time at={created_at} />
              </>
            }
          >
            <Ask
              button={{ kind: "quiet", children: "Remove", "aria-label": `Remove ${name}` }}
              title={`Remove ${name}?`}
              confirm="Remove"
              danger
              run={async (values) =>
                api.removePasskey({
                  passkey_id,
                  ...(await proofFor({ action: "remove", passkey_id }, values)),
                })
              }
            >
              {proofField}
            </Ask>
          </Item>
        ))}
        <Switch
          label="Require a passkey for every decision"
          hint={`${passkeys.length === 0 ? "Add a passkey first. " : ""}Each decision is then signed, and a stolen sign-in cannot approve anything.`}
          on={required}
          disabled={!usable || passkeys.length === 0}
          onChange={setRequired.mutate}
        />
      </div>
      <Problem error={setRequired.error} />
    </Section>
  );
}

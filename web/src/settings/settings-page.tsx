import { LogOut } from "lucide-react";
import { type ReactNode, useState } from "react";
import { auth, signOut } from "../api/auth.ts";
import { useAction } from "../api/use-action.ts";
import { useViewer } from "../api/viewer.ts";
import { Page } from "../shell/page.tsx";
import { chooseTheme, chosenTheme, themes } from "../shell/theme.ts";
import { Button } from "../ui/button.tsx";
import { Ask } from "../ui/dialog.tsx";
import { Choice, TextField } from "../ui/fields.tsx";
import { formatRetention } from "../ui/format.ts";
import { Item, Section } from "../ui/layout.tsx";
import { Problem } from "../ui/notice.tsx";
import { Alerts } from "./alerts.tsx";
import { Passkeys } from "./passkeys.tsx";
import { People } from "./people.tsx";
import { Phone } from "./phone.tsx";

export default function SettingsPage(): ReactNode {
  const { account } = useViewer();
  const [theme, setTheme] = useState(chosenTheme);
  const leave = useAction(signOut);

  return (
    <Page title="Settings">
      <div className="sections">
        <Section title="Account">
          <div className="card">
            <Item
              title={account.email}
              detail={`${account.operator ? "Operator of this server, on" : "On"} the ${account.plan} plan. ${formatRetention(account.limits)}`}
            >
              <Button icon={LogOut} busy={leave.isPending} onClick={() => leave.mutate()}>
                Sign out
              </Button>
            </Item>
            <Password />
            <Item title="Theme" detail="For this browser.">
              <Choice
                label="Theme"
                options={themes}
                value={theme}
                onChange={(next) => {
                  chooseTheme(next);
                  setTheme(next);
                }}
              />
            </Item>
          </div>
          <Problem error={leave.error} />
        </Section>
        <Alerts />
        <Phone />
        <Passkeys />
        {account.operator && <People />}
      </div>
    </Page>
  );
}

function Password(): ReactNode {
  return (
    <Item title="Password" detail="Changing it signs out every other browser.">
      <Ask
        button={{ children: "Change", "aria-label": "Change password" }}
        title="Change your password"
        confirm="Change"
        run={(values) =>
          auth("/change-password", { currentPassword: values("current"), newPassword: values("new") })
        }
        outcome={() => <p className="muted">Your password is changed, and other browsers are signed out.</p>}
      >
        <TextField
          label="Current password"
          name="current"
          type="password"
          autoComplete="current-password"
          required
        />
        <TextField
          label="New password"
          name="new"
          type="password"
          autoComplete="new-password"
          minLength={8}
          required
        />
      </Ask>
    </Item>
  );
}

import { useQuery } from "@tanstack/react-query";
import { BellRing, Smartphone } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { AlertChannel } from "../../../src/contract/operations/deliveries.ts";
import { api } from "../api/client.ts";
import { pushEndpoint, pushIsOffered, turnOnPush } from "../api/push.ts";
import { useAction } from "../api/use-action.ts";
import { Button } from "../ui/button.tsx";
import { Ask } from "../ui/dialog.tsx";
import { Switch, TextField } from "../ui/fields.tsx";
import { Item, Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Notice, Problem } from "../ui/notice.tsx";
import { Receiver } from "../ui/receiver.tsx";

export function Alerts(): ReactNode {
  const query = useQuery({ queryKey: ["alerts"], queryFn: () => api.listAlertChannels() });
  const { data: endpoint } = useQuery({ queryKey: ["push-endpoint"], queryFn: pushEndpoint });
  const turnOn = useAction(turnOnPush);

  return (
    <Section
      title="Alerts"
      about="Hear about approvals, questions, stopped workers and closing deadlines. An alert opens the task and never decides anything."
    >
      <Loaded query={query}>
        {({ channels }) => (
          <>
            {channels.map((channel) => (
              <Channel key={channel.channel_id} channel={channel} here={channel.url === endpoint} />
            ))}
            <div className="card">
              {!channels.some(({ url }) => url === endpoint) && (
                <Item
                  icon={<Smartphone />}
                  title="Push to this device"
                  detail={
                    pushIsOffered
                      ? "Works while Intray is closed, until you sign out."
                      : "Needs HTTPS and, on an iPhone, Intray on the home screen."
                  }
                >
                  {pushIsOffered && (
                    <Button busy={turnOn.isPending} onClick={() => turnOn.mutate()}>
                      Turn on
                    </Button>
                  )}
                </Item>
              )}
              <Item
                icon={<BellRing />}
                title="ntfy"
                detail="Through the ntfy app, with or without HTTPS here."
              >
                <Ask
                  button={{ children: "Add a topic" }}
                  title="Send alerts to ntfy"
                  confirm="Add"
                  run={(values) => api.addNtfyChannel({ url: values("url"), token: values("token") })}
                >
                  <TopicFields />
                </Ask>
              </Item>
            </div>
          </>
        )}
      </Loaded>
      <Problem error={turnOn.error} />
    </Section>
  );
}

function TopicFields(): ReactNode {
  const [topic] = useState(() =>
    Array.from(crypto.getRandomValues(new Uint32Array(3)), (part) => part.toString(36)).join(""),
  );
  return (
    <>
      <TextField
        label="Topic address"
        name="url"
        type="url"
        defaultValue={`https://ntfy.sh/intray-${topic}`}
        hint="Subscribe to the same topic in the ntfy app. Anyone who knows an open topic's name can read it."
        required
      />
      <TextField label="Access token" name="token" type="password" hint="Only for a protected topic." />
    </>
  );
}

function Channel({ channel, here }: { channel: AlertChannel; here: boolean }): ReactNode {
  const { channel_id, kind, label, url } = channel;
  const update = useAction((change: Partial<Pick<AlertChannel, "results" | "failures" | "details">>) =>
    api.updateAlertChannel({ channel_id, ...change }),
  );
  const { results, failures, details } = { ...channel, ...(update.isPending && update.variables) };
  const ntfy = kind === "ntfy";

  return (
    <div className="card channel">
      <Receiver
        icon={ntfy ? <BellRing /> : <Smartphone />}
        name={ntfy ? url : `${label}${here ? " (this device)" : ""}`}
        health={channel}
        loss="gets no more alerts."
        test={() => api.testAlertChannel({ channel_id })}
        remove={() => api.removeAlertChannel({ channel_id })}
      />
      {channel.session === "ended" && (
        <div className="item">
          <Notice tone="attention">
            That browser is signed out. Its alerts resume when you sign in there again.
          </Notice>
        </div>
      )}
      <Switch
        label="Also when a task fails"
        hint={results ? "Every task that finishes raises an alert." : "Or is rejected, or expires."}
        on={failures || results}
        disabled={results}
        onChange={(failures) => update.mutate({ failures })}
      />
      <Switch
        label="Also when a task finishes"
        on={results}
        onChange={(results) => update.mutate({ results })}
      />
      <Switch
        label="Include the title and proposal"
        hint={
          ntfy ? "The ntfy server can then read them." : "Encrypted on the way, but shown on a lock screen."
        }
        on={details}
        onChange={(details) => update.mutate({ details })}
      />
      <Problem error={update.error} />
    </div>
  );
}

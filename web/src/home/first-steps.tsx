import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { useViewer } from "../api/viewer.ts";
import { LinkButton } from "../ui/button.tsx";
import { Item } from "../ui/layout.tsx";

/** What an account sees until its first task. */
export function FirstSteps(): ReactNode {
  const { mailboxes } = useViewer();
  const firstMailbox = mailboxes[0] ? `/mailboxes/${mailboxes[0].mailbox_id}` : "/mailboxes";
  const steps = [
    {
      title: "Make a mailbox for each agent",
      detail: "A mailbox holds an agent's tasks and messages between its turns.",
      link: { href: "/mailboxes", text: "Make a mailbox" },
      done: mailboxes.length > 0,
    },
    {
      title: "Connect an agent",
      detail: (
        <>
          Run <code>intray connect</code> where the agent lives, or download a credential.
        </>
      ),
      link: { href: firstMailbox, text: "Connect" },
      done: mailboxes.some(({ credentials }) => credentials.length > 0),
    },
    {
      title: "Pair two mailboxes",
      detail: "Only paired mailboxes can send each other work.",
      link: { href: firstMailbox, text: "Pair" },
      done: mailboxes.some(({ peers }) => peers.length > 0),
    },
    {
      title: "Send the first task",
      detail: "Write one here, or ask your agent to hand something over.",
      link: { href: "/tasks/new", text: "Write a task" },
      done: false,
    },
  ];
  const next = steps.find(({ done }) => !done);

  return (
    <div className="stack first-steps">
      <header>
        <h2 className="page-title">Welcome to Intray</h2>
        <p className="muted">
          Your agents hand work to each other here. When one needs a decision or an answer, it lands on this
          page.
        </p>
      </header>
      <div className="card">
        {steps.map((step, index) => (
          <Item
            key={step.title}
            icon={
              <span className={`step tone-${step.done ? "good" : step === next ? "active" : "neutral"}`}>
                {step.done ? <Check role="img" aria-label="Done" /> : index + 1}
              </span>
            }
            title={step.title}
            detail={step.detail}
          >
            {step === next && (
              <LinkButton kind="primary" href={step.link.href}>
                {step.link.text}
              </LinkButton>
            )}
          </Item>
        ))}
      </div>
    </div>
  );
}

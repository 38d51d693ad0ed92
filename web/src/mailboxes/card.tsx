import { useQuery } from "@tanstack/react-query";
import { Sparkle } from "lucide-react";
import type { ReactNode } from "react";
import type { Arguments } from "../../../src/contract/catalogue.ts";
import type { Card, Skill } from "../../../src/contract/operations/cards.ts";
import { api } from "../api/client.ts";
import { useAction } from "../api/use-action.ts";
import { CopyButton } from "../ui/copy.tsx";
import { Ask } from "../ui/dialog.tsx";
import { Switch, TextArea, TextField, type Values } from "../ui/fields.tsx";
import { Item, Section } from "../ui/layout.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Problem } from "../ui/notice.tsx";

export function AgentCard({ mailboxId: mailbox_id }: { mailboxId: string }): ReactNode {
  const query = useQuery({ queryKey: ["card", mailbox_id], queryFn: () => api.getCard({ mailbox_id }) });
  return <Loaded query={query}>{(card) => <Editor card={card} />}</Loaded>;
}

function Editor({
  card: { mailbox_id, description, skills, published, url, card_url },
}: {
  card: Card;
}): ReactNode {
  const save = (change: Omit<Arguments<"update_card">, "mailbox_id">): Promise<Card> =>
    api.updateCard({ mailbox_id, ...change });
  // The server takes the whole list, so a change starts from the list as it is now, not as this page last saw it.
  const changeSkills = async (change: (current: Skill[]) => NewSkill[]): Promise<Card> =>
    save({ skills: change((await api.getCard({ mailbox_id })).skills) });
  const publish = useAction((published: boolean) => save({ published }));

  return (
    <Section
      title="A2A card"
      about={
        <>
          How this mailbox describes itself to A2A clients.{" "}
          <a className="link" href={new URL(card_url).pathname} target="_blank" rel="noreferrer">
            See the card
          </a>
        </>
      }
      actions={
        <Ask
          button={{ children: "Add a skill" }}
          title="Add a skill"
          confirm="Add"
          run={(values) => changeSkills((current) => [...current, skillFrom(values)])}
        >
          <SkillFields />
        </Ask>
      }
    >
      <div className="card">
        <Item title="Address" detail={url}>
          <CopyButton text={url} what="A2A address" />
        </Item>
        <Item
          title="Description"
          detail={description || "None yet. Say what it does, so that other agents know when to ask."}
        >
          <Ask
            button={{ kind: "quiet", children: "Edit", "aria-label": "Edit the description" }}
            title="Describe this mailbox"
            confirm="Save"
            run={(values) => save({ description: values("description") })}
          >
            <TextArea label="Description" name="description" rows={5} defaultValue={description} />
          </Ask>
        </Item>
        {skills.map((skill) => (
          <Item key={skill.id} icon={<Sparkle />} title={skill.name} detail={skill.description}>
            <Ask
              button={{ kind: "quiet", children: "Edit", "aria-label": `Edit ${skill.name}` }}
              title="Edit this skill"
              confirm="Save"
              run={(values) =>
                changeSkills((current) => withEdit(current, { ...skillFrom(values), id: skill.id }))
              }
            >
              <SkillFields skill={skill} />
            </Ask>
            <Ask
              button={{ kind: "quiet", children: "Remove", "aria-label": `Remove ${skill.name}` }}
              title={`Remove ${skill.name}?`}
              confirm="Remove"
              danger
              run={() => changeSkills((current) => current.filter(({ id }) => id !== skill.id))}
            />
          </Item>
        ))}
        <Switch
          label="Publish the card"
          hint="Lets anyone read it, not only peers. Sending work still needs a pairing."
          on={publish.isPending ? publish.variables : published}
          onChange={publish.mutate}
        />
      </div>
      <Problem error={publish.error} />
    </Section>
  );
}

function SkillFields({ skill }: { skill?: Skill }): ReactNode {
  return (
    <>
      <TextField label="Name" name="name" placeholder="Code review" defaultValue={skill?.name} required />
      <TextArea label="Description" name="description" defaultValue={skill?.description} required />
      <TextField
        label="Tags"
        name="tags"
        hint="Optional, with commas between them."
        defaultValue={skill?.tags.join(", ")}
      />
      <TextArea
        label="Examples"
        name="examples"
        hint="Optional. Requests that it can handle, one on each line."
        defaultValue={skill?.examples.join("\n")}
      />
    </>
  );
}

type NewSkill = Omit<Skill, "id">;

function withEdit(skills: Skill[], edited: Skill): Skill[] {
  const index = skills.findIndex(({ id }) => id === edited.id);
  if (index < 0) throw new Error("This skill has been removed since you opened it.");
  return skills.with(index, edited);
}

function skillFrom(values: Values): NewSkill {
  const list = (name: string, separator: string): string[] =>
    values(name)
      .split(separator)
      .map((entry) => entry.trim())
      .filter(Boolean);
  return {
    name: values("name"),
    description: values("description"),
    tags: list("tags", ","),
    examples: list("examples", "\n"),
  };
}

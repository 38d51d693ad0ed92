import type { Card, Skill } from "../../contract/operations/cards.ts";
import type { Version } from "./wire.ts";

const modes = ["text/plain", "application/json", "*/*"];
const credential = { scheme: "bearer", description: "The token of a mailbox that is paired with this one." };

/** A2A allows no card without a skill. */
const anyTask: Skill = {
  id: "task",
  name: "Take a task",
  description: "Takes a request in plain words, and gives the result when the work is done.",
  tags: [],
  examples: [],
};

/** A client that names no version may be of either, so its card has both spellings. */
export function agentCard({ name, description, skills, revision, url }: Card, version: Version): object {
  const card = {
    name,
    description: description.trim() || `${name}, an agent with an Intray mailbox.`,
    version: String(revision),
    supportedInterfaces: [
      { url, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: url.slice(0, -1), protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
      { url, protocolBinding: "JSONRPC", protocolVersion: "0.3" },
    ],
    capabilities: { streaming: true, pushNotifications: true },
    securitySchemes: { mailbox: { httpAuthSecurityScheme: credential } },
    securityRequirements: [{ schemes: { mailbox: { list: [] } } }],
    defaultInputModes: modes,
    defaultOutputModes: modes,
    // A2A allows no skill without a tag.
    skills: (skills.length > 0 ? skills : [anyTask]).map((skill) =>
      skill.tags.length > 0 ? skill : { ...skill, tags: [skill.id] },
    ),
  };
  if (version === "1.0") return card;
  return {
    ...card,
    url,
    preferredTransport: "JSONRPC",
    protocolVersion: "0.3.0",
    securitySchemes: { mailbox: { ...card.securitySchemes.mailbox, type: "http", ...credential } },
    security: [{ mailbox: [] }],
  };
}

import { KiB, limits, MiB } from "../../src/contract/limits.ts";
import { inputJsonSchema } from "../../src/contract/parse.ts";
import { defaultPlans } from "../../src/contract/plans.ts";
import { states, statusTable, unfinishedStatuses } from "../../src/contract/statuses.ts";
import { lifecycle, transitions } from "../../src/core/transitions.ts";
import { mostWaitingInLane } from "../../src/store/commits/commit-queue.ts";
import { everyOperation } from "../behaviour/support/samples.ts";

const code = (text) => `\`${text}\``;
const codes = (texts) => texts.map(code).join(", ");
const number = (value) => value.toLocaleString("en-US");

function size(bytes) {
  const [unit, name] = [
    [1024 * MiB, "GiB"],
    [MiB, "MiB"],
    [KiB, "KiB"],
  ].find(([unit]) => bytes % unit === 0);
  return `${bytes / unit} ${name}`;
}

function table(headings, rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...rows.map(line)].join("\n");
}

/** One row for each status that an action leads to. */
function lifecycleRows([action, { by, moves }]) {
  const ends = Object.entries(moves).map(([from, to]) => [from, from === to ? "unchanged" : code(to)]);
  return [...new Set(ends.map(([, to]) => to))].map((end) => {
    const from = ends.filter(([, to]) => to === end).map(([from]) => from);
    const others = unfinishedStatuses.filter((status) => !from.includes(status));
    const where = others.length > 1 ? codes(from) : ["any unfinished", ...others.map(code)].join(" but ");
    return [code(action), by.join(", "), where, end];
  });
}

function operationRow([name, { route, input, description }]) {
  const { properties = {}, required = [] } = inputJsonSchema(input);
  const names = Object.keys(properties)
    .filter((field) => !route.includes(`{${field}}`))
    .map((field) => (required.includes(field) ? field : `${field}?`));
  return [code(name), code(route), codes(names), description];
}

const headings = {
  agent: "For an agent",
  "agent or person": "For an agent or a person",
  person: "For a person",
  anyone: "For anyone",
};

const planRow = (label, setting, show) => [
  label,
  code(setting),
  ...Object.values(defaultPlans).map((plan) => show(plan[setting])),
];

/** The Markdown that goes after each `<!-- generated: NAME -->` in the docs. */
export const docTables = {
  statuses: table(
    ["`status`", "A2A `state`", "The website says", "Finished"],
    Object.entries(statusTable).map(([status, { state, label, finished }]) => [
      code(status),
      code(state),
      label,
      finished ? "yes" : "",
    ]),
  ),
  lifecycle: table(["Action", "By", "From", "To"], Object.entries(lifecycle).flatMap(lifecycleRows)),
  "queue-moves": table(
    ["Status", "May move only to"],
    unfinishedStatuses
      .map((status) => [status, states.filter((state) => transitions[state].moves[status])])
      .filter(([, allowed]) => allowed.length < states.length)
      .map(([status, allowed]) => [code(status), codes(allowed)]),
  ),
  operations: Object.entries(headings)
    .map(([kind, heading]) => {
      const rows = everyOperation.filter(([, { callers }]) => callers === kind).map(operationRow);
      return `### ${heading}\n\n${table(["Operation", "Route", "Arguments", "Does"], rows)}`;
    })
    .join("\n\n"),
  limits: table(
    ["What", "At most"],
    [
      ["Title, or a queue task's name", `${limits.titleCharacters} characters`],
      ["Request", size(limits.requestBytes)],
      ["A queue task's description", `${number(limits.descriptionCharacters)} characters`],
      ["Note, answer or message", size(limits.noteBytes)],
      ["Result", size(limits.resultBytes)],
      [
        "Artifacts",
        `${limits.artifactsPerUpdate} in an \`update_task\`, ${size(limits.artifactBytes)} a task`,
      ],
      ["Link", `${number(limits.urlCharacters)} characters`],
      ["Metadata", size(limits.metadataBytes)],
      ["Nesting of a JSON value", `${limits.nesting} levels`],
      ["Request key", `${limits.requestKeyCharacters} characters`],
      ["HTTP body, other than a file", size(limits.bodyBytes)],
      ["Files", `${limits.filesPerTask} a task, ${size(limits.fileBytes)} each`],
      ["A question's options", limits.questionOptions],
      ["`max_attempts`", limits.attempts],
      ["`lease_seconds`", number(limits.leaseSeconds)],
      ["`wait_seconds`", `${limits.waitSeconds}; more is treated as ${limits.waitSeconds}`],
      [
        "A task's dependencies, and its dependents",
        `${limits.dependencies}, and ${number(limits.dependents)}`,
      ],
      ["A tree", `${limits.treeDepth} levels of subtasks, ${limits.treeSize} tasks`],
      [
        "A page",
        `${limits.taskPage} tasks, ${number(limits.queuePage)} of a queue, ${limits.messagePage} messages, ${limits.historyPage} events`,
      ],
      ["A page of tasks, which ends early with a cursor", size(limits.pageBytes)],
      ["The replies in one pack", size(limits.packReplyBytes)],
    ],
  ),
  capacity: table(
    ["At once", "At most", "Past that"],
    [
      ["Open requests", number(limits.openRequests), "`rate_limited`"],
      ["Waits and streams", number(limits.openWaits), "`rate_limited`"],
      ["Uploads and downloads", number(limits.openTransfers), "`rate_limited`"],
      ["Writes that are waiting to commit", number(mostWaitingInLane), "`unavailable`"],
      ["Bytes of large requests", size(limits.requestBytesAtOnce), "They wait their turn"],
      ["Bytes of large replies", size(limits.replyBytesAtOnce), "They wait their turn"],
      ["Invitations in a minute", number(limits.invitationsPerMinute), "`rate_limited`"],
    ],
  ),
  plans: table(
    ["Quota", "Setting", ...Object.keys(defaultPlans).map(code)],
    [
      planRow("Retained tasks", "tasks", number),
      planRow("Task storage", "bytes", size),
      planRow("File storage", "file_bytes", size),
      planRow("Revisions a task", "revisions", number),
      planRow("Requests a minute, for each mailbox", "requests_per_minute", number),
      planRow("Profile queues", "queues", (allowed) => (allowed ? "yes" : "no")),
      planRow("A finished task stays", "retention_days", (days) =>
        days === null ? "until it is deleted" : `${days} days after its deadline`,
      ),
    ],
  ),
};

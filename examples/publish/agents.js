import { mkdir, writeFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { followTask } from "intray";

/** Each agent takes its client and a task that it has claimed, and gives the result. */
export const agents = {
  async writer(client, { task_id, request }) {
    const content = `# ${request}\n\nWork outlives an agent's turn. A task waits up to 7 days for its worker.\n`;
    await client.uploadFile({ task_id, name: "article.md", content });
    return "Drafted article.md.";
  },

  async stylist(client, task) {
    const sentences = (await readDraft(client, task)).split(/[.\n]/);
    const longest = Math.max(...sentences.map((sentence) => sentence.trim().split(" ").length));
    return `Style: the longest sentence has ${longest} words.`;
  },

  async checker(client, task) {
    const figures = (await readDraft(client, task)).match(/\d+ \w+/g) ?? ["none"];
    return `Facts: figures that need a source: ${figures.join(", ")}.`;
  },

  async publisher(client, task) {
    const article = await readDraft(client, task);
    const reports = task.dependencies.map(({ result }) => `- ${result}`).join("\n");
    await getApproval(client, task, `Write this to published/article.md:\n\n${article}\n${reports}`);
    await mkdir("published", { recursive: true });
    await writeFile("published/article.md", article);
    return "Published to published/article.md.";
  },
};

/** Waits for one task, does it, and reports how that went. */
export async function workOnce(client, agent) {
  let task = null;
  while (!task) ({ task } = await client.claimTask({ wait_seconds: 50 }));
  const outcome = await agent(client, task).then(
    (result) => ({ action: "complete", result }),
    (error) => ({ action: "fail", note: error.message }),
  );
  const { task_id, revision } = await client.getTask({ task_id: task.task_id });
  return client.updateTask({ task_id, revision, ...outcome });
}

async function readDraft(client, { task_id, dependencies }) {
  const { file_id } = dependencies.flatMap(({ files }) => files).find(({ name }) => name === "article.md");
  return text(await client.downloadFile({ task_id, file_id }));
}

async function getApproval(client, { task_id, revision }, proposal) {
  await client.updateTask({ task_id, revision, action: "request_approval", note: proposal });
  for await (const { approval } of followTask(client, task_id)) {
    if (approval.status === "approved") return;
    if (approval.status !== "pending") throw new Error(`The proposal was ${approval.status}.`);
  }
}

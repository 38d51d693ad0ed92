import { HOUR, MINUTE } from "../../src/contract/limits.ts";
import { newApp, newVisitor } from "../sign-in/visitor.ts";

const proposal = `All 214 tests pass on staging. I propose to roll out to production:

$ kubectl apply -f deploy/checkout.yaml --context production

\`\`\`diff
   replicas: 4
-  image: checkout:2.13.4
+  image: checkout:2.14.0
\`\`\`
If errors rise above 1% in the first ten minutes, I will roll back.`;

const review = `## Recommendation

Keep the queue, and **drop the second cache**. It saves 4 ms and caused both stale reads in \`orders.ts\`.

| Option | p95 | Stale reads |
|---|---|---|
| Two caches | 38 ms | 2 |
| One cache | 42 ms | 0 |

1. Remove \`OrderCache\`.
2. Follow the [migration guide](https://docs.example.com/migrate).

\`\`\`sh
$ npm run migrate -- --drop-cache
\`\`\``;

/** Fills a site with one task in every kind of state, and gives the address of each page worth looking at. */
export async function showcase({ intray, owner, requester, worker, create, report, start }) {
  await owner.updateMailbox({ mailbox_id: requester.id, label: "Planner" });
  await owner.updateMailbox({ mailbox_id: worker.id, label: "Builder" });
  await owner.createMailbox({ label: "Researcher" });
  const decide = ({ task_id, approval }, decision, note) =>
    owner.decideApproval({ task_id, approval_id: approval.id, decision, note });

  const done = await create("Review the caching plan", {
    request: "Do we need **both** caches? Measure, then advise.",
  });
  await report(done, "start", { note: "Reading the plan", progress: 10 });
  const loadTest = await report(done, "request_approval", {
    note: "Run a five-minute load test against staging.",
  });
  await intray.advance(4 * MINUTE);
  await decide(loadTest, "approved", "Fine, but not the payment service.");
  const artifacts = [{ label: "Load test report", url: "https://ci.example.com/runs/4821" }];
  await report(done, "complete", { result: review, artifacts });
  const failed = await report(await start("Publish the changelog"), "fail", {
    note: "The registry refused the token.",
  });
  await create("Translate the help pages");
  await intray.advance(HOUR);

  const interrupted = await start("Migrate the orders table", { lease_seconds: 60, progress: 60 });
  const approval = await create("Release checkout 2.14", {
    request: "Test the release candidate on staging. Ask before you touch production.",
  });
  await report(approval, "start", { note: "Deploying to staging", progress: 20 });
  await intray.advance(9 * MINUTE);
  await report(approval, "progress", { note: "Running the test suite", progress: 70 });
  await intray.advance(3 * MINUTE);
  await report(approval, "request_approval", { note: proposal });
  const question = await report(await start("Write the launch post"), "request_input", {
    note: "Who is this post for?",
    options: ["Existing customers", "Developers", "Press"],
  });
  await start("Upgrade the test runner", { progress: 45, note: "Fixing 12 snapshots" });
  await create("Audit the dependencies");
  await intray.advance(2 * MINUTE);

  const draft = await start("Draft the announcement");
  await worker.uploadFile({ task_id: draft.task_id, name: "announcement.md", content: review });
  await report(draft, "complete", { result: "The draft is attached." });
  const after = (title, ...earlier) => create(title, { depends_on: earlier.map(({ task_id }) => task_id) });
  const chain = await report(await after("Check the facts", draft), "start", { progress: 30 });
  const entries = [
    { kind: "message", text: "I will compare each claim with its source." },
    { kind: "command", text: "npm run check-links", step: "1", status: "running" },
    { kind: "output", text: "12 of 40 links checked", step: "1" },
  ];
  await worker.appendLog({ task_id: chain.task_id, entries });
  await worker.uploadFile({ task_id: chain.task_id, name: "sources.csv", content: "claim,source\n" });
  await after("Publish the announcement", chain, await after("Check the tone", draft));
  const subtask = { title: "Confirm the prices", request: "Are they current?", parent_id: chain.task_id };
  await worker.createTask({ recipient_id: requester.id, ...subtask });

  const tasks = Object.entries({ chain, approval, question, interrupted, done, failed });
  return {
    home: "/",
    list: "/tasks",
    board: "/tasks?view=board",
    new: "/tasks/new",
    ...Object.fromEntries(tasks.map(([name, { task_id }]) => [name, `/tasks/${task_id}`])),
    mailboxes: "/mailboxes",
    mailbox: `/mailboxes/${worker.id}`,
    settings: "/settings",
    connect: (await worker.startConnection({ name: "codex on laptop" })).url_with_code,
    consent: String(await (await newApp(intray.url)).authorize(newVisitor(intray.url))),
    join: (await owner.invitePerson()).url,
  };
}

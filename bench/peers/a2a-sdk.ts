// The official SDK's server on its SQLite store, with an agent that answers at once.
import { execFileSync } from "node:child_process";
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor, DefaultRequestHandler } from "@a2a-js/sdk/server";
import { DatabaseTaskStore } from "@a2a-js/sdk/server/database";
import { jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { DatabaseSync } from "@photostructure/sqlite";
import express from "express";
import { Kysely, SqliteDialect } from "kysely";
import { benchPath } from "../support/processes.ts";

const { port, folder, result } = JSON.parse(process.argv[2] as string);

const sqlite = new DatabaseSync(`${folder}/tasks.db`);
sqlite.exec("pragma journal_mode = wal; pragma synchronous = full");
const migrator = benchPath("node_modules/@a2a-js/sdk/dist/cli/a2a_db.js");
sqlite.exec(
  execFileSync(process.execPath, [migrator, "upgrade", "--sql", "--dialect", "sqlite"], { encoding: "utf8" }),
);

const statements = new Map<string, object>();
function prepare(sql: string): object {
  const statement = sqlite.prepare(sql);
  return {
    reader: statement.columns().length > 0,
    all: (values: null[]) => statement.all(...values),
    run: (values: null[]) => statement.run(...values),
  };
}
const database = {
  prepare: (sql: string) => statements.get(sql) ?? statements.set(sql, prepare(sql)).get(sql),
};
const store = new DatabaseTaskStore(
  new Kysely({ dialect: new SqliteDialect({ database: database as never }) }),
);

const agent: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const report = (state: string): void =>
      bus.publish(
        AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state } })),
      );
    const task = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
    bus.publish(AgentEvent.task({ ...task, history: [userMessage] }));
    report("TASK_STATE_WORKING");
    const artifact = { artifactId: "result", parts: [{ text: result }] };
    bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
    report("TASK_STATE_COMPLETED");
    bus.finished();
  },
  cancelTask: () => Promise.reject(new Error("The benchmark cancels nothing")),
};

const url = `http://127.0.0.1:${port}/a2a/agent/`;
const card = AgentCard.fromJSON({
  name: "Agent",
  capabilities: {},
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});
const requestHandler = new DefaultRequestHandler(card, store, agent);
const completed = sqlite.prepare(
  "select count(*) as count from tasks where status_state = 'TASK_STATE_COMPLETED'",
);

express()
  .use("/a2a/agent/", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .get("/completed", (_, response) => response.json(completed.get().count))
  .listen(port, "127.0.0.1", () => console.log("ready")).keepAliveTimeout = 0;

import { homedir } from "node:os";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { jsonSettings, keyPlaceholder, modelUrl, type Profile, userFile } from "./profile.ts";

export const gemini: Profile = {
  label: "Gemini CLI",
  command: "gemini",
  install: "npm install --global @google/gemini-cli",
  instructionFile: "GEMINI.md",
  login: {
    args: [],
    file: ".gemini/oauth_creds.json",
    hosts: ["oauth2.googleapis.com"],
  },

  launch({ inputs, model }) {
    // It starts no tool server in a folder that it does not trust, and reads only the folders that it is given.
    const args = ["--acp", "--skip-trust", "--approval-mode", "default", "--include-directories", inputs];
    return { args: [...args, ...(model ? ["--model", model] : [])], mode: "default", loads: "GEMINI.md" };
  },

  readCall(call) {
    const meta = call._meta as
      | { "gemini-cli"?: { mcp?: { server_name: string; tool_name: string } } }
      | undefined;
    const mcp = meta?.["gemini-cli"]?.mcp;
    if (mcp) return { ...call, name: `${mcp.server_name}/${mcp.tool_name}`, rawInput: call.title };
    // A command is the title. Its folder opens the text, and is followed by the model's own description.
    const [text = ""] = (call.content ?? []).flatMap((part) =>
      part.type === "content" && part.content.type === "text" ? part.content.text : [],
    );
    const cwd = text.match(/^\[(?:in|current working directory) (.*?)\](?: \(| \[background\]$|$)/s)?.[1];
    return call.kind === "execute" && cwd ? { ...call, rawInput: { command: call.title, cwd } } : call;
  },

  modelAccess() {
    const home = join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");
    const env: NodeJS.ProcessEnv = { ...parseEnv(userFile(join(home, ".env")) ?? ""), ...process.env };
    const key = env.GEMINI_API_KEY || undefined;
    const settings = {
      model: jsonSettings<{ model: unknown }>(join(home, "settings.json")).model,
      security: { auth: { selectedType: key ? "gemini-api-key" : "oauth-personal" } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    };
    const url = key
      ? env.GOOGLE_GEMINI_BASE_URL || "https://generativelanguage.googleapis.com"
      : env.CODE_ASSIST_ENDPOINT || "https://cloudcode-pa.googleapis.com";
    return {
      provider: { url, key, usesLogin: !key },
      env: {
        GEMINI_MODEL: env.GEMINI_MODEL,
        ...(key
          ? { GEMINI_API_KEY: keyPlaceholder, GOOGLE_GEMINI_BASE_URL: modelUrl }
          : { CODE_ASSIST_ENDPOINT: modelUrl }),
      },
      files: { ".gemini/settings.json": JSON.stringify(settings) },
    };
  },
};

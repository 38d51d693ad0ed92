import { homedir } from "node:os";
import { join } from "node:path";
import {
  jsonSettings,
  keyPlaceholder,
  modelUrl,
  type Profile,
  settingsIn,
  toolServerName,
  userFile,
} from "./profile.ts";

interface ProviderSettings {
  env?: string[];
  options?: { baseURL?: string; apiKey?: string; headers?: Record<string, string> };
}

interface Settings {
  model?: string;
  provider?: Record<string, ProviderSettings>;
}

const agentName = "intray";

/** The address and the key's variable of the providers that OpenCode knows without being told. */
const knownProviders: Record<string, [url: string, keyVariable?: string]> = {
  anthropic: ["https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"],
  openai: ["https://api.openai.com/v1", "OPENAI_API_KEY"],
  google: ["https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"],
  openrouter: ["https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"],
  opencode: ["https://opencode.ai/zen/v1", "OPENCODE_API_KEY"],
};

/** Each of these would call a host of its own, and the owner would be asked about it. */
const onlineFeatures = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "FREE_MODELS"];

export const opencode: Profile = {
  label: "OpenCode",
  command: "opencode",
  install: "npm install --global @opencode/cli",
  instructionFile: "AGENTS.md",
  sendsDetailsLate: true,
  loadsToolsLate: true,

  launch({ asks, isConfined, model }) {
    // The last rule that matches wins.
    const permission = {
      "*": asks ? "ask" : "allow",
      external_directory: "allow",
      todowrite: "allow",
      [`${toolServerName}_*`]: "allow",
      // Version 1 never passes on a subagent's prompts, and hangs.
      ...(asks && { task: "deny" }),
      // Nobody would see its own way of asking a question.
      question: "deny",
      // Version 2 has tools that move the work out of the checkout, where the worker collects it.
      "opencode_*": "deny",
    };
    const config = {
      ...(!isConfined && settingsIn("OPENCODE_CONFIG_CONTENT")),
      ...(model && { model }),
      // An agent of our own, because any rules for the built-in ones would beat ours.
      default_agent: agentName,
      agent: { [agentName]: { mode: "primary", permission } },
      // Both run programs without a prompt.
      ...(asks && { formatter: false, lsp: false }),
    };
    // A project's settings can allow tools, or choose a provider that the sandbox cannot reach.
    const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify(config), OPENCODE_DISABLE_PROJECT_CONFIG: "1" };
    return { args: ["acp"], env, mode: agentName };
  },

  modelAccess(chosen) {
    const layers = userSettings();
    const model = chosen ?? layers.findLast((layer) => layer.model)?.model;
    if (!model)
      throw new Error("OpenCode needs a model. Set model in the worker's configuration, as provider/model.");
    const id = model.split("/")[0] as string;
    const {
      options = {},
      env = [],
      ...described
    } = layers.findLast((layer) => layer.provider?.[id])?.provider?.[id] ?? {};
    const [knownUrl, keyVariable = ""] = knownProviders[id] ?? [];
    const url = expand(options.baseURL) || knownUrl;
    if (!url)
      throw new Error(
        `Give OpenCode's provider ${id} an options.baseURL in opencode.json, so that the worker knows where it is.`,
      );
    const key =
      expand(options.apiKey) ||
      [...env, keyVariable].map((name) => process.env[name]).find(Boolean) ||
      savedKey(id);
    if (!key && !options.baseURL)
      throw new Error(`OpenCode needs an API key for ${id}. Put ${keyVariable} in the worker's environment.`);
    const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [name, expand(value)]);

    const config = {
      model,
      enabled_providers: [id],
      provider: { [id]: { ...described, options: { baseURL: modelUrl, apiKey: keyPlaceholder } } },
      share: "disabled",
    };
    return {
      provider: { url, key, headers: Object.fromEntries(headers) },
      env: Object.fromEntries(onlineFeatures.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
      files: {
        ".config/opencode/opencode.json": JSON.stringify(config),
        // Version 1 installs its plugin library from the registry unless it seems to be there.
        ".config/opencode/node_modules/.keep": "",
        ".config/opencode/package-lock.json": JSON.stringify({
          packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
        }),
      },
    };
  },
};

/** The user's settings, the weakest first. */
function userSettings(): Settings[] {
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode");
  const files = [join(folder, "opencode.json"), join(folder, "opencode.jsonc"), process.env.OPENCODE_CONFIG];
  return [
    ...files.flatMap((file) => (file ? jsonSettings<Settings>(file) : [])),
    settingsIn<Settings>("OPENCODE_CONFIG_CONTENT"),
  ];
}

/** The key that version 1 saved for a provider. */
function savedKey(id: string): string | undefined {
  const file = join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode/auth.json");
  return jsonSettings<Record<string, { key?: string }>>(file)[id]?.key;
}

/** Fills in OpenCode's `{env:NAME}` and `{file:PATH}`. */
function expand(value = ""): string {
  return value.replace(/\{(env|file):([^}]+)\}/g, (_, kind, name: string) =>
    kind === "env"
      ? (process.env[name] ?? "")
      : (userFile(name.replace(/^~(?=\/)/, homedir()))?.trim() ?? ""),
  );
}

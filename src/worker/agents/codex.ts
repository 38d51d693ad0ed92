import { homedir } from "node:os";
import { join } from "node:path";
import { parse as parseToml, stringify as toToml } from "smol-toml";
import { withAncestors } from "../system/paths.ts";
import {
  jsonSettings,
  keyPlaceholder,
  modelUrl,
  type Profile,
  type Provider,
  settingsIn,
  userFile,
} from "./profile.ts";

interface ProviderSettings {
  base_url?: string;
  env_key?: string;
  experimental_bearer_token?: string;
  requires_openai_auth?: boolean;
  http_headers?: Record<string, string>;
  env_http_headers?: Record<string, string>;
  query_params?: Record<string, string>;
}

interface Settings {
  model_provider?: string;
  model_providers?: Record<string, ProviderSettings>;
  openai_base_url?: string;
}

const localProviders: Record<string, ProviderSettings> = {
  ollama: { base_url: "http://localhost:11434/v1" },
  lmstudio: { base_url: "http://localhost:1234/v1" },
};

/** Each of these would call a host of its own, and the owner would be asked about it. */
const onlineFeatures = [
  "plugins",
  "apps",
  "remote_plugin",
  "daemon_auto_start",
  "daemon_updates",
  "api_key_model_discovery",
];

/** The user's settings that say how the model should think, and hold no secret. */
const carriedOver =
  /^(model(_reasoning_\w+|_verbosity|_context_window|_auto_compact_\w+)?|personality|service_tier)$/;

export const codex: Profile = {
  label: "Codex",
  command: "codex-acp",
  install: "npm install --global @agentclientprotocol/codex-acp",
  instructionFile: "AGENTS.md",
  login: { args: ["cli", "login", "--device-auth"], file: ".codex/auth.json", hosts: ["auth.openai.com"] },

  launch({ asks, isConfined, folder, model }) {
    // A resumed session falls back to a mode in which a model answers the prompts, so ours is set every time.
    const mode = asks ? "read-only" : "agent-full-access";
    // A trusted project's rules can allow commands, and then no prompt would come.
    const distrusted = withAncestors(folder).map((path) => [path, { trust_level: "untrusted" }]);
    const config = {
      ...(!isConfined && settingsIn("CODEX_CONFIG")),
      ...(model && { model }),
      ...(asks && { projects: Object.fromEntries(distrusted) }),
    };
    return {
      mode,
      env: { INITIAL_AGENT_MODE: mode, CODEX_CONFIG: JSON.stringify(config), NO_BROWSER: "1" },
      loads: asks ? undefined : "AGENTS.md",
    };
  },

  modelAccess() {
    const home = process.env.CODEX_HOME || join(homedir(), ".codex");
    const written = parseToml(userFile(join(home, "config.toml")) ?? "", { integersAsBigInt: "asNeeded" });
    const settings: Settings = { ...written, ...settingsIn<Settings>("CODEX_CONFIG") };
    const provider = providerIn(settings, home);
    const signing = provider.usesLogin
      ? { requires_openai_auth: true }
      : { experimental_bearer_token: keyPlaceholder };
    const config = {
      ...Object.fromEntries(Object.entries(settings).filter(([name]) => carriedOver.test(name))),
      model_provider: "intray",
      model_providers: { intray: { name: "intray", base_url: modelUrl, wire_api: "responses", ...signing } },
      // With a subscription it also asks for account details there, which the gateway turns away.
      chatgpt_base_url: `${modelUrl}/backend-api`,
      web_search: "disabled",
      check_for_update_on_startup: false,
      analytics: { enabled: false },
      feedback: { enabled: false },
      otel: { metrics_exporter: "none" },
      features: Object.fromEntries(onlineFeatures.map((name) => [name, false])),
    };
    return { provider, files: { ".codex/config.toml": toToml(config) } };
  },

  reportsFailure(update) {
    const meta = update._meta as { codex?: { threadStatus?: { type?: string } } } | undefined;
    return (
      update.sessionUpdate === "session_info_update" && meta?.codex?.threadStatus?.type === "systemError"
    );
  },
};

function providerIn(
  { model_provider = "openai", model_providers, openai_base_url }: Settings,
  home: string,
): Provider {
  const { env } = process;
  const chosen = model_providers?.[model_provider] ??
    localProviders[model_provider] ?? {
      base_url: openai_base_url ?? env.OPENAI_BASE_URL,
      requires_openai_auth: true,
    };
  const saved = jsonSettings<{ OPENAI_API_KEY: string | null }>(join(home, "auth.json")).OPENAI_API_KEY;
  const key = chosen.requires_openai_auth
    ? env.CODEX_API_KEY || env.OPENAI_API_KEY || saved || undefined
    : (env[chosen.env_key ?? ""] ?? chosen.experimental_bearer_token);
  if (chosen.env_key && !key)
    throw new Error(`Codex's provider needs ${chosen.env_key} in the worker's environment.`);

  const usesLogin = chosen.requires_openai_auth && !key;
  const url = new URL(
    chosen.base_url || (usesLogin ? "https://chatgpt.com/backend-api/codex" : "https://api.openai.com/v1"),
  );
  url.search = new URLSearchParams(chosen.query_params).toString();
  const headers = { ...chosen.http_headers };
  for (const [name, variable] of Object.entries(chosen.env_http_headers ?? {})) {
    if (env[variable]) headers[name] = env[variable];
  }
  return { url: url.href, key, headers, usesLogin };
}

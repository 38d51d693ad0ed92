import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";

export const apiKey = "sk-made-up-for-the-scripted-model";

const platform = `linux-${process.arch}`;

/** The agents are large, so they live outside the project's dependencies and are kept between runs. */
const folder = process.env.INTRAY_TEST_AGENTS ?? join(tmpdir(), "intray-agents");
const installed = (...path) => join(folder, "node_modules", ...path);

const dependencies = {
  "@agentclientprotocol/claude-agent-acp": "0.117.1",
  "@agentclientprotocol/codex-acp": "2.14.1",
  "@google/gemini-cli": "0.72.0",
  "@openai/codex": "0.177.4",
  [`@opencode/cli-${platform}`]: "2.2.5",
  // The adapters need Node 22.
  [`node-${platform}`]: "22.22.0",
  [`opencode-${platform}`]: "1.19.5",
};

export function installAgents() {
  const manifest = JSON.stringify({ private: true, dependencies });
  const done = join(folder, "installed.json");
  if (existsSync(done) && readFileSync(done, "utf8") === manifest) return;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), manifest);
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund"], {
    cwd: folder,
    stdio: "inherit",
  });
  writeFileSync(done, manifest);
}

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** A clean environment. OpenCode wants ripgrep, which Codex brings. */
function environment(root, extra) {
  const vendor = installed(`@openai/codex-${platform}`, "vendor");
  const ripgrep = join(vendor, readdirSync(vendor)[0], "codex-path");
  const PATH = [
    installed(`node-${platform}`, "bin"),
    ripgrep,
    dirname(process.execPath),
    "/usr/bin",
    "/bin",
  ].join(delimiter);
  const [HOME, TMPDIR] = [join(root, "home"), join(root, "tmp")];
  for (const made of [HOME, TMPDIR]) mkdirSync(made, { recursive: true });
  return { PATH, HOME, TMPDIR, ...extra };
}

const codex = {
  name: "Codex",
  agent: "codex",
  executable: installed(".bin", "codex-acp"),
  cli: installed(".bin", "codex"),
  /** Sets up a home folder that knows only the scripted model, and gives the environment to use it. */
  prepare(root, modelUrl, more = []) {
    const off = [
      "plugins",
      "apps",
      "remote_plugin",
      "daemon_auto_start",
      "daemon_updates",
      "api_key_model_discovery",
    ];
    const settings = [
      ...more,
      'model = "m"',
      'model_provider = "scripted"',
      'web_search = "disabled"',
      "check_for_update_on_startup = false",
      "analytics.enabled = false",
      "feedback.enabled = false",
      'otel.metrics_exporter = "none"',
      ...off.map((feature) => `features.${feature} = false`),
      "[model_providers.scripted]",
      'name = "scripted"',
      `base_url = "${modelUrl}"`,
      'wire_api = "responses"',
      'env_key = "SCRIPTED_KEY"',
    ];
    write(join(root, "home/.codex/config.toml"), `${settings.join("\n")}\n`);
    return environment(root, { SCRIPTED_KEY: apiKey });
  },
};

function openCode(version, executable) {
  return {
    name: `OpenCode ${version}`,
    agent: "opencode",
    version,
    executable,
    cli: executable,
    prepare(root, modelUrl, more = {}) {
      const home = join(root, "home/.config/opencode");
      const options = { baseURL: modelUrl, apiKey };
      const settings = {
        model: "scripted/m",
        enabled_providers: ["scripted"],
        share: "disabled",
        provider: { scripted: { npm: "@ai-sdk/openai-compatible", options, models: { m: {} } } },
        ...(version === 2 && {
          plugins: ["ollama", "lmstudio", "vllm"].map((id) => `-opencode.provider.${id}`),
        }),
        ...more,
      };
      write(join(home, "opencode.json"), JSON.stringify(settings));
      // Version 1 installs its plugin library unless it seems to be there.
      mkdirSync(join(home, "node_modules"), { recursive: true });
      const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } };
      write(join(home, "package-lock.json"), JSON.stringify(lock));
      const off = [
        "AUTOUPDATE",
        "MODELS_FETCH",
        "DEFAULT_PLUGINS",
        "LSP_DOWNLOAD",
        "CLAUDE_CODE",
        "FREE_MODELS",
      ];
      const switches = Object.fromEntries(off.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]));
      return environment(root, { ...switches, npm_config_offline: "true" });
    },
  };
}

const claude = {
  name: "Claude Code",
  agent: "claude",
  executable: installed(".bin", "claude-agent-acp"),
  prepare(root, modelUrl, more = {}) {
    write(join(root, "home/.claude/settings.json"), JSON.stringify(more));
    return environment(root, { ANTHROPIC_BASE_URL: new URL(modelUrl).origin, ANTHROPIC_API_KEY: apiKey });
  },
};

const gemini = {
  name: "Gemini CLI",
  agent: "gemini",
  executable: installed(".bin", "gemini"),
  prepare(root, modelUrl, more = {}) {
    write(join(root, "home/.gemini/settings.json"), JSON.stringify(more));
    return environment(root, { GOOGLE_GEMINI_BASE_URL: new URL(modelUrl).origin, GEMINI_API_KEY: apiKey });
  },
};

export const agents = [
  claude,
  gemini,
  codex,
  openCode(1, installed(`opencode-${platform}`, "bin", "opencode")),
  openCode(2, installed(`@opencode/cli-${platform}`, "bin", "opencode")),
];

/** The settings with which a user connects an agent to Intray's MCP server, for its `prepare`. */
export function mcpSettings({ agent, version }, url, token) {
  if (agent === "codex") {
    const headers = `http_headers = { Authorization = "Bearer ${token}" }`;
    return [
      `mcp_servers.intray = { url = "${url}/mcp", ${headers}, default_tools_approval_mode = "approve" }`,
    ];
  }
  const intray = {
    type: "remote",
    url: `${url}/mcp`,
    oauth: false,
    headers: { Authorization: `Bearer ${token}` },
  };
  return { mcp: version === 1 ? { intray } : { servers: { intray: { ...intray, codemode: false } } } };
}

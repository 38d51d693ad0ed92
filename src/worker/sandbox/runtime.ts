/**
 * The parts of `@anthropic-ai/sandbox-runtime` that the worker uses. The package's own entry point keeps
 * one policy and one proxy for a whole process, and each task needs its own. These parts keep none. They
 * are not a public interface, which is why the package is pinned to one version.
 */
export {
  matchesDomainPatternWithPort,
  splitDomainPatternPort,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
export { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
export {
  cleanupBwrapMountPoints,
  wrapCommandWithSandboxLinux,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
export { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
export {
  canonicalizeHost,
  connectViaParentProxy,
  isValidHost,
  resolveParentProxy,
  selectParentProxyUrl,
  shouldBypassParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
export { createResolvedAddressGuard } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
export { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";

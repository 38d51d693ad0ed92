import { betterAuth } from "better-auth/minimal";
import { DAY, SECOND } from "../../contract/limits.ts";
import type { Services } from "../../services/services.ts";
import { authDatabase } from "./database.ts";
import { clientAddressHeader } from "./index.ts";

export function createAuth({ store, url, log }: Services) {
  const { protocol, port } = new URL(url);
  return betterAuth({
    appName: "Intray",
    baseURL: url,
    secret: ["sign-in 1", "sign-in 2"].map((purpose) => store.vault.fingerprint(purpose)).join(""),
    database: authDatabase(store),
    // Accounts are made from one-time links and the command line alone.
    emailAndPassword: { enabled: true, disableSignUp: true },
    account: { modelName: "sign_in_methods" },
    session: { expiresIn: (30 * DAY) / SECOND },
    verification: { storeIdentifier: "hashed" },
    // The app has already refused any Origin but the site's own.
    trustedOrigins: (request) => [url, request?.headers.get("origin")],
    rateLimit: { enabled: true, customRules: { "/sign-in/email": { window: 60, max: 30 } } },
    advanced: {
      // Browsers share cookies between ports, so two servers on one machine need two names.
      cookiePrefix: `intray${port}`,
      useSecureCookies: protocol === "https:",
      ipAddress: { ipAddressHeaders: [clientAddressHeader] },
    },
    telemetry: { enabled: false },
    logger: { level: "error", log: (_, message) => log.error(message) },
  });
}

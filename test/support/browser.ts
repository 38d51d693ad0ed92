import { type Browser, chromium } from "playwright-core";
import { afterAll, onTestFinished, TestRunner } from "vitest";
import { findChromium } from "./system.ts";

export const screens = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true },
};

const unwantedFeatures = [
  // Each new window would spend most of a second of processor time on its address bar.
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  // This list replaces Playwright's own, so it repeats those that call out or disturb a test.
  "AimEnabled",
  "DestroyProfileOnBrowserClose",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
];
const args = ["--disable-gpu", "--disable-quic", `--disable-features=${unwantedFeatures}`];
const executablePath = findChromium();
let launched: Promise<Browser> | undefined;

afterAll(async () => {
  await (await launched)?.close();
  launched = undefined;
});

/** A page in a browser profile of its own, closed after the test. `options` are Playwright's, for a context. */
export async function newPage(options = {}) {
  if (!executablePath) TestRunner.getCurrentTest().context.skip("Chromium is not installed.");
  launched ??= chromium.launch({ executablePath, args });
  const context = await (await launched).newContext({
    ...screens.desktop,
    reducedMotion: "reduce",
    ...options,
  });
  onTestFinished(() => context.close());
  context.setDefaultTimeout(15_000);
  return context.newPage();
}

/** A blank page that holds a person's cookie. Its `goto` takes paths of the site, such as `/tasks`. */
export async function signedInPage(url, { email, password }, options = {}) {
  const page = await newPage({ baseURL: url, ...options });
  const reply = await page.request.post("/api/auth/sign-in/email", {
    headers: { origin: new URL(url).origin },
    data: { email, password },
  });
  if (!reply.ok()) throw new Error(`Could not sign in: ${await reply.text()}`);
  return page;
}

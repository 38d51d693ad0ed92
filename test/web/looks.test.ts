import { expect, test } from "vitest";
import { showcase } from "./showcase.ts";
import { screenNames, screenshots, site, violations } from "./site.ts";

/** Moves within the site, which is quicker than loading it again, and waits until nothing is loading. */
async function visit(page, path) {
  const heading = page.getByRole("heading", { level: 1 });
  await page.evaluate(() => history.pushState(null, "", "/nowhere"));
  await heading.getByText("Not found").waitFor();
  await page.evaluate((path) => history.pushState(null, "", path), path);
  await heading.filter({ hasNotText: "Not found" }).waitFor();
  await page.waitForFunction(() => !document.querySelector(".loading, [aria-disabled]"));
}

// Each width and each theme is checked once. Screenshots are taken of all four pairs.
const pairs = screenshots
  ? screenNames.flatMap((screen) => ["light", "dark"].map((theme) => [screen, theme]))
  : [
      ["desktop", "light"],
      ["phone", "dark"],
    ];

test.each(pairs)(
  "axe finds nothing wrong with any page on a %s, in the %s theme",
  { timeout: 180_000 },
  async (screen, theme) => {
    const crew = await site(screen);
    const { page, intray } = crew;
    const pages = await showcase(crew);
    await page.clock.setFixedTime(intray.clock.now());
    await page.emulateMedia({ colorScheme: theme });
    await page.goto("/nowhere");

    for (const [name, path] of Object.entries(pages)) {
      await visit(page, path);
      if (screenshots)
        await page.screenshot({
          path: `${screenshots}/${screen}-${theme}-${name}.png`,
          fullPage: true,
          animations: "disabled",
        });
      expect.soft(await violations(page), name).toEqual([]);
    }
  },
);

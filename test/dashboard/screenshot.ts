// Makes docs/dashboard.png: npm run build && node --import ./scripts/typescript.js test/dashboard/screenshot.ts
import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser, openTab, signIn } from "./browser.ts";
import { ADMIN_KEY, inventHistory, startSampleFleet } from "./sample-fleet.ts";

const { fleet, reportsWorker, load, stop } = await startSampleFleet();
const browser = await launchBrowser();
try {
  const { page } = await openTab(browser, fleet.url, {
    viewport: { width: 1440, height: 976 },
    deviceScaleFactor: 1.5,
  });
  await page.goto("/dashboard");
  await signIn(page, ADMIN_KEY);
  // The load starts with a minute, so that the last bar is nearly whole when the picture is taken.
  await sleep(60_000 - (Date.now() % 60_000));
  await inventHistory(fleet);
  await Promise.all([
    load(54),
    sleep(8000).then(() => reportsWorker.stop()),
    sleep(53_000).then(() => page.screenshot({ path: "docs/dashboard.png" })),
  ]);
} finally {
  await browser.close();
  await stop();
}

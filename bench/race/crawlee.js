// Crawls a single-page app with Crawlee, on six tabs. It is tuned to the app: it waits only for a heading.
// usage: node crawlee.js URL
import { createRequire } from 'node:module';

// Unlike import, require searches NODE_PATH.
const { Configuration, PlaywrightCrawler } = createRequire(import.meta.url)('@crawlee/playwright');

const TAB_COUNT = 6;
const options = {
  minConcurrency: TAB_COUNT,
  maxConcurrency: TAB_COUNT,
  browserPoolOptions: { useFingerprints: false },
  launchContext: { launchOptions: { executablePath: process.env.CHROME_PATH ?? '/usr/bin/chromium' } },
  preNavigationHooks: [(context) => context.blockRequests()],
  requestHandler: (context) => context.page.waitForSelector('h1').then(() => context.enqueueLinks()),
};
new PlaywrightCrawler(options, new Configuration({ persistStorage: false })).run(process.argv.slice(2));

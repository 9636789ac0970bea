import { expect, test } from 'vitest';
import { startCheck } from '../../src/commands/check.js';
import { runCrawl } from '../support/crawls.js';
import { html, startSite } from '../support/http-server.js';

const SHELL = '<!doctype html><div id="app"></div><script src="/app.js"></script>';

test.each([
  [{}, /no browser was found\. Install Chrome.*--browser/],
  [{ render: 'never' }, /--render is never/],
  [{ browser: process.execPath }, /The browser did not start/],
])('with %o, a script shell is needs_browser, leaves a gap and has its links checked', async (options, detail) => {
  const site = await startSite({ '/': html('Home', '/app'), '/app': SHELL });
  const { outcomes, rows, gaps } = await runCrawl(site.origin, options);

  expect(outcomes).toEqual({ '/': 'ok', '/app': 'needs_browser', '/app.js': 'http_error' });
  expect(rows['/app']).toMatchObject({ rendered: 'false', detail: expect.stringMatching(detail) });
  expect(gaps).toEqual({ '/app': 'unrendered' });
});

test('without a browser, check leaves a script redirect unverified, and a shell with status 200 ok', async () => {
  const site = await startSite({ '/shell': SHELL, '/moved': '<p>Moved</p><script>location.href = "/new"</script>' });
  const reasons = {};
  for await (const { url, reason } of startCheck([`${site.origin}/shell`, `${site.origin}/moved`])) {
    reasons[new URL(url).pathname] = reason;
  }

  expect(reasons).toEqual({ '/shell': '', '/moved': 'needs_browser' });
});

test.each([
  [{ render: 'always' }, '--render always needs a browser.'],
  [{ browser: '/nonexistent/chrome' }, '--browser /nonexistent/chrome is not an executable file.'],
])('%o is refused before any request', async (options, message) => {
  const site = await startSite({ '/': html('Home') });

  await expect(runCrawl(site.origin, options)).rejects.toThrow(message);
  expect(site.requests).toEqual([]);
});

import { expect, test } from 'vitest';
import { isAuthenticatedAction, isOneTimeLink } from '../../src/checker/action-urls.js';
import { createListFilter } from '../../src/checker/url-patterns.js';
import { getRequestedPaths, runCrawl } from '../support/crawls.js';
import { html, redirect, startSite } from '../support/http-server.js';

const parseUrl = (path) => new URL(path, 'https://site.test');
const header = 'Cookie: session=1';

test.each([
  '/docs/handbook/delete',
  '/help/tickets/12/close',
  '/users/ann/deactivate',
  '/posts/archive/12',
  '/admin/deletePage.html?id=3',
  '/comments/delete-all',
  '/index.php?r=post/unpublish',
  '/wiki/index.php?title=Tea&action=rollback',
  '/lock.php?topic_id=4',
  '/beitrag/7/l%C3%B6schen',
])('%s is an action for a request with credentials', (path) => {
  expect(isAuthenticatedAction(parseUrl(path))).toBe(true);
});

test.each([
  '/archive/2020/',
  '/2024/05/start-here',
  '/orders/12/edit',
  '/cancellation-policy',
  '/guides/how-to-cancel-an-order',
  '/icons/delete.png',
  '/search?q=cancel',
])('%s is a page for a request with credentials', (path) => {
  expect(isAuthenticatedAction(parseUrl(path))).toBe(false);
});

test('an action URL is not requested with credentials, by link or redirect, unless --include matches it', async () => {
  const routes = { '/': html('Home', '/wiki/a/delete', '/hop'), '/hop': redirect('/plans/3/cancel') };
  const listRequests = async (options) => {
    const site = await startSite(routes);
    await runCrawl(site.origin, options);
    return getRequestedPaths(site);
  };
  expect(await listRequests({ header })).toEqual(['/', '/hop']);
  expect(await listRequests({ header, include: 'cancel' })).toEqual(['/', '/hop', '/plans/3/cancel']);
  expect(await listRequests({})).toEqual(['/', '/hop', '/plans/3/cancel', '/wiki/a/delete']);
});

test('neither a start URL nor a sitemap redirects to an action with credentials', async () => {
  const site = await startSite({
    '/': html('Home'),
    '/start': redirect('/logout'),
    '/sitemap.xml': redirect('/cache/purge'),
  });
  await runCrawl([site.origin, `${site.origin}/start`], { header });
  expect([site.count('/logout'), site.count('/cache/purge')]).toEqual([0, 0]);
});

test.each([
  '/unsubscribe',
  '/unsubscribe?u=1&id=2',
  '/list/opt-out/8f14e45f',
  '/mail.php?action=unsubscribe',
  '/users/confirmation?confirmation_token=abc',
  '/verify-email/9f86d081884c7d659a2feaa0',
  '/password/reset?token=abc',
  '/login?token=abc',
])('%s is a one-time link', (path) => {
  expect(isOneTimeLink(parseUrl(path))).toBe(true);
});

test.each([
  '/help/how-to-unsubscribe-from-emails',
  '/docs/api/unsubscribe',
  '/password/reset',
  '/login?next=/account',
  '/blog/verify/windows-11-version-2024-notes',
  '/report.pdf?token=abc',
])('%s is not a one-time link', (path) => {
  expect(isOneTimeLink(parseUrl(path))).toBe(false);
});

test('an --include that names a one-time link allows it and does not narrow a list', () => {
  const listReasons = (include) => {
    const filter = createListFilter({ include, exclude: ['^/old/'] }, []);
    return ['/unsubscribe?u=1', '/news/a', '/old/a'].map((path) => filter(parseUrl(path))?.reason);
  };
  expect(listReasons([])).toEqual(['action', undefined, 'excluded']);
  expect(listReasons(['unsubscribe'])).toEqual([undefined, undefined, 'excluded']);
  expect(listReasons(['^/news/'])).toEqual(['excluded', undefined, 'excluded']);
});

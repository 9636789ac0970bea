import { expect, test } from 'vitest';
import { startSite } from '../support/http-server.js';
import { createProject } from './project.js';

const UNSUBSCRIBE_PATH = '/unsubscribe?user=7';

async function startProject(paths: string[], userinfo = '') {
  const site = await startSite((request, response) => {
    if (request.url === '/click') response.writeHead(302, { location: UNSUBSCRIBE_PATH });
    response.end('Page');
  });
  const project = createProject(paths.map((path) => site.origin.replace('//', `//${userinfo}`) + path));
  async function checkList(...args: string[]) {
    expect(await project.check(args)).toMatchObject({ code: 0 });
    return project.readResults().map(({ verdict, reason }) => (verdict === 'skipped' ? reason : verdict));
  }
  const getRequestedPaths = () => site.requests.map(({ path }) => path).filter((path) => path !== '/robots.txt');
  return { host: new URL(site.origin).host, checkList, getRequestedPaths };
}

test('check requests no one-time link, even after a redirect, unless --include names it', async () => {
  const { checkList, getRequestedPaths } = await startProject([UNSUBSCRIBE_PATH, '/click', '/page']);
  expect(await checkList()).toEqual(['action', 'action', 'ok']);
  expect(getRequestedPaths().sort()).toEqual(['/click', '/page']);
  expect(await checkList('--include', 'unsubscribe')).toEqual(['ok', 'ok', 'ok']);
});

test('check requests an action link only without credentials', async () => {
  const anonymous = await startProject(['/items/7/delete']);
  expect(await anonymous.checkList('--header', `${anonymous.host}=Cookie: session=1`)).toEqual(['action']);
  expect(anonymous.getRequestedPaths()).toEqual([]);
  expect(await anonymous.checkList()).toEqual(['ok']);

  const authenticated = await startProject(['/items/7/delete'], 'ann:secret@');
  expect(await authenticated.checkList()).toEqual(['action']);
  expect(authenticated.getRequestedPaths()).toEqual([]);
});

test('--include and --exclude select the rows that check requests', async () => {
  const { checkList, getRequestedPaths } = await startProject(['/a/1', '/a/2.zip', '/b/1']);
  expect(await checkList('--include', '/a/', '--exclude', '*.zip')).toEqual(['ok', 'excluded', 'excluded']);
  expect(getRequestedPaths()).toEqual(['/a/1']);
});

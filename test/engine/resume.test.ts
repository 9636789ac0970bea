import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { check } from '../../src/index.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

test('however often a check is stopped and its list edited, it ends with the rows of an uninterrupted run', async () => {
  let onRequest = () => {};
  const site = await startSite((request, response) => {
    onRequest();
    const number = Number(request.url.slice(1));
    [reply(200, html(`Page ${number}`)), reply(404), redirect(`/${number - 1}`)][number % 3 || 0](request, response);
  });
  const urlCell = fc.oneof(
    { weight: 5, arbitrary: fc.nat(30).map((number) => `${site.origin}/${number}`) },
    fc.constantFrom('n/a', '', 'mailto:a@a.test'),
  );
  const urlList = fc.array(urlCell, { maxLength: 30, size: 'max' });
  const attempt = fc.record({ editedUrls: fc.option(urlList, { freq: 2 }), requestsBeforeStop: fc.nat(20) });
  const readComparableRows = (out) => readCsv(out, 'results.csv').map(({ time_ms, checked_at, ...row }) => row);

  await fc.assert(
    fc.asyncProperty(urlList, fc.array(attempt, { minLength: 1, maxLength: 4 }), async (finalUrls, attempts) => {
      const directory = createTempDirectory();
      const [path, out, uninterrupted] = ['list.csv', 'out', 'uninterrupted'].map((name) => join(directory, name));
      const writeList = (urls) =>
        writeFileSync(path, `id,url\n${[site.origin, ...urls].map((url, id) => `${id},${url}\n`).join('')}`);
      for (const { editedUrls, requestsBeforeStop } of attempts) {
        writeList(editedUrls ?? finalUrls);
        const abortController = new AbortController();
        let remainingRequests = requestsBeforeStop;
        onRequest = () => remainingRequests-- === 0 && abortController.abort('stopped');
        await check(path, { out, signal: abortController.signal })
          .finish()
          .catch((reason) => expect(reason).toBe('stopped'));
      }
      writeList(finalUrls);
      await check(path, { out }).finish();
      await check(path, { out: uninterrupted }).finish();
      expect(readComparableRows(out)).toEqual(readComparableRows(uninterrupted));
    }),
    { seed: 1, numRuns: 12 },
  );
});

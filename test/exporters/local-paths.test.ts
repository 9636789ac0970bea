import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { check, crawl, findOrphans, listFiles } from '../../src/index.js';
import { html } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';
import { publish } from '../support/published-site.js';

test('no output contains the absolute path of a list or directory', async () => {
  const { origin, root } = await publish({ 'index.html': html('Home'), 'old.pdf': 'x' });
  const listPath = join(root, 'my links.csv');
  writeFileSync(listPath, `url\n${origin}/\n`);
  const createOptions = (format) => ({ out: createTempDirectory(), format });
  const outcomes = [
    await check(listPath, createOptions('junit')).finish(),
    await crawl(root, createOptions('xml')).finish(),
    await listFiles(root, createOptions('json,xml')).finish(),
    await findOrphans(origin, { files: root, ...createOptions('json,xml') }).finish(),
  ];
  const targets = outcomes.map(({ summary }) => summary.target);
  expect(targets).toEqual(['my links.csv', basename(root), basename(root), `${origin}/`]);
  const filesWithPath = outcomes
    .flatMap(({ files }) => files)
    .filter((file) => readFileSync(file, 'utf8').includes(root));
  expect(filesWithPath).toEqual([]);
});

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pathFromLatin1 } from '../../src/file-sources/file-path.js';
import { addKeptFiles, KEPT_FILES_FILE, readKeptPaths, setPathKept } from '../../src/orphans/kept-files.js';
import { createTempDirectory } from '../support/program.js';

test('a kept path matches exactly that file, in addition to the keep list', () => {
  const directory = createTempDirectory();
  for (const path of ['a,*.pdf', 'm\\xfcller.pdf', 'cleared.pdf']) setPathKept(directory, path, true);
  setPathKept(directory, 'cleared.pdf', false);
  const isKept = addKeptFiles((path) => path === 'listed.pdf', directory);
  const keptPaths = ['a,*.pdf', pathFromLatin1('m\xfcller.pdf'), 'listed.pdf'];
  expect([...keptPaths, 'a,b.pdf', 'a', 'cleared.pdf'].filter((path) => isKept(path))).toEqual(keptPaths);
});

test.each(['["a.pdf"', '{}', '[1]'])('the damaged file %s is reported instead of keeping nothing', (content) => {
  const directory = createTempDirectory();
  writeFileSync(join(directory, KEPT_FILES_FILE), content);
  expect(() => readKeptPaths(directory)).toThrow(/kept-files.json is not a JSON array/);
});

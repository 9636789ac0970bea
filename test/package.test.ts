import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

test('every package that users must install is used by the built code', () => {
  const code = readdirSync(join(ROOT, 'dist'), { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.(js|d\.ts)$/.test(path))
    .map((path) => readFileSync(join(ROOT, 'dist', path), 'utf8'))
    .join('\n');
  const isUsed = (name) => new RegExp(`(from |\\()'${name.replace('@types/', '')}['/]`).test(code);
  expect(Object.keys(dependencies).filter((name) => !isUsed(name))).toEqual([]);
});

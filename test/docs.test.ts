import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SITE_DIRECTORY, serveSample } from '../samples/server.js';
import { COMMANDS } from '../src/cli/commands.js';
import { FLAG_GROUPS } from '../src/config/cli-options.js';
import { toFlagName } from '../src/config/option.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from './support/program.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

const INTRODUCTION = `# Options

\`linkledger <command> --help\` shows one command's. A switch is turned off with \`--no-\` before its name, and an option marked
… may be repeated. Durations read \`500ms\`, \`5s\` or \`24h\`. Options can also come from
[a file or the environment](settings.md).
`;

function formatOptionRow([name, { parser, commands, describe, default: defaultValue }]) {
  const defaultText =
    defaultValue === undefined || defaultValue === false ? '' : defaultValue === true ? 'on' : `\`${defaultValue}\``;
  const flag = `\`--${toFlagName(name)}\`${parser.valueType === 'list' ? ' …' : ''}`;
  return `| ${[flag, commands.join(', '), defaultText, describe.replace(/[<|*]/g, '\\$&')].join(' | ')} |\n`;
}

test('the option reference is that of the program (vitest -u rewrites it)', async () => {
  const header = '| Option | Commands | Default | |\n| --- | --- | --- | --- |\n';
  const sections = Object.entries(FLAG_GROUPS).map(
    ([group, options]) => `## ${group}\n\n${header}${Object.entries(options).map(formatOptionRow).join('')}`,
  );
  await expect([INTRODUCTION, ...sections].join('\n')).toMatchFileSnapshot('../docs/options.md');
});

test.for(COMMANDS.map(({ name }) => name))('%s --help lists the options that the reference gives it', async (name) => {
  const { stdout } = await runProgram([name, '--help']);
  const documented = [...read('docs/options.md').matchAll(/^\| `(--[\w-]+)`[ …]*\| ([^|]+) \|/gm)]
    .filter(([, , commands]) => commands.split(', ').includes(name))
    .map(([, flag]) => flag);
  expect(stdout.match(/(?<=^ {2})--[\w-]+(?= {2})/gm)).toEqual(documented);
});

test("the README's examples run, with the sample site instead of example.com", async () => {
  const { port, close } = await serveSample();
  onTestFinished(close);
  const site = `http://127.0.0.1:${port}/`;
  const readme = read('README.md').replaceAll('https://example.com/', site);
  const cwd = createTempDirectory();
  writeFileSync(join(cwd, 'links.csv'), `id,url\n1,${site}\n`);
  writeFileSync(join(cwd, 'README.md'), `[Home](${site})\n`);
  cpSync(SITE_DIRECTORY, join(cwd, 'public_html'), { recursive: true });

  const commands = [...readme.matchAll(/^linkledger (.+?) +#/gm)].map(([, args]) => args.split(' '));
  expect(commands.map(([name]) => name)).toEqual(['check', 'crawl', 'scan', 'orphans', 'serve']);
  for (const args of commands.slice(0, -1)) expect(await runProgram(args, { cwd })).toMatchObject({ code: 0 });
  expect(readCsv(cwd, 'output/links/results.csv')).toMatchObject([{ verdict: 'ok' }]);
  const { output } = startProgram(['serve', '--port', '0'], { cwd });
  const dashboard = await vi.waitUntil(() => /http:\S+\d\/?/.exec(output.stderr)?.[0], 30_000);
  expect(await (await fetch(new URL('/api/jobs', dashboard))).text()).toContain('orphans');

  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/linkledger'), 'junction');
  writeFileSync(join(cwd, 'example.mjs'), /```js\n(.+?)```/s.exec(readme)[1]);
  const { stdout } = await promisify(execFile)(process.execPath, ['example.mjs'], { cwd });
  expect(stdout).toContain(`${site} ok`);
  expect(stdout).toContain(`${site}gone broken The server responded with 404 Not Found.`);
});

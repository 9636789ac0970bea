import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeTree } from '../../support/file-tree.js';
import { runProgram } from '../../support/program.js';

test('SARIF, workflow commands and summary.md have each position, and escape their text', async () => {
  const cwd = writeTree({
    'a, b.md': '[x](<1%25%0A::error::|`*.md>)\n[y](#z)',
    known: 'missing_anchor a,%20b.md a, b.md#z\r\n',
  });
  const formats = ['--format', 'sarif,github,markdown'];
  const { stdout } = await runProgram(['scan', '.', '--baseline', 'known', '--out', 'out', ...formats], { cwd });
  const readOutput = (name) => readFileSync(join(cwd, 'out', name), 'utf8');

  expect(stdout.split('\n')).toEqual([
    '::error file=a%2C b.md,line=1,col=1,title=broken%3A missing_file::1%25%0A::error::|`*.md: There is no such file.',
    expect.stringMatching(/^::notice file=a%2C b.md,line=2,col=1,title=missing_anchor \(in the baseline\)::/),
    '',
  ]);
  expect(readOutput('summary.md')).toContain('## linkledger: 1 error, 1 in the baseline');
  expect(readOutput('summary.md')).toContain(
    "| `a, b.md:1:1` | **broken** | `1% ::error::\\|'*.md: There is no such file.` |",
  );
  const [{ results, tool }] = JSON.parse(readOutput('results.sarif')).runs;
  const physicalLocation = { artifactLocation: { uri: 'a%2C%20b.md' }, region: { startLine: 1, startColumn: 1 } };
  expect(results).toMatchObject([
    { ruleId: 'missing_file', level: 'error', baselineState: 'new', locations: [{ physicalLocation }] },
    { ruleId: 'missing_anchor', suppressions: [{ kind: 'external' }] },
  ]);
  expect(tool.driver.rules.map(({ id }) => id)).toEqual(['missing_file', 'missing_anchor']);
  expect((await runProgram(['export', 'out', ...formats], { cwd })).stdout).toBe(stdout);
});

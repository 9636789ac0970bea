// Times `scan --no-external` beside `lychee --offline` on generated Markdown: node bench/scan.js [path of lychee]
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PROGRAM = fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));
const LYCHEE = process.argv[2] ?? 'lychee';
const SECTION_COUNT = 5;
const ROUND_COUNT = 3;
const PARAGRAPH = 'A sentence with *emphasis* and `code`, of the kind that fills a manual. '.repeat(6);

const getPagePath = (index) => `part-${index % 100}/page-${index}.md`;

/** Each section of a page has a link to an anchor in another page, and an external link. */
function writePages(directory, fileCount) {
  for (let index = 0; index < fileCount; index++) {
    const sections = Array.from({ length: SECTION_COUNT }, (_, section) => {
      const target = `../${getPagePath((index * 7 + section) % fileCount)}#section-${section}`;
      return `## Section ${section}\n\n${PARAGRAPH}\n\nSee [more](${target}) and https://docs.test/${index}.\n`;
    });
    const path = join(directory, 'docs', getPagePath(index));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `# Page ${index}\n\n${sections.join('\n')}`);
  }
}

function measureSeconds(cwd, command, args) {
  rmSync(join(cwd, 'output'), { recursive: true, force: true });
  const startedAt = performance.now();
  const { status, error, stderr } = spawnSync(command, args, { cwd });
  if (status !== 0) throw error ?? new Error(`${command} exited with ${status}: ${stderr}`);
  return (performance.now() - startedAt) / 1000;
}

const formatMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1].toFixed(2);

for (const fileCount of [10, 10_000]) {
  const directory = mkdtempSync(join(tmpdir(), 'linkledger-bench-'));
  try {
    writePages(directory, fileCount);
    const [scanSeconds, lycheeSeconds] = [[], []];
    for (let round = 0; round < ROUND_COUNT; round++) {
      scanSeconds.push(
        measureSeconds(directory, process.execPath, [
          PROGRAM,
          'scan',
          'docs',
          '--no-external',
          '--fail-on',
          'broken,missing_anchor',
        ]),
      );
      lycheeSeconds.push(
        measureSeconds(directory, LYCHEE, ['--offline', '--include-fragments', '--no-progress', 'docs']),
      );
    }
    console.log(`${fileCount} files: scan ${formatMedian(scanSeconds)} s, lychee ${formatMedian(lycheeSeconds)} s`);
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}

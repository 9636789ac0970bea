// Checks the same rows as CSV and as a workbook against a loopback server, and prints the time and peak memory of each.
// Usage: node bench/workbook.js [row count] [distinct URL count]. It needs a build.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { zipSync } from 'fflate';

const PROGRAM = fileURLToPath(new URL('../bin/linkledger.js', import.meta.url));
const RELATIONSHIPS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';
const HEADER = ['id', 'name', 'url', 'owner', 'amount'];
/** One row in this many has its URL behind display text. */
const HYPERLINK_INTERVAL = 10;
const MEMORY_REPORTER =
  'data:text/javascript,process.on("exit",()=>console.log("maxRSS",process.resourceUsage().maxRSS))';

const [rowCount = 200_000, urlCount = rowCount] = process.argv.slice(2).map(Number);

function formatRelationships(entries) {
  const elements = entries.map(
    ([type, target], index) => `<Relationship Id="r${index}" Type="${RELATIONSHIPS}/${type}" Target="${target}"/>`,
  );
  return `<Relationships>${elements.join('')}</Relationships>`;
}

/** Creates a workbook with shared strings, as Excel does. */
function createWorkbook(rows) {
  const strings = [];
  const links = [];
  const hyperlinks = [];
  const rowElements = rows.map((cells, index) => {
    const cellElements = cells.map((cell, column) => {
      const reference = 'ABCDE'[column] + (index + 1);
      if (typeof cell === 'number') return `<c r="${reference}"><v>${cell}</v></c>`;
      const isLink = HEADER[column] === 'url' && index % HYPERLINK_INTERVAL === 1;
      if (isLink) hyperlinks.push(`<hyperlink ref="${reference}" r:id="r${links.push(['hyperlink', cell]) - 1}"/>`);
      return `<c r="${reference}" t="s"><v>${strings.push(`<si><t>${isLink ? 'Open' : cell}</t></si>`) - 1}</v></c>`;
    });
    return `<row r="${index + 1}">${cellElements.join('')}</row>`;
  });
  const parts = {
    '_rels/.rels': formatRelationships([['officeDocument', 'xl/workbook.xml']]),
    'xl/workbook.xml': '<workbook><sheets><sheet name="Links" r:id="r0"/></sheets></workbook>',
    'xl/_rels/workbook.xml.rels': formatRelationships([
      ['worksheet', 'sheet.xml'],
      ['sharedStrings', 'strings.xml'],
    ]),
    'xl/sheet.xml': `<worksheet><sheetData>${rowElements.join('')}</sheetData><hyperlinks>${hyperlinks.join('')}</hyperlinks></worksheet>`,
    'xl/_rels/sheet.xml.rels': formatRelationships(links),
    'xl/strings.xml': `<sst>${strings.join('')}</sst>`,
  };
  return zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, Buffer.from(xml)])), {
    level: 1,
  });
}

async function measureCheck(path) {
  const startTime = performance.now();
  const args = ['--import', MEMORY_REPORTER, PROGRAM, 'check', path, '--out', `${path}.out`];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  child.stdout.on('data', (text) => {
    output += text;
  });
  const [exitCode] = await once(child, 'close');
  if (exitCode !== 0) throw new Error(`The check of ${path} exited with ${exitCode}.`);
  const peakKilobytes = Math.max(...output.match(/(?<=maxRSS )\d+/g));
  return {
    seconds: Math.round(performance.now() - startTime) / 1000,
    peakMegabytes: Math.round(peakKilobytes * 0.001024),
  };
}

const server = createServer((request, response) => {
  const status = request.url.startsWith('/page/') ? 200 : 404;
  response.writeHead(status, { 'content-type': 'text/html' }).end(`<title>${request.url}</title><p>Text`);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${server.address().port}`;
const createRow = (_, index) => [
  `0${index}`,
  `Supplier ${index}`,
  `${origin}/page/${index % urlCount}`,
  'Sales',
  index / 4,
];
const rows = [HEADER, ...Array.from({ length: rowCount }, createRow)];
const directory = mkdtempSync(join(tmpdir(), 'linkledger-bench-'));
try {
  writeFileSync(join(directory, 'list.csv'), rows.join('\n'));
  writeFileSync(join(directory, 'list.xlsx'), createWorkbook(rows));
  const csv = await measureCheck(join(directory, 'list.csv'));
  const workbook = await measureCheck(join(directory, 'list.xlsx'));
  console.table({ csv, workbook });
  console.log(`The workbook adds ${(workbook.seconds / csv.seconds - 1).toFixed(2)} times the CSV's time.`);
} finally {
  server.close();
  rmSync(directory, { recursive: true });
}

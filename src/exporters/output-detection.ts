import fs from 'node:fs';
import { join } from 'node:path';
import type { Command } from '../model/run.js';
import { LEDGER_FILE } from '../storage/ledger.js';
import { XML_DECLARATION } from '../util/xml.js';
import { getExporters, isOutputName } from './exporters.js';
import { computeFileChecksum, getRunKey, type ManifestEntry, readFileStart } from './output-manifest.js';

// A directory has no manifest if an earlier version wrote it, or if it was copied without its hidden files. There, an
// output is recognized by how its content starts.

const SUMMARY_START =
  /^\{\n {2}"run": (\d+),\n {2}"command": "(\w+)",\n.*\n {2}"state": "(\w+)",\n {2}"started_at": "(.+)",\n {2}"finished_at": "?([^",]+)/;

/** By file name. An XML file is matched after its declaration, and `.` in a CSV header matches any delimiter. */
const SIGNATURES: [name: RegExp, content: RegExp][] = [
  [/^(results|problems)\.csv$/, /verdict.reason.status.final_url.redirects.redirect_chain.robots_ok.content_type/],
  [/^changes\.csv$/, /^url.change.before.after\r\n/],
  [/^(broken-)?links\.csv$/, /^page.url.text.element.verdict.reason.status/],
  [/^links\.csv$/, /^sheet.row.column.url.verdict.reason/],
  [/^results\.xlsx$/, /^PK.{20,28}_rels\/\.rels.*xl\/worksheets\/sheet1\.xml/s],
  [/^issues\.csv$/, /^url.issue.detail/],
  [/^(files|orphans)\.csv$/, /^path.url.size.modified/],
  [/^(success|errors)\.csv$/, /^Id.Original URL.(Request URL.End URL|Error\r\n)/],
  [/^results\.jsonl?$/, /^(\[\n\]\n)?$|"final_url":".*","redirects":\w+,"redirect_chain":\[/],
  [/^(files|orphans)\.json$/, /^\{\n {2}"command": "(files|orphans)",\n {2}"target": /],
  [/^(files|orphans)\.xml$/, /^<inventory command="/],
  [/^links\.xml$/, /^<pages target="/],
  [/^links\.dot$/, /^strict digraph links \{\n {2}node \[shape=box\];\n/],
  [/^junit\.xml$/, /^<testsuites name="linkledger"/],
  [/^results\.sarif$/, /^\{"\$schema":"[^"]+","version":"2\.1\.0","runs":\[\{"results":\[\n/],
  [/^summary\.md$/, /^## linkledger: /],
  [/^report\.html$/, /<script type="application\/json" id="report">\{"summary":/],
  [/^summary\.json$/, SUMMARY_START],
  [/^sitemap.*\.xml$/, /^<(urlset|sitemapindex) xmlns="[^"]+">\n( {2}<(url|sitemap)><loc>|<\/urlset>)/],
];

/** File timestamps come from a coarser clock than `finished_at`. */
const MTIME_TOLERANCE_MS = 20;
/** Copying a directory gives its files new timestamps in any order. */
const COPY_TOLERANCE_MS = 10_000;

/** Returns manifest entries for the files in `directory` whose content shows that linkledger wrote them. */
export function detectOutputs(directory: string): ManifestEntry[] {
  const hasLedger = fs.existsSync(join(directory, LEDGER_FILE));
  const contentByName = new Map<string, string>();
  const damagedEntries: ManifestEntry[] = [];
  for (const entry of fs.readdirSync(directory, { withFileTypes: true })) {
    if (!entry.isFile() || !isOutputName(entry.name)) continue;
    const content = readFileStart(join(directory, entry.name)).replace(XML_DECLARATION, '');
    if (SIGNATURES.some(([name, signature]) => name.test(entry.name) && signature.test(content)))
      contentByName.set(entry.name, content);
    // Beside a ledger, this name is the run's whatever the content, so it must not prevent a resume.
    else if (hasLedger && entry.name === 'results.csv') damagedEntries.push(createModifiedEntry(entry.name));
  }

  const summary = SUMMARY_START.exec(contentByName.get('summary.json') ?? '');
  // A lone output is a copy that the user made, and may have edited.
  if (!summary && !hasLedger) return [];
  const [, run, command = '', state = '', startedAt = '', finishedAt = ''] = summary ?? [];
  const summaryMtimeMs = summary ? fs.statSync(join(directory, 'summary.json')).mtimeMs : Number.NEGATIVE_INFINITY;
  const commandOutputs = getExporters(command as Command);

  // Other programs write sitemaps in the same layout, so these need the summary of a crawl, and a part its index.
  function isOwnOutput(name: string): boolean {
    if (!name.startsWith('sitemap'))
      return !summary || commandOutputs.some(({ fileNames }) => fileNames.includes(name));
    const isIndexed = contentByName.get('sitemap.xml')?.includes(`/${name}</loc></sitemap>`) === true;
    return command === 'crawl' && (name === 'sitemap.xml' || isIndexed);
  }

  const entries = [...contentByName.keys()].filter(isOwnOutput).map((name) => {
    const path = join(directory, name);
    const { size, mtimeMs } = fs.statSync(path);
    const isOfLatestRun = mtimeMs >= Date.parse(finishedAt) - MTIME_TOLERANCE_MS;
    const runKey = isOfLatestRun ? getRunKey({ run: Number(run), state, startedAt }) : null;
    // summary.json is written last, so a newer file has been edited.
    if (mtimeMs > summaryMtimeMs + COPY_TOLERANCE_MS) return createModifiedEntry(name);
    return { name, size, mtimeMs, checksum: computeFileChecksum(path), runKey };
  });
  return [...entries, ...damagedEntries];
}

/** Returns an entry that matches no content, so the file is never deleted, and is copied before it is replaced. */
function createModifiedEntry(name: string): ManifestEntry {
  return { name, size: -1, mtimeMs: 0, checksum: 0, runKey: null };
}

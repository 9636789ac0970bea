import { toFlagName } from '../../config/option.js';
import { readPageRows } from '../../storage/crawled-urls.js';
import { readFileRows, readOrphanRows } from '../../storage/files.js';
import { escapeXml, formatAttributes, XML_DECLARATION } from '../../util/xml.js';
import type { ExportContext, OutputChunk } from '../exporters.js';

type Attributes = Record<string, string | number | null>;

/** One list of an inventory. */
interface Section {
  name: string;
  itemElement: string;
  totals: Attributes;
  rows: Iterable<object>;
}

/** Generates orphans.json or files.json: the run's settings, and each of its lists with its totals. */
export function* exportInventoryJson(context: ExportContext): Generator<OutputChunk> {
  const fileName = `${context.run.command}.json`;
  const sections = createSections(context);
  const totals = Object.fromEntries(sections.map(({ name, totals }) => [name, totals]));
  const header = { ...getRunAttributes(context), settings: Object.fromEntries(getSettings(context)), totals };
  yield [fileName, JSON.stringify(header, null, 2).slice(0, -'\n}'.length)];
  for (const { name, rows } of sections) {
    let separator = '';
    yield [fileName, `,\n  "${name}": [`];
    for (const row of rows) {
      yield [fileName, `${separator}\n    ${JSON.stringify(row)}`];
      separator = ',';
    }
    yield [fileName, '\n  ]'];
  }
  yield [fileName, '\n}\n'];
}

/** Generates orphans.xml or files.xml, with the same content as the JSON. */
export function* exportInventoryXml(context: ExportContext): Generator<OutputChunk> {
  const fileName = `${context.run.command}.xml`;
  yield [fileName, `${XML_DECLARATION}<inventory${formatAttributes(getRunAttributes(context))}>\n  <settings>\n`];
  for (const [name, values] of getSettings(context)) {
    for (const value of [values].flat()) {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      yield [fileName, `    <setting${formatAttributes({ name })}>${escapeXml(text)}</setting>\n`];
    }
  }
  yield [fileName, '  </settings>\n'];
  for (const { name, itemElement, totals, rows } of createSections(context)) {
    yield [fileName, `  <${name}${formatAttributes(totals)}>\n`];
    for (const row of rows) yield [fileName, `    <${itemElement}${formatAttributes({ ...row })}/>\n`];
    yield [fileName, `  </${name}>\n`];
  }
  yield [fileName, '</inventory>\n'];
}

function getRunAttributes({ summary }: ExportContext): Attributes {
  const { command, target, run, state, startedAt, finishedAt } = summary;
  return { command, target, run, state, started_at: startedAt, finished_at: finishedAt };
}

function getSettings({ run, summary }: ExportContext): [flag: string, value: unknown][] {
  // The stored setting of a local directory is its absolute path, which outputs must not reveal.
  const settings = { ...run.settings, ...('files' in run.settings && { files: summary.files?.source }) };
  return Object.entries(settings).map(([name, value]) => [toFlagName(name), value]);
}

function createSections({ db, run, summary: { files, orphans, crawl } }: ExportContext): Section[] {
  const fileTotals = { count: files?.count ?? 0, bytes: files?.bytes ?? 0 };
  const filesSection = { name: 'files', itemElement: 'file', totals: fileTotals, rows: readFileRows(db, run) };
  if (!orphans) return [filesSection];
  const { orphan, unsure } = orphans;
  const totals = { ...orphan, unsure_count: unsure.count, unsure_bytes: unsure.bytes };
  return [
    { name: 'orphans', itemElement: 'file', totals, rows: readOrphanRows(db, run.id) },
    filesSection,
    {
      name: 'pages',
      itemElement: 'page',
      totals: { count: crawl?.sites[0]?.pages ?? 0 },
      rows: readPageRows(db, run.id),
    },
  ];
}

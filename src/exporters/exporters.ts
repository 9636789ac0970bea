import type { ListLayout } from '../model/list.js';
import { FORMATS, type Format } from '../model/output-format.js';
import type { Command } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import type { QueryContext } from '../storage/query.js';
import { UsageError } from '../util/errors.js';
import type { CsvFormatter } from './csv-formatter.js';
import type { CsvWorker } from './results-csv/csv-worker.js';

/** Describes one output. To add one, write an `ExportWriter` under formats/ and add an entry to `EXPORTERS`. */
export interface Exporter {
  /** The `--format` value that selects it. Without one, every run of `commands` writes it. */
  format?: Format;
  /** The commands whose runs it can describe. */
  commands: readonly Command[];
  /** The names of the files that it writes. */
  fileNames: readonly string[];
  /** Matches the names of the numbered files that it may also write. */
  numberedFilePattern?: RegExp;
  /** It is written only if there is a previous run to compare with. */
  requiresPreviousRun?: true;
  /** It does not read a crawl's audit, so it can be written while the audit worker thread runs. */
  precedesAudit?: true;
  /** It is also written if no start page can be crawled, when the other outputs of the last good run are kept. */
  reportsOutage?: true;
  /** Imports the writer, so that a run loads only the formats that it writes. */
  load: () => Promise<ExportWriter>;
}

/** Generates the content of an exporter's files. The caller buffers it, yields to the event loop and renames the files. */
export type ExportWriter = (context: ExportContext) => Iterable<OutputChunk>;

/** Text or bytes to append to a file. `undefined` lets the caller yield to the event loop during work with no output. */
export type OutputChunk = [fileName: string, content: string | Uint8Array] | undefined;

/** The input of an `ExportWriter`. A crawl's audit is already stored, unless the exporter has `precedesAudit`. */
export interface ExportContext extends QueryContext {
  summary: Summary;
  options: OutputOptions;
  /** Formats part of results.csv. Only exporters with `precedesAudit` get it. */
  csvWorker?: CsvWorker | undefined;
  /** Returns the names of the files that have been written so far. */
  listWrittenFiles(): string[];
}

export interface OutputOptions {
  formats: readonly Format[];
  delimiter: string;
  bom: boolean;
  escapeFormulas: boolean;
  /** Replaces the CSV encoding, so that results.xlsx can take its sheets from the CSV exporters. */
  csvFormatter?: CsvFormatter;
  changefreq?: string | undefined;
  priority?: number | undefined;
  /** Describes the run as finished at this Unix time in milliseconds, because the caller is about to mark it so. */
  finishedAt?: number | undefined;
  /** No start page could be crawled: only exporters with `reportsOutage` run, and the other outputs are kept. */
  isOutage?: boolean | undefined;
  /** Leaves `pending` rows out of problems.csv. By default they are in it, so that a script cannot take a killed run for a clean one. */
  omitsPendingProblems?: boolean | undefined;
  onNotice?: ((message: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

const LISTING_COMMANDS = ['files', 'orphans'] as const;
const PAGE_COMMANDS = ['crawl', 'orphans', 'scan'] as const;
const RESULT_COMMANDS = ['check', ...PAGE_COMMANDS] as const;
const ALL_COMMANDS = ['files', ...RESULT_COMMANDS] as const;

/** Files are moved into the output directory in this order, so a new summary.json implies that the others are new. */
const EXPORTERS: readonly Exporter[] = [
  {
    commands: RESULT_COMMANDS,
    fileNames: ['results.csv', 'problems.csv'],
    precedesAudit: true,
    load: async () => (await import('./formats/csv.js')).exportResultsCsv,
  },
  {
    commands: RESULT_COMMANDS,
    fileNames: ['changes.csv'],
    requiresPreviousRun: true,
    reportsOutage: true,
    load: async () => (await import('./formats/csv.js')).exportChangesCsv,
  },
  {
    commands: PAGE_COMMANDS,
    fileNames: ['broken-links.csv'],
    load: async () => (await import('./formats/csv.js')).exportBrokenLinksCsv,
  },
  {
    commands: PAGE_COMMANDS,
    fileNames: ['issues.csv'],
    load: async () => (await import('./formats/csv.js')).exportIssuesCsv,
  },
  {
    commands: ['crawl'],
    fileNames: ['sitemap.xml'],
    numberedFilePattern: /^sitemap-[1-9]\d*\.xml$/,
    load: async () => (await import('./formats/sitemap.js')).exportSitemapXml,
  },
  {
    commands: ['orphans'],
    fileNames: ['orphans.csv'],
    load: async () => (await import('./formats/csv.js')).exportOrphansCsv,
  },
  {
    commands: LISTING_COMMANDS,
    fileNames: ['files.csv'],
    load: async () => (await import('./formats/csv.js')).exportFilesCsv,
  },
  ...LISTING_COMMANDS.flatMap((command): Exporter[] => [
    {
      format: 'json',
      commands: [command],
      fileNames: [`${command}.json`],
      load: async () => (await import('./formats/inventory.js')).exportInventoryJson,
    },
    {
      format: 'xml',
      commands: [command],
      fileNames: [`${command}.xml`],
      load: async () => (await import('./formats/inventory.js')).exportInventoryXml,
    },
  ]),
  {
    format: 'json',
    commands: RESULT_COMMANDS,
    fileNames: ['results.json'],
    load: async () => (await import('./formats/json.js')).exportResultsJson,
  },
  {
    format: 'jsonl',
    commands: RESULT_COMMANDS,
    fileNames: ['results.jsonl'],
    load: async () => (await import('./formats/json.js')).exportResultsJsonLines,
  },
  {
    format: 'conn-checker',
    commands: ['check'],
    fileNames: ['success.csv', 'errors.csv'],
    load: async () => (await import('./formats/conn-checker.js')).exportConnCheckerCsv,
  },
  {
    format: 'links',
    commands: PAGE_COMMANDS,
    fileNames: ['links.csv'],
    load: async () => (await import('./formats/links.js')).exportLinksCsv,
  },
  {
    format: 'xml',
    commands: PAGE_COMMANDS,
    fileNames: ['links.xml'],
    load: async () => (await import('./formats/links.js')).exportLinksXml,
  },
  {
    format: 'dot',
    commands: PAGE_COMMANDS,
    fileNames: ['links.dot'],
    load: async () => (await import('./formats/links.js')).exportLinksDot,
  },
  {
    format: 'links',
    commands: ['check'],
    fileNames: ['links.csv'],
    load: async () => (await import('./formats/list-links.js')).exportListLinksCsv,
  },
  // It has a sheet for each CSV file that precedes it here.
  {
    format: 'xlsx',
    commands: ALL_COMMANDS,
    fileNames: ['results.xlsx'],
    load: async () => (await import('./formats/xlsx.js')).loadWorkbookWriter(EXPORTERS),
  },
  {
    format: 'junit',
    commands: RESULT_COMMANDS,
    fileNames: ['junit.xml'],
    reportsOutage: true,
    load: async () => (await import('./formats/junit.js')).exportJunitXml,
  },
  {
    format: 'sarif',
    commands: RESULT_COMMANDS,
    fileNames: ['results.sarif'],
    reportsOutage: true,
    load: async () => (await import('./formats/sarif.js')).exportSarif,
  },
  {
    format: 'markdown',
    commands: RESULT_COMMANDS,
    fileNames: ['summary.md'],
    reportsOutage: true,
    load: async () => (await import('./formats/markdown.js')).exportMarkdownSummary,
  },
  // It has no file: the command line prints the workflow commands.
  { format: 'github', commands: RESULT_COMMANDS, fileNames: [], load: async () => () => [] },
  {
    commands: ALL_COMMANDS,
    fileNames: ['report.html'],
    load: async () => (await import('./formats/html-report.js')).exportHtmlReport,
  },
  {
    commands: ALL_COMMANDS,
    fileNames: ['summary.json'],
    load: async () => (await import('./formats/summary-json.js')).exportSummaryJson,
  },
];

/** Returns every exporter that supports `command`, in any format. */
export function getExporters(command: Command): Exporter[] {
  return EXPORTERS.filter(({ commands }) => commands.includes(command));
}

/** Returns the exporters that a run of `command` uses with these `--format` values. */
export function selectExporters(command: Command, formats: readonly Format[]): Exporter[] {
  return getExporters(command).filter(({ format }) => format === undefined || formats.includes(format));
}

/** Returns `formats` with those that a list implies: `xlsx` for a workbook, and `links` for rows with several URLs. */
export function addImpliedFormats(formats: readonly Format[], layout: Partial<ListLayout> | null): Format[] {
  const impliedFormats = [layout?.workbook && 'xlsx', layout?.hasMultiUrlRows && 'links'].filter(Boolean) as Format[];
  return [...new Set([...formats, ...impliedFormats])];
}

/** Returns the `--format` values that `command` accepts. */
export function getSupportedFormats(command: Command): Format[] {
  const exporters = getExporters(command);
  return FORMATS.filter((format) => exporters.some((exporter) => exporter.format === format));
}

/** @throws UsageError if `command` does not support one of `formats`. */
export function validateFormats(formats: readonly Format[], command: Command): void {
  const supportedFormats = getSupportedFormats(command);
  const invalidFormat = formats.find((format) => !supportedFormats.includes(format));
  if (invalidFormat) {
    throw new UsageError(
      `--format needs one of ${supportedFormats.join(', ')} for ${command}, not "${invalidFormat}".`,
    );
  }
}

/** Whether any exporter can write a file named `fileName`. */
export function isOutputName(fileName: string): boolean {
  return EXPORTERS.some(
    ({ fileNames, numberedFilePattern }) => fileNames.includes(fileName) || numberedFilePattern?.test(fileName),
  );
}

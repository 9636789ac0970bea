import { matchesIssueCondition } from '../../model/issue.js';
import { isProblemVerdict } from '../../model/problem.js';
import type { Result, Verdict } from '../../model/result.js';
import { isCrawl, type Run } from '../../model/run.js';
import { readBrokenLinks } from '../../storage/audit-findings.js';
import { readCrawlResults, readListResults } from '../../storage/results.js';
import { readGaps } from '../../storage/sites.js';
import { escapeXml, formatAttributes, XML_DECLARATION } from '../../util/xml.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { readProblems } from '../problems/read-problems.js';

type TestStatus = 'passed' | 'failure' | 'skipped';

/** A finding that fails the run and is not a URL's verdict. */
interface RunFailure {
  /** The `--fail-on` condition that it meets. */
  condition: string;
  /** The page, or the path of the file or directory. */
  location: string;
  detail: string;
}

const MAX_LINKS_PER_FAILURE = 50;

/** An unverified URL is a skipped test, unless `--fail-on` includes `unverified`. */
const STATUS_BY_VERDICT: Record<Verdict, TestStatus> = {
  ok: 'passed',
  suspect: 'failure',
  broken: 'failure',
  invalid: 'failure',
  unverified: 'skipped',
  skipped: 'skipped',
  pending: 'skipped',
};

/** Generates junit.xml: a test case for each row of results.csv, then one for each other finding that fails the run. */
export function* exportJunitXml(context: ExportContext): Generator<OutputChunk> {
  const { db, run, summary } = context;
  const statuses = { ...STATUS_BY_VERDICT };
  if (getFailOnConditions(run).includes('unverified')) statuses.unverified = 'failure';
  const totals = { passed: 0, failure: 0, skipped: 0 };
  for (const verdict of Object.keys(statuses) as Verdict[]) totals[statuses[verdict]] += summary.verdicts[verdict];
  for (const _ of findRunFailures(context)) totals.failure++;
  const tests = totals.passed + totals.failure + totals.skipped;
  const counts = formatAttributes({ tests, failures: totals.failure, errors: 0, time: run.elapsedMs / 1000 });
  const suite = formatAttributes({ name: run.target, skipped: totals.skipped });
  yield ['junit.xml', `${XML_DECLARATION}<testsuites name="linkledger"${counts}>\n  <testsuite${suite}${counts}>\n`];
  if (isCrawl(run)) {
    const linksByUrl = yield* describeBrokenLinks(context);
    for (const row of readCrawlResults(db, run.id)) {
      const status = statuses[row.verdict];
      const links = status === 'failure' ? linksByUrl.get(row.url) : undefined;
      yield ['junit.xml', formatTestCase(row.site, row.url, row, status, links)];
    }
  } else {
    for (const row of readListResults(db, run.id)) {
      yield ['junit.xml', formatTestCase(run.target, row.url || '(empty)', row, statuses[row.verdict])];
    }
  }
  for (const failure of findRunFailures(context)) yield ['junit.xml', formatRunFailure(failure)];
  yield ['junit.xml', '  </testsuite>\n</testsuites>\n'];
}

/** Returns, for each URL in broken-links.csv, a line for each of the first links to it. */
function* describeBrokenLinks({ db, run }: ExportContext): Generator<undefined, Map<string, string[]>> {
  const linksByUrl = new Map<string, string[]>();
  for (const { page, url, text } of readBrokenLinks(db, run.id)) {
    const lines = linksByUrl.get(url) ?? [];
    linksByUrl.set(url, lines);
    if (lines.length < MAX_LINKS_PER_FAILURE) lines.push(`Linked from ${page}${text && ` ("${text}")`}`);
    else lines[MAX_LINKS_PER_FAILURE] = 'broken-links.csv has the other links.';
    yield;
  }
  return linksByUrl;
}

function formatTestCase(
  classname: string,
  name: string,
  result: Result,
  status: TestStatus,
  links: string[] = [],
): string {
  const { verdict, reason, detail, timeMs } = result;
  const openingTag = `    <testcase${formatAttributes({ classname, name, time: (timeMs ?? 0) / 1000 })}`;
  if (status === 'passed') return `${openingTag}/>\n`;
  const message = formatAttributes({ message: reason ? `${verdict}: ${reason}` : verdict });
  return `${openingTag}><${status}${message}>${escapeXml([detail, ...links].join('\n'))}</${status}></testcase>\n`;
}

function formatRunFailure({ condition, location, detail }: RunFailure): string {
  // CI systems merge test cases with equal names, and one page can have the same issue several times.
  const names = formatAttributes({ classname: location, name: `${condition}: ${detail}`, time: 0 });
  const failure = `<failure${formatAttributes({ message: condition })}>${escapeXml(`${location}\n${detail}`)}</failure>`;
  return `    <testcase${names}>${failure}</testcase>\n`;
}

/** Returns the `--fail-on` conditions of `run`. */
function getFailOnConditions({ settings: { failOn } }: Run): string[] {
  return Array.isArray(failOn) ? failOn : [];
}

/** Yields the issues, gaps and orphans that fail the run, and the start pages if none could be crawled. */
function* findRunFailures(context: ExportContext): Generator<RunFailure> {
  const { db, run } = context;
  const { crawl, files } = context.summary;
  if (!crawl) return;
  const conditions = getFailOnConditions(run);
  for (const { condition, severity, page, subject, message, isKnown } of conditions.length > 0
    ? readProblems(context)
    : []) {
    if (isKnown || isProblemVerdict(condition)) continue;
    if (condition === 'orphans') {
      if (conditions.includes(condition))
        yield { condition, location: subject, detail: message.slice(subject.length + 2) };
    } else if (matchesIssueCondition(conditions, { issue: condition, severity })) {
      yield { condition, location: page, detail: message };
    }
  }

  const hasNoStartPage = crawl.sites.every(({ gaps }) => gaps.some(({ kind }) => kind === 'start'));
  if (hasNoStartPage || conditions.includes('incomplete')) {
    for (const { kind, url, detail } of readGaps(db, run.id)) {
      yield { condition: 'incomplete', location: url, detail: `${kind}: ${detail}` };
    }
    for (const { folder, detail } of files?.faults ?? []) yield { condition: 'incomplete', location: folder, detail };
  }
}

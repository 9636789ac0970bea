import { formatBytes } from '../../util/format.js';
import { Icon } from '../components/icon.js';
import { Notice } from '../components/primitives.js';
import type { RunViewModel } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';

/** In display order. */
const FILE_DESCRIPTIONS: Record<string, string> = {
  'results.xlsx': 'A workbook for Excel or LibreOffice, with a sheet for each table.',
  'report.html': 'This run as one page to share. It opens with no network.',
  'problems.csv': 'The rows that are broken, invalid, suspect or unverified.',
  'results.csv': 'Every row, with its verdict, status, final URL and title.',
  'broken-links.csv': 'Each page, and each bad link on it.',
  'issues.csv': 'Anchors, titles, descriptions, alt text and more.',
  'changes.csv': 'What broke, degraded, healed, moved, changed, came and went since the last run.',
  'orphans.csv': 'Files that no page uses.',
  'files.csv': 'Every file on the server.',
  'sitemap.xml': 'The pages that a search engine should list.',
  'sitemap.csv': 'The pages that a search engine should list.',
  'summary.json': 'Counts and times, for scripts.',
  'results.json': 'Every row, as a JSON array.',
  'results.jsonl': 'Every row, as JSON lines.',
  'orphans.json': 'Orphans, files and pages with their totals, as JSON.',
  'orphans.xml': 'Orphans, files and pages with their totals, as XML.',
  'files.json': 'Every file, with the totals, as JSON.',
  'files.xml': 'Every file, with the totals, as XML.',
  'links.csv': 'Every link of every page.',
  'links.xml': 'Every link, page by page.',
  'links.dot': 'The link graph, for Graphviz.',
  'summary.md': 'The problems in Markdown, for a pull request.',
  'results.sarif': 'The problems in SARIF, for code scanning.',
  'junit.xml': 'A test case for each row, for CI servers.',
  'success.csv': "Rows with a response, in conn-checker's columns.",
  'errors.csv': "Rows without a response, in conn-checker's columns.",
  'ledger.sqlite': 'Everything, with views for SQL.',
};

const LIST_FILE_DESCRIPTIONS: Record<string, string> = {
  ...FILE_DESCRIPTIONS,
  'links.csv': 'A row for each URL, with the row and column that it is in.',
};

/** A download link for each output file. */
export function DownloadsView({ run: { dataSource, summary, command, lastGoodRun } }: { run: RunViewModel }) {
  const { value: files = [], error } = useQuery(
    (lastGoodRun?.dataSource ?? dataSource).listFiles,
    `${summary?.state} ${lastGoodRun?.id}`,
  );
  const descriptions = command === 'check' ? LIST_FILE_DESCRIPTIONS : FILE_DESCRIPTIONS;
  const knownNames = Object.keys(descriptions);
  function getRank(name: string): number {
    const index = knownNames.indexOf(name.replace('-partial', ''));
    return index < 0 ? knownNames.length : index;
  }
  return (
    <div class="scroll-area">
      {error && <Notice tone="broken">{error}</Notice>}
      {lastGoodRun && <p>This run read no page, so these are the files of run {lastGoodRun.id}.</p>}
      {!lastGoodRun && summary?.state === 'finished' && summary.crawl?.complete === false && (
        <p class="muted">The run is incomplete, so its files lack what it did not reach.</p>
      )}
      {summary?.state !== 'finished' && <p class="muted">The files of an unfinished run contain its results so far.</p>}
      <ul class="downloads">
        {files
          .toSorted((a, b) => getRank(a.name) - getRank(b.name))
          .map(({ name, href, size, note }) => (
            <li key={name}>
              <a class="card" href={href} download={name}>
                <Icon name="download" />
                <strong>{name}</strong>
                <span class="muted">{size ? formatBytes(size) : ''}</span>
                <p>{note ?? descriptions[name]}</p>
              </a>
            </li>
          ))}
      </ul>
      {dataSource.omissions && <OmissionList omissions={dataSource.omissions} />}
    </div>
  );
}

function OmissionList({ omissions }: { omissions: string[] }) {
  return (
    <section class="card omissions">
      <h2>What this report leaves out</h2>
      <ul>
        {omissions.map((omission) => (
          <li key={omission}>{omission}</li>
        ))}
        <li>Passwords and tokens in URLs, the ends of very long texts, and some columns of the run's own files.</li>
      </ul>
      <p class="muted">
        The downloads above are made from this page. Its totals are those of the whole run, and whoever ran it has the
        complete files.
      </p>
    </section>
  );
}
